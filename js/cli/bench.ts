import { completeFeeds, describeSizes } from './feeds.ts';
import type { Report, Session } from './session.ts';
import { formatBytes, formatNumber, printable, section, table } from './terminal.ts';
import { quantile, repeat } from './timing.ts';

export async function bench(session: Session): Promise<Report> {
  const { model, request, loadMs, runOptions } = session;
  const { feeds, sizes } = await completeFeeds(session);
  const timeRun = async () => {
    const start = performance.now();
    await model.run(feeds, runOptions);
    return performance.now() - start;
  };
  const firstMs = await timeRun();
  const times = await repeat(request.runs, timeRun);
  const [minMs, medianMs, p90Ms] = [quantile(times, 0), quantile(times, 0.5), quantile(times, 0.9)];

  const { runtime, memory } = model;
  const rows = Object.entries({
    load: loadMs,
    'first run': firstMs,
    fastest: minMs,
    median: medianMs,
    '90th percentile': p90Ms,
  });
  return {
    json: {
      loadMs,
      firstMs,
      minMs,
      medianMs,
      p90Ms,
      runs: times.length,
      sizes: Object.fromEntries(sizes),
      runtime,
      memory,
    },
    lines: [
      ...section(
        printable(`${times.length} runs${describeSizes(sizes)}`),
        table(
          rows.map(([name, ms]) => [`${formatNumber(ms)} ms`, name]),
          1,
        ),
      ),
      `Threads: ${runtime.threads}. Build: ${runtime.relaxedSimd ? 'relaxed SIMD' : 'SIMD128'}. Memory: ${formatBytes(memory.total)}.`,
      ...runtime.notes,
    ],
  };
}
