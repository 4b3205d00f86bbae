// The command line, parsed and checked.
import { parseArgs } from 'node:util';
import type { ImageOptions } from 'lanewise';
import { messageOf, UsageError } from './failure.ts';

export const HELP = `Runs .onnx and .tflite models.

Usage: lanewise COMMAND MODEL [[NAME=]FILE ...] [options]

MODEL is a path or a URL. Each FILE is an input: .npy, PNG, JPEG or JSON, given in the model's
order or by NAME. Except in run, inputs that are left out are made up.

Commands:
  inspect            Show inputs, outputs, operators, memory and metadata, and what is unsupported
  run                Run once and show the outputs
  bench              Time loading and running
  profile            Show the time of each step

For every command:
  --json             Print the result, or the error, as JSON
  --threads N        Use at most N threads
  --signature NAME   Use one of a TFLite model's signatures
  -h, --help         Show this text
  -v, --version      Show the version

For pictures:
  --mean R,G,B       Feed (pixel / 255 - mean) / std; one number serves for all channels
  --std R,G,B
  --order ORDER      rgb (default) or bgr
  --fit FIT          fill (default), cover or contain
  --size WxH         The size and layout (nchw or nhwc), where the model leaves them open
  --layout LAYOUT

For run:
  -o, --output DIR   Write each output to DIR/NAME.npy; or name one .npy file for a single output
  --top N            Show the N best classes (5 with --labels)
  --labels FILE      The classes' names, one a line
  --softmax          Turn the classes' scores into probabilities

For inspect, bench and profile:
  --dim NAME=N       The size of an open dimension in made-up inputs; may be repeated
  --runs N           For bench and profile: how many runs to time (default: about a second's)
  --trace FILE       For profile: write a trace for chrome://tracing or Perfetto

Exit codes: 0 success, 1 the model failed to load or run, 2 wrong usage, 3 unsupported model,
4 an input does not fit.`;

const text = { type: 'string' } as const;
const OPTIONS = {
  help: { type: 'boolean', short: 'h' },
  version: { type: 'boolean', short: 'v' },
  json: { type: 'boolean' },
  threads: text,
  signature: text,
  mean: text,
  std: text,
  order: text,
  fit: text,
  size: text,
  layout: text,
  output: { ...text, short: 'o' },
  top: text,
  labels: text,
  softmax: { type: 'boolean' },
  dim: { ...text, multiple: true },
  runs: text,
  trace: text,
} as const;

/** The options that only some commands take. */
const OWN_OPTIONS = {
  inspect: ['dim'],
  run: ['output', 'top', 'labels', 'softmax'],
  bench: ['dim', 'runs'],
  profile: ['dim', 'runs', 'trace'],
};

export type CommandName = keyof typeof OWN_OPTIONS;
export type Request = ReturnType<typeof toRequest>;
type Parsed = ReturnType<typeof parseCommandLine>;

export function parseCommandLine(args: string[]) {
  try {
    return parseArgs({ args, options: OPTIONS, allowPositionals: true });
  } catch (error) {
    throw new UsageError(messageOf(error));
  }
}

function refuse(option: string, expected: string, value: string): never {
  throw new UsageError(`--${option} takes ${expected}, not "${value}".`);
}

function count(option: string, value: string | undefined): number | undefined {
  if (value === undefined) return undefined;
  return /^[1-9]\d{0,8}$/.test(value)
    ? Number(value)
    : refuse(option, 'a whole number above 0', value);
}

function numbers(option: string, value: string | undefined): number[] | undefined {
  return value
    ?.split(',')
    .map((item) =>
      item.trim() && Number.isFinite(Number(item))
        ? Number(item)
        : refuse(option, 'numbers such as 0.5,0.4,0.3', value),
    );
}

function oneOf<Choice extends string>(
  option: string,
  value: string | undefined,
  ...choices: Choice[]
): Choice | undefined {
  if (value === undefined) return undefined;
  return (
    choices.find((choice) => choice === value.toLowerCase()) ??
    refuse(option, choices.join(' or '), value)
  );
}

function pictureSize(value: string | undefined): ImageOptions['size'] {
  if (value === undefined) return undefined;
  const [, width, height = width] =
    /^(\d+)(?:x(\d+))?$/i.exec(value) ?? refuse('size', 'a size such as 320x240', value);
  return { width: Number(width), height: Number(height) };
}

function dimension(value: string): [string, number] {
  const [, name = '', size] = /^(.+)=(\d+)$/s.exec(value) ?? refuse('dim', 'NAME=SIZE', value);
  return [name, Number(size)];
}

function isCommand(name: string): name is CommandName {
  return Object.hasOwn(OWN_OPTIONS, name);
}

export function toRequest({ values, positionals: [command, model, ...inputs] }: Parsed) {
  if (command === undefined) throw new UsageError('No command was given.');
  if (!isCommand(command)) throw new UsageError(`There is no command "${command}".`);
  if (model === undefined) throw new UsageError(`${command} needs a model.`);
  const misplaced = Object.values(OWN_OPTIONS)
    .flat()
    .find((option) => option in values && !OWN_OPTIONS[command].includes(option));
  if (misplaced) throw new UsageError(`${command} does not take --${misplaced}.`);

  const image: ImageOptions = {
    mean: numbers('mean', values.mean),
    std: numbers('std', values.std),
    order: oneOf('order', values.order, 'rgb', 'bgr'),
    fit: oneOf('fit', values.fit, 'fill', 'cover', 'contain'),
    layout: oneOf('layout', values.layout, 'nchw', 'nhwc'),
    size: pictureSize(values.size),
  };
  const { signature, output, labels, softmax, trace } = values;
  return {
    command,
    model,
    inputs,
    image,
    signature,
    output,
    labels,
    softmax,
    trace,
    threads: count('threads', values.threads),
    top: count('top', values.top),
    runs: count('runs', values.runs),
    sizes: new Map(values.dim?.map(dimension)),
  };
}
