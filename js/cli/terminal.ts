// Text for people and programs to read.
import type { Progress } from 'lanewise';

/** Names come from strangers' files, and a terminal obeys control characters. */
export function printable(text: string): string {
  return text.replace(
    /[\p{Cc}\p{Bidi_Control}]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** Indented rows in aligned columns, of which the first `numeric` are set to the right. */
export function table(rows: readonly (readonly string[])[], numeric = 0): string[] {
  const cells = rows.map((row) => row.map(printable));
  const widths: number[] = [];
  for (const row of cells) {
    row.forEach((cell, column) => {
      widths[column] = Math.max(widths[column] ?? 0, cell.length);
    });
  }
  const pad = (cell: string, column: number) =>
    cell[column < numeric ? 'padStart' : 'padEnd'](widths[column] ?? 0);
  return cells.map((row) => `  ${row.map(pad).join('  ')}`.trimEnd());
}

/** Nothing, if there are no lines. */
export function section(title: string, lines: readonly string[]): string[] {
  return lines.length > 0 ? [title, ...lines, ''] : [];
}

export const formatNumber = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 }).format;

export function formatBytes(bytes: number): string {
  return bytes < 1e6 ? `${formatNumber(bytes / 1e3)} kB` : `${formatNumber(bytes / 1e6)} MB`;
}

export function formatShape({
  type,
  dims,
}: {
  type: string;
  dims: readonly (number | string)[];
}): string {
  return `${type} [${dims.join(', ')}]`;
}

/** Progress on the error stream: one line rewritten in a terminal, a line a second in a log. */
export function downloadMeter() {
  const { stderr } = process;
  const interval = stderr.isTTY ? 100 : 1000;
  const erase = stderr.isTTY ? '\r\x1b[K' : '';
  let shownAt = Number.NEGATIVE_INFINITY;
  return {
    update({ loaded, total }: Progress): void {
      if (loaded !== total && performance.now() - shownAt < interval) return;
      shownAt = performance.now();
      const amount = formatBytes(loaded) + (total ? ` of ${formatBytes(total)}` : '');
      stderr.write(`${erase}Downloaded ${amount}${stderr.isTTY ? '' : '\n'}`);
    },
    clear: () => stderr.write(erase),
  };
}

/** Numbers that JSON cannot hold become strings, so that none is lost or changed. */
export function toJson(value: unknown): string {
  return JSON.stringify(value, (_, item) => {
    if (typeof item === 'bigint')
      return Number.isSafeInteger(Number(item)) ? Number(item) : String(item);
    return typeof item === 'number' && !Number.isFinite(item) ? String(item) : item;
  });
}
