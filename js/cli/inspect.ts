import { LanewiseError, type Port } from 'lanewise';
import { completeFeeds, describeSizes } from './feeds.ts';
import { byOperator } from './profile.ts';
import type { Report, Session } from './session.ts';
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

/** Which operators run, and in how much memory, depends on the shapes: it takes a run to know. */
async function tryRun(session: Session) {
  const { feeds, sizes } = await completeFeeds(session);
  try {
    const steps = await session.model.profile(feeds, session.runOptions);
    return {
      sizes,
      operators: byOperator(steps).map(({ op, count, flops }) => ({ op, count, flops })),
    };
  } catch (error) {
    if (!(error instanceof LanewiseError) || error.code === 'unsupported') throw error;
    return { sizes, operators: [], runError: error.message };
  }
}

export async function inspect(session: Session): Promise<Report> {
  const { model, inputs, outputs } = session;
  const { sizes, operators, runError } = await tryRun(session);
  operators.sort((a, b) => b.flops - a.flops || b.count - a.count || a.op.localeCompare(b.op));
  const { memory } = model;
  const signatures = Object.keys(model.signatures);
  const metadata = Object.entries(model.metadata).map(
    ([name, value]) => [name, typeof value === 'string' ? value : { bytes: value.length }] as const,
  );

  const operatorLines = runError
    ? [
        `  Unknown, because a trial run failed: ${printable(runError)}`,
        '  Give input files, or sizes with --dim.',
      ]
    : table(
        operators.map(({ op, count, flops }) => [
          String(count),
          op,
          flops ? `${formatNumber(flops / 1e6)} MFLOP` : '',
        ]),
        1,
      );
  return {
    json: {
      inputs,
      outputs,
      signatures,
      sizes: Object.fromEntries(sizes),
      operators,
      runError,
      memory,
      metadata: Object.fromEntries(metadata),
    },
    lines: [
      ...listPorts('Inputs', inputs),
      ...listPorts('Outputs', outputs),
      ...section('Signatures', table(signatures.map((name) => [name]))),
      ...section(printable(`Operators, after fusion${describeSizes(sizes)}`), operatorLines),
      ...section(
        'Memory',
        table(
          Object.entries(memory).map(([name, bytes]) => [formatBytes(bytes), name]),
          1,
        ),
      ),
      ...section('Metadata', table(metadata.map(([name, value]) => [name, abridge(value)]))),
    ],
  };
}
