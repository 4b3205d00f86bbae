import { writeFile } from 'node:fs/promises';
import type { ProfileRow } from 'lanewise';
import { completeFeeds, describeSizes } from './feeds.ts';
import type { Report, Session } from './session.ts';
import { formatNumber, printable, section, table, toJson } from './terminal.ts';
import { repeat } from './timing.ts';

function totalMs(steps: readonly ProfileRow[]): number {
  return steps.reduce((sum, { ms }) => sum + ms, 0);
}

/** Steps summed by operator, the slowest first. */
function byOperator(steps: readonly ProfileRow[]) {
  const sums = new Map<string, { op: string; count: number; ms: number; flops: number }>();
  for (const { op, ms, flops } of steps) {
    const sum = sums.get(op) ?? { op, count: 0, ms: 0, flops: 0 };
    sums.set(op, { op, count: sum.count + 1, ms: sum.ms + ms, flops: sum.flops + flops });
  }
  return [...sums.values()].sort((a, b) => b.ms - a.ms);
}

/** Chrome's trace event format, which counts in microseconds. The steps are laid end to end. */
function toTrace(steps: readonly ProfileRow[]) {
  let clock = 0;
  const traceEvents = steps.map(({ op, ms, ...args }) => {
    const event = { name: op, ph: 'X', pid: 1, tid: 1, ts: clock, dur: 1000 * ms, args };
    clock += event.dur;
    return event;
  });
  return { traceEvents, displayTimeUnit: 'ms' };
}

export async function profile(session: Session): Promise<Report> {
  const { model, request, runOptions } = session;
  const { feeds, sizes } = await completeFeeds(session);
  // A model that branches takes other steps in other runs, so one whole run is shown: the median.
  const runs = await repeat(request.runs, () => model.profile(feeds, runOptions));
  const steps = runs.sort((a, b) => totalMs(a) - totalMs(b))[runs.length >> 1] ?? [];
  if (request.trace) await writeFile(request.trace, toJson(toTrace(steps)));

  const total = totalMs(steps);
  const operators = byOperator(steps);
  const heading = ['ms', 'share', 'GFLOP/s'];
  const figures = ({ ms, flops }: { ms: number; flops: number }) => [
    ms.toFixed(3),
    `${((100 * ms) / total || 0).toFixed(1)}%`,
    flops && ms ? (flops / ms / 1e6).toFixed(1) : '',
  ];
  const stepRows = steps.map((step) => [
    ...figures(step),
    step.op,
    `[${step.dims.join(', ')}]`,
    step.name,
  ]);
  const operatorRows = operators.map((sum) => [...figures(sum), String(sum.count), sum.op]);
  return {
    json: { totalMs: total, sizes: Object.fromEntries(sizes), steps, operators },
    lines: [
      ...section('Steps', table([[...heading, 'operator', 'output', 'name'], ...stepRows], 3)),
      ...section('By operator', table([[...heading, 'steps', 'operator'], ...operatorRows], 4)),
      printable(
        `${formatNumber(total)} ms in the median of ${runs.length} runs${describeSizes(sizes)}`,
      ),
    ],
  };
}
