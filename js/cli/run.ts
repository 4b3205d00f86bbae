import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { softmax, type Tensor, topK } from 'lanewise';
import type { Request } from './arguments.ts';
import { UsageError } from './failure.ts';
import { readFeeds } from './feeds.ts';
import { readLabels } from './labels.ts';
import { encodeNpy } from './npy.ts';
import type { Report, Session } from './session.ts';
import { formatShape, printable, table } from './terminal.ts';

const DEFAULT_TOP = 5;
const PREVIEW_LENGTH = 8;

type Output = [name: string, tensor: Tensor];

/** Writes the outputs, and returns their paths. A model's names never lead out of the folder. */
async function save(outputs: Output[], destination: string): Promise<string[]> {
  const isFile = destination.endsWith('.npy');
  if (isFile && outputs.length > 1) {
    throw new UsageError(`The model has ${outputs.length} outputs, so --output must be a folder.`);
  }
  await mkdir(isFile ? dirname(destination) : destination, { recursive: true });

  const paths: string[] = [];
  const taken = new Set<string>();
  for (const [name, tensor] of outputs) {
    let stem = name.replace(/^\.|[^\w.-]/g, '_').slice(-200) || 'output';
    while (taken.has(stem.toLowerCase())) stem += `-${paths.length}`;
    taken.add(stem.toLowerCase());
    const path = isFile ? destination : join(destination, `${stem}.npy`);
    await writeFile(path, encodeNpy(tensor));
    paths.push(path);
  }
  return paths;
}

/** Ranks the first output that is one row of scores. */
async function bestClasses(outputs: Output[], request: Request) {
  const scores = outputs.find(([, { dims }]) => dims.filter((dim) => dim !== 1).length === 1)?.[1];
  if (!scores) throw new UsageError('No output of the model is a single row of class scores.');
  const labels =
    request.labels === undefined ? [] : await readLabels(request.labels, scores.data.length);
  const values = scores.toFloat32();
  return topK(request.softmax ? softmax(values) : values, request.top ?? DEFAULT_TOP).map(
    ({ index, value }) => ({ index, label: labels[index], score: value }),
  );
}

/** Integers stay exact; half-precision and quantized values become real ones. */
function readableValues(tensor: Tensor): ArrayLike<number | bigint> {
  return tensor.quantization || tensor.type.endsWith('float16') ? tensor.toFloat32() : tensor.data;
}

function preview(values: ArrayLike<number | bigint>): string {
  const shown = Array.from({ length: Math.min(values.length, PREVIEW_LENGTH) }, (_, index) => {
    const value = values[index];
    return typeof value === 'number' && !Number.isInteger(value) ? value.toPrecision(5) : value;
  });
  return shown.join(' ') + (values.length > PREVIEW_LENGTH ? ' …' : '');
}

export async function run(session: Session): Promise<Report> {
  const { model, request, runOptions } = session;
  const outputs = Object.entries(await model.run(await readFeeds(session), runOptions));
  const wantsClasses = request.labels !== undefined || request.top || request.softmax;
  const top = wantsClasses ? await bestClasses(outputs, request) : undefined;
  const paths = request.output === undefined ? [] : await save(outputs, request.output);

  const rows = outputs.map(([name, tensor], index) => {
    const file = paths[index];
    const data = file || top ? undefined : readableValues(tensor);
    return { name, type: tensor.type, dims: tensor.dims, file, data };
  });
  return {
    // Listing a large output's values is slow, so it waits until they are wanted.
    get json() {
      const entries = rows.map(({ name, data, ...rest }) => [
        name,
        { ...rest, data: data && Array.from(data) },
      ]);
      return { outputs: Object.fromEntries(entries), top };
    },
    lines: [
      ...rows.flatMap(({ file, data, ...row }) => {
        const detail = data ? preview(data) : file && `written to ${file}`;
        return detail === undefined
          ? []
          : [`${row.name}: ${formatShape(row)}`, `  ${detail}`].map(printable);
      }),
      ...table(
        (top ?? []).map(({ index, label = '', score }) => [score.toFixed(4), String(index), label]),
        2,
      ),
    ],
  };
}
