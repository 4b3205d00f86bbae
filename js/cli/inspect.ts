import {
  type Description,
  describeModel,
  LanewiseError,
  type Port,
  type Signature,
} from 'lanewise';
import type { Request } from './arguments.ts';
import { completeFeeds, describeSizes } from './feeds.ts';
import { choosePorts, openSession, type Report, type Session } from './session.ts';
import { formatBytes, formatNumber, formatShape, printable, section, table } from './terminal.ts';

const LONGEST_VALUE = 80;

function describeQuantization({ quantization }: Port): string {
  if (!quantization) return '';
  const { scale, zeroPoint, axis } = quantization;
  return axis === undefined
    ? `scale ${scale.toPrecision(6)}, zero point ${zeroPoint}`
    : `quantized along axis ${axis}`;
}

function listPorts(title: string, ports: readonly Port[]): string[] {
  return section(
    title,
    table(ports.map((port) => [port.name, formatShape(port), describeQuantization(port)])),
  );
}

function abridge(value: string | { bytes: number }): string {
  if (typeof value !== 'string') return `(${value.bytes} bytes)`;
  return value.length > LONGEST_VALUE ? `${value.slice(0, LONGEST_VALUE)}…` : value;
}

/** What the file says of itself, with the inputs and outputs of the chosen signature. */
function declared(description: Description, { inputs, outputs }: Signature) {
  const signatures = Object.keys(description.signatures);
  const operators = Object.entries(description.operators)
    .map(([op, count]) => ({ op, count }))
    .sort((a, b) => b.count - a.count || a.op.localeCompare(b.op));
  const metadata = Object.entries(description.metadata).map(
    ([name, value]) => [name, typeof value === 'string' ? value : { bytes: value.length }] as const,
  );
  return {
    json: { inputs, outputs, signatures, operators, metadata: Object.fromEntries(metadata) },
    lines: [
      ...listPorts('Inputs', inputs),
      ...listPorts('Outputs', outputs),
      ...section('Signatures', table(signatures.map((name) => [name]))),
      ...section(
        'Operators',
        table(
          operators.map(({ op, count }) => [String(count), op]),
          1,
        ),
      ),
      ...section('Metadata', table(metadata.map(([name, value]) => [name, abridge(value)]))),
    ],
  };
}

/** Work and memory depend on the shapes: it takes a run to know them. */
async function tryRun(session: Session) {
  const { feeds, sizes } = await completeFeeds(session);
  try {
    const steps = await session.model.profile(feeds, session.runOptions);
    return { sizes, flops: steps.reduce((sum, { flops }) => sum + flops, 0) };
  } catch (error) {
    if (!(error instanceof LanewiseError) || error.code === 'unsupported') throw error;
    return { sizes, runError: error.message };
  }
}

async function inspectLoaded(session: Session): Promise<Report> {
  const { json, lines } = declared(session.model, session);
  const { sizes, flops, runError } = await tryRun(session);
  const { memory } = session.model;
  const outcome =
    flops === undefined
      ? [`  It failed: ${printable(runError)}`, '  Give input files, or sizes with --dim.']
      : [`  ${formatNumber(flops / 1e6)} MFLOP`];
  const amounts = Object.entries(memory).map(([name, bytes]) => [formatBytes(bytes), name]);
  return {
    json: { ...json, sizes: Object.fromEntries(sizes), flops, runError, memory },
    lines: [
      ...lines,
      ...section(printable(`A trial run${describeSizes(sizes)}`), outcome),
      ...section('Memory', table(amounts, 1)),
    ],
  };
}

/** Describing a model calls no operator, so empty ones can stand in for those that are missing. */
async function inspectUnsupported(request: Request, failure: LanewiseError): Promise<Report> {
  const missing = /^unsupported operators: (.*)/s.exec(failure.message)?.[1].split(', ') ?? [];
  const operators = Object.fromEntries(
    missing.map((name) => [name, { infer: () => [], run() {} }]),
  );
  const description = await describeModel(request.model, { operators }).catch(() => {
    throw failure;
  });
  const { json, lines } = declared(description, choosePorts(description, request.signature));
  return { json: { ...json, missing }, lines, failure };
}

export async function inspect(request: Request): Promise<Report> {
  try {
    return await inspectLoaded(await openSession(request));
  } catch (error) {
    if (!(error instanceof LanewiseError) || error.code !== 'unsupported') throw error;
    return inspectUnsupported(request, error);
  }
}
