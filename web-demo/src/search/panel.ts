import type { Progress } from 'lanewise';
import { type Bar, drawBars } from '../ui/bars.ts';
import { find } from '../ui/dom.ts';
import { counted, formatBytes, formatTime } from '../ui/format.ts';
import { Status } from '../ui/status.ts';
import { Embedder, similarity } from './embedder.ts';

const status = new Status('search-status');
const sentences = find('textarea', 'sentences');
const query = find('input', 'query');
const ranking = find('ol', 'ranking');
const loadButton = find('button', 'load-embedder');
const cancelButton = find('button', 'cancel-download');
const progress = find('progress', 'download-progress');

function rank(embedder: Embedder): Promise<void> {
  return status.follow('Ranking…', async (signal) => {
    const lines = sentences.value.split('\n').filter((line) => line.trim());
    if (lines.length === 0 || !query.value.trim()) {
      ranking.replaceChildren();
      return lines.length === 0 ? 'Write some sentences to search.' : 'Type a query.';
    }
    const start = performance.now();
    const wanted = await embedder.embed(query.value);
    const bars: Bar[] = [];
    for (const label of lines) {
      bars.push({ label, value: similarity(wanted, await embedder.embed(label)) });
      signal.throwIfAborted();
    }
    bars.sort((a, b) => b.value - a.value);
    drawBars(ranking, bars, (value) => value.toFixed(2), 1);
    return `Ranked ${counted(bars.length, 'sentence')} in ${formatTime(performance.now() - start)}.`;
  });
}

function markDownloading(downloading: boolean): void {
  loadButton.hidden = downloading;
  find('div', 'download').hidden = !downloading;
  progress.removeAttribute('value');
  (downloading ? cancelButton : loadButton).focus();
}

function showProgress({ loaded, total }: Progress): void {
  if (total) progress.value = loaded / total;
  status.show(
    'busy',
    `Downloaded ${formatBytes(loaded)}${total ? ` of ${formatBytes(total)}` : ''}`,
  );
}

function load(): Promise<void> {
  return status.follow('Connecting…', async (signal) => {
    markDownloading(true);
    const embedder = await Embedder.load({ signal, onProgress: showProgress }).finally(() =>
      markDownloading(false),
    );
    find('div', 'search-start').hidden = true;
    for (const field of [query, sentences]) field.addEventListener('input', () => rank(embedder));
    query.focus();
    await rank(embedder);
    return '';
  });
}

export function startSearch(): void {
  loadButton.addEventListener('click', load);
  cancelButton.addEventListener('click', () => status.cancel('The download was cancelled.'));
}
