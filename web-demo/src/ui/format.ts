export const formatNumber = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 }).format;

export function formatTime(ms: number): string {
  return `${formatNumber(ms)} ms`;
}

export function formatBytes(bytes: number): string {
  return bytes < 1e6 ? `${formatNumber(bytes / 1e3)} kB` : `${formatNumber(bytes / 1e6)} MB`;
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
