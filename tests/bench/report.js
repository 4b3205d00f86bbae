// Prints results as tables, a row at a time.

const PEERS = ['onnxruntime-web', 'LiteRT.js'];
const NAME_WIDTH = 34;
const COLUMN_WIDTH = 12;

const sum = (values) => values.reduce((total, value) => total + value, 0);
const geometricMean = (values) => Math.exp(sum(values.map(Math.log)) / values.length);
const formatRatio = (ratio) => (ratio > 0 ? `${ratio.toFixed(2)}x` : '');
const formatShare = (share) => (share > 0 ? `${Math.round(share * 100)}%` : '');
const formatRate = (operationsAMillisecond) => (operationsAMillisecond / 1e6).toFixed(1);

export function formatTime(ms) {
  if (ms === undefined) return '-';
  const [value, unit] = Math.abs(ms) < 0.1 ? [ms * 1000, 'µs'] : [ms, 'ms'];
  return `${Math.abs(value) < 1000 ? value.toPrecision(3) : Math.round(value)} ${unit}`;
}

export function printRow(name, ...cells) {
  const columns = cells.map((cell) => String(cell).padStart(COLUMN_WIDTH));
  console.log(`${name.padEnd(NAME_WIDTH)}${columns.join('')}`.trimEnd());
}

export function printProblems({ problems }) {
  for (const [name, message] of Object.entries(problems)) {
    console.log(`  ! ${name}: ${message.split('\n')[0].slice(0, 240)}`);
  }
}

export function printHost(title, threads, limits) {
  const rates = `${formatRate(limits.float)} GFLOP/s and ${formatRate(limits.integer)} int8 GOP/s`;
  console.log(`\n# ${title}, ${threads} thread${threads > 1 ? 's' : ''}, ${limits.build} SIMD`);
  console.log(`The multiply limit is ${rates} a thread.`);
}

/** Whether something other than a peer failed. */
export function hasFailed({ problems }) {
  return Object.keys(problems).some((name) => !PEERS.includes(name));
}

const peerOf = ({ times }) => PEERS.find((peer) => peer in times);
const speedUp = (result, other = peerOf(result)) => result.times[other] / result.times.lanewise;

/** The least time in which a step's multiplies could be done. */
function limitOf({ op, flops }, limits) {
  return flops / limits[op.includes('int8') ? 'integer' : 'float'] / limits.threads;
}

// ---- Comparisons ----

export function printComparisonHeader(subject, { baseline }, ...lastColumns) {
  const columns = ['lanewise', 'peer', 'speed-up', ...(baseline ? ['baseline', 'speed-up'] : [])];
  console.log();
  printRow(subject, ...columns, ...lastColumns);
}

export function printComparison(result, { baseline }, ...lastCells) {
  const beside = (other) => [formatTime(result.times[other]), formatRatio(speedUp(result, other))];
  const others = [...beside(peerOf(result)), ...(baseline ? beside('baseline') : [])];
  printRow(result.name, formatTime(result.times.lanewise), ...others, ...lastCells);
  printProblems(result);
}

export function shareOfLimit({ steps = [], times }, limits) {
  return formatShare(sum(steps.map((step) => limitOf(step, limits))) / times.lanewise);
}

export function printSummary(results) {
  for (const other of [...PEERS, 'baseline']) {
    const compared = results.filter((result) => speedUp(result, other) > 0);
    if (compared.length < 2) continue;
    const mean = (group) =>
      `${formatRatio(geometricMean(group.map((result) => speedUp(result, other))))} on ${group.length}`;
    const kinds = [...new Set(compared.map(({ kind }) => kind))].sort();
    const byKind = kinds.map((kind) => `${kind} ${mean(compared.filter((r) => r.kind === kind))}`);
    const worst = compared
      .sort((a, b) => speedUp(a, other) - speedUp(b, other))
      .slice(0, Math.ceil(compared.length / 8))
      .map((result) => `${result.name} ${formatRatio(speedUp(result, other))}`);
    console.log(`\nGeometric mean against ${other}: ${mean(compared)} (${byKind.join(', ')})`);
    console.log(`  Lowest: ${worst.join(', ')}`);
  }
}

// ---- Profiles ----

function totalsByOperator(steps, limits) {
  const totals = new Map();
  for (const step of steps) {
    const total = totals.get(step.op) ?? { op: step.op, count: 0, ms: 0, flops: 0, limit: 0 };
    total.count++;
    total.ms += step.ms;
    total.flops += step.flops;
    total.limit += limitOf(step, limits);
    totals.set(step.op, total);
  }
  return [...totals.values()].sort((a, b) => b.ms - a.ms);
}

/** Totals by operator, then every step in order, or the `top` that are furthest above the limit. */
export function printProfile({ steps }, limits, top) {
  const total = sum(steps.map(({ ms }) => ms));
  const printLine = (label, { ms, flops, limit }, note = '') => {
    const rate = flops > 0 && ms > 0 ? [formatRate(flops / ms), formatShare(limit / ms)] : ['', ''];
    printRow(`    ${label}`, formatTime(ms), formatShare(ms / total), ...rate, note);
  };

  printRow('  by operator', 'time', 'of run', 'GOP/s', 'of limit');
  for (const group of totalsByOperator(steps, limits)) {
    printLine(`${group.op} x${group.count}`, group);
  }
  const rows = steps.map((step, index) => ({ ...step, index, limit: limitOf(step, limits) }));
  if (top) rows.sort((a, b) => b.ms - b.limit - (a.ms - a.limit)).splice(top);
  console.log(top ? '  furthest above the limit' : '  by step');
  for (const row of rows) {
    printLine(
      `${row.index} ${row.op}`,
      row,
      `  ${`[${row.dims}]`.padEnd(20)} ${row.name.slice(-48)}`,
    );
  }
  console.log();
}
