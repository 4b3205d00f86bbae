// The benchmark's command line.
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { HOSTS } from './hosts.js';
import { SUITES } from './suites.js';

const suiteLines = Object.entries(SUITES).map(
  ([name, { about }]) => `      ${name.padEnd(16)}${about}`,
);

const USAGE = `Usage: make bench ARGS='[options] [PATTERN]...'

Times lanewise beside onnxruntime-web and LiteRT.js, on the cases whose names match a PATTERN (a
regular expression). A LIST is separated by commas, or is "all".

  -s, --suite LIST    default: models
${suiteLines.join('\n')}
  -e, --engine LIST   ${HOSTS.join(', ')}; default: chromium
  -t, --threads LIST  default: 1
  -k, --kind LIST     float, dynamic, quantized
  -f, --format LIST   onnx, tflite
  -q, --quick         fewer and shorter turns
  -p, --profile       print lanewise's time by operator and by step
      --top N         profile only the N steps that are furthest above the limit
      --plain         use the build without relaxed SIMD
      --alone         leave the peers out
      --baseline DIR  also time another build of lanewise: a copy of dist/
      --flag=FLAG     pass FLAG to the browser or to Node; may be repeated
      --timeout N     give up on a case after N seconds; default: 600
      --json FILE     also write the results to FILE
  -v, --verbose       show the page's console`;

const EFFORTS = {
  quick: { warmUpMs: 150, turnMs: 60, turns: 3 },
  full: { warmUpMs: 600, turnMs: 150, turns: 7 },
};

const OPTIONS = {
  suite: { type: 'string', short: 's', default: 'models' },
  engine: { type: 'string', short: 'e', default: 'chromium' },
  threads: { type: 'string', short: 't', default: '1' },
  kind: { type: 'string', short: 'k', default: 'all' },
  format: { type: 'string', short: 'f', default: 'all' },
  quick: { type: 'boolean', short: 'q' },
  profile: { type: 'boolean', short: 'p' },
  top: { type: 'string' },
  plain: { type: 'boolean' },
  alone: { type: 'boolean' },
  baseline: { type: 'string' },
  flag: { type: 'string', multiple: true, default: [] },
  timeout: { type: 'string', default: '600' },
  json: { type: 'string' },
  verbose: { type: 'boolean', short: 'v' },
  help: { type: 'boolean', short: 'h' },
};

function parseList(text, choices) {
  if (text === 'all') return choices;
  const unknown = text.split(',').find((item) => !choices.includes(item));
  if (unknown !== undefined) throw new Error(`"${unknown}" is not one of ${choices.join(', ')}`);
  return text.split(',');
}

function parseCount(text) {
  if (!/^[1-9]\d*$/.test(text)) throw new Error(`"${text}" is not a positive whole number`);
  return Number(text);
}

function interpret({ values, positionals }) {
  return {
    ...values,
    suites: parseList(values.suite, Object.keys(SUITES)),
    engines: parseList(values.engine, HOSTS),
    threadCounts: values.threads.split(',').map(parseCount),
    kinds: parseList(values.kind, ['float', 'dynamic', 'quantized']),
    formats: parseList(values.format, ['onnx', 'tflite']),
    pattern: positionals.length > 0 ? new RegExp(positionals.join('|'), 'i') : undefined,
    effort: EFFORTS[values.quick ? 'quick' : 'full'],
    profile: Boolean(values.profile || values.top),
    top: values.top && parseCount(values.top),
    peers: !values.alone,
    baseline: values.baseline && resolve(values.baseline),
    flags: values.flag,
    timeout: parseCount(values.timeout),
  };
}

/** Ends the process after printing help or a mistake. */
export function readOptions() {
  try {
    const options = interpret(parseArgs({ options: OPTIONS, allowPositionals: true }));
    if (!options.help) return options;
    console.log(USAGE);
    process.exit(0);
  } catch (error) {
    console.error(`${error.message}\n\n${USAGE}`);
    process.exit(2);
  }
}
