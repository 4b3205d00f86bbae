import downloadSizes from 'virtual:download-sizes';
import { loadModel, type Model, sampleFeeds } from 'lanewise';
import type { ModelFiles, Sizes } from '../models.ts';
import { timeInTurns } from '../timing.ts';
import { drawBars } from '../ui/bars.ts';
import { create, find } from '../ui/dom.ts';
import { formatBytes, formatNumber, formatTime } from '../ui/format.ts';
import { Status } from '../ui/status.ts';
import { type Course, courses } from './courses.ts';
import type { LoadRival } from './rival.ts';

const status = new Status('race-status');
const choice = find('select', 'race-model');
const startButton = find('button', 'start-race');
const results = find('div', 'race-results');

async function rivalFor(model: Blob): Promise<LoadRival> {
  const isTflite = (await model.slice(4, 8).text()) === 'TFL3';
  const module = await (isTflite ? import('./litert.ts') : import('./onnxruntime.ts')).catch(
    (cause) => {
      throw new Error('Could not download the other runtime. Are you offline?', { cause });
    },
  );
  return module.loadRival;
}

function compare(ours: ArrayLike<number | bigint>[], theirs: ArrayLike<number | bigint>[]) {
  let difference = 0;
  let magnitude = 0;
  theirs.forEach((values, output) => {
    for (let index = 0; index < values.length; index++) {
      const [own, other] = [Number(ours[output][index]), Number(values[index])];
      if (!Object.is(own, other)) difference = Math.max(difference, Math.abs(own - other));
      magnitude = Math.max(magnitude, Math.abs(other));
    }
  });
  return { difference, magnitude };
}

async function race(model: Model, files: ModelFiles, course: Course): Promise<string> {
  const feeds = await course.feeds(model);
  status.show('busy', 'Loading the other runtime…');
  const rival = await (await rivalFor(files.model))(files, feeds);
  try {
    status.show('busy', `Racing ${rival.name}…`);
    const outputs = await model.run(feeds);
    const { difference, magnitude } = compare(
      model.outputs.map(({ name }) => outputs[name].data),
      await rival.run(),
    );
    // Engines take a while to optimize new code, so the first heat does not count.
    const runners = [() => model.run(feeds), rival.run];
    await timeInTurns(runners, 700);
    const [ours, theirs] = await timeInTurns(runners, 1500);

    const pair = (own: number, other: number) => [
      { label: 'lanewise', value: own },
      { label: rival.name, value: other },
    ];
    drawBars(find('ol', 'race-times'), pair(ours, theirs), formatTime);
    drawBars(
      find('ol', 'race-sizes'),
      pair(downloadSizes.lanewise, rival.downloadBytes),
      formatBytes,
    );
    drawBars(
      find('ol', 'race-difference'),
      [
        { label: 'Largest difference', value: difference },
        { label: 'Largest output', value: magnitude },
      ],
      (value) => value.toExponential(1),
    );
    results.hidden = false;
    const winner = ours <= theirs ? 'lanewise' : rival.name;
    return `${winner} was ${formatNumber(Math.max(theirs / ours, ours / theirs))} times as fast here.`;
  } finally {
    await rival.dispose();
  }
}

async function start(course: Course): Promise<void> {
  startButton.disabled = results.hidden = true;
  await status.follow('Loading the model…', async () => {
    const files = await course.read();
    const model = await loadModel(files.model, { externalData: files.externalData, threads: 1 });
    return race(model, files, course).finally(() => model.dispose());
  });
  startButton.disabled = false;
}

function listCourses(): void {
  choice.replaceChildren(
    ...[...courses].map(([value, { label }]) => create('option', { value }, label)),
  );
}

export function startRace() {
  listCourses();
  find('form', 'race-form').addEventListener('submit', (event) => {
    event.preventDefault();
    const course = courses.get(choice.value);
    if (course) void start(course);
  });
  return {
    offerVisitorsModel(name: string, files: ModelFiles, sizes: () => Sizes): void {
      courses.set('yours', {
        label: `Your model: ${name}`,
        read: async () => files,
        feeds: ({ inputs }) => sampleFeeds(inputs, sizes()),
      });
      listCourses();
      choice.value = 'yours';
    },
  };
}
