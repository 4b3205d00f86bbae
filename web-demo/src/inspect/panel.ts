import {
  loadModel,
  type Model,
  openDimensions,
  type Port,
  type ProfileRow,
  sampleFeeds,
} from 'lanewise';
import { downloadModel, FACE_DETECTOR_URL, type ModelFiles, type Sizes } from '../models.ts';
import { timeInTurns } from '../timing.ts';
import { type Bar, drawBars } from '../ui/bars.ts';
import { acceptFiles, create, find } from '../ui/dom.ts';
import { counted, formatBytes, formatNumber, formatTime } from '../ui/format.ts';
import { Status } from '../ui/status.ts';

/** Told of each model that loads, with a way to read the sizes that the visitor has set. */
type Listener = (name: string, files: ModelFiles, sizes: () => Sizes) => void;

const MOST_BARS = 10;

const status = new Status('inspect-status');
const details = find('div', 'model-details');
const results = find('div', 'model-results');
const dimensionFields = find('div', 'open-dimensions');

let current: { name: string; model: Model } | undefined;

/** The model among the files is the one named as a model, or else the first. */
function sortFiles(files: [File, ...File[]]): ModelFiles & { model: File } {
  const model = files.find(({ name }) => /\.(onnx|tflite)$/i.test(name)) ?? files[0];
  const others = files.filter((file) => file !== model);
  return { model, externalData: Object.fromEntries(others.map((file) => [file.name, file])) };
}

function listPorts(id: string, ports: readonly Port[]): void {
  find('tbody', id).replaceChildren(
    ...ports.map(({ name, type, dims }) =>
      create('tr', {}, create('td', {}, name), create('td', {}, `${type} [${dims.join(', ')}]`)),
    ),
  );
}

function dimensionField([name, size]: [string, number]): HTMLElement {
  const input = create('input', {
    type: 'number',
    name,
    min: '0',
    required: true,
    value: String(size),
  });
  return create('label', { className: 'field' }, name, input);
}

function chosenSizes(): Sizes {
  const inputs = [...dimensionFields.querySelectorAll('input')];
  return new Map(inputs.map((input) => [input.name, input.valueAsNumber]));
}

function timeByOperator(steps: readonly ProfileRow[]): Bar[] {
  const bars = [...Map.groupBy(steps, ({ op }) => op)]
    .map(([op, group]) => ({
      label: `${op} × ${group.length}`,
      value: group.reduce((sum, { ms }) => sum + ms, 0),
    }))
    .sort((a, b) => b.value - a.value);
  if (bars.length <= MOST_BARS) return bars;
  const rest = bars.splice(MOST_BARS - 1).reduce((sum, { value }) => sum + value, 0);
  return [...bars, { label: 'All others', value: rest }];
}

function open(name: string, read: () => Promise<ModelFiles>, listener: Listener): Promise<void> {
  return status.follow(`Loading ${name}…`, async (signal) => {
    current?.model.dispose();
    current = undefined;
    details.hidden = results.hidden = true;

    const files = await read();
    const model = await loadModel(files.model, {
      externalData: files.externalData,
      worker: true,
      signal,
    });
    current = { name, model };
    listPorts('model-inputs', model.inputs);
    listPorts('model-outputs', model.outputs);
    dimensionFields.replaceChildren(...[...openDimensions(model.inputs)].map(dimensionField));
    details.hidden = false;
    listener(name, files, chosenSizes);
    return `${name} (${formatBytes(files.model.size)}) is ready to run.`;
  });
}

function run(name: string, model: Model): Promise<void> {
  return status.follow(`Running ${name}…`, async (signal) => {
    results.hidden = true;
    const feeds = sampleFeeds(model.inputs, chosenSizes());
    const outputs = Object.entries(await model.run(feeds, { signal }));
    const [ms] = await timeInTurns([() => model.run(feeds, { signal })], 500);
    const steps = await model.profile(feeds);

    listPorts(
      'model-outputs',
      outputs.map(([name, { type, dims }]) => ({ name, type, dims })),
    );
    drawBars(find('ol', 'operator-times'), timeByOperator(steps), formatTime);
    find('dd', 'run-time').textContent = formatNumber(ms);
    find('dd', 'weight-bytes').textContent = formatBytes(model.memory.weights);
    find('dd', 'arena-bytes').textContent = formatBytes(model.memory.arena);
    results.hidden = false;
    return `${name} ran in ${counted(steps.length, 'step')}, within ${formatBytes(model.memory.total)} of memory.`;
  });
}

export function startInspector(listener: Listener): void {
  acceptFiles(find('input', 'model-files'), find('div', 'model-drop'), (chosen) => {
    const files = sortFiles(chosen);
    void open(files.model.name, async () => files, listener);
  });
  find('button', 'inspect-sample').addEventListener('click', () =>
    open('face_detection_short_range.tflite', () => downloadModel(FACE_DETECTOR_URL), listener),
  );
  find('form', 'run-form').addEventListener('submit', (event) => {
    event.preventDefault();
    if (current) void run(current.name, current.model);
  });
}
