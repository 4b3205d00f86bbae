import { create } from './dom.ts';

export interface Bar {
  label: string;
  value: number;
}

/** Fills a list with bars, the first highlighted. `full` is the value of a whole bar. */
export function drawBars(
  list: HTMLElement,
  bars: readonly Bar[],
  format: (value: number) => string,
  full = Math.max(...bars.map(({ value }) => value)),
): void {
  list.replaceChildren(
    ...bars.map(({ label, value }, index) => {
      const item = create(
        'li',
        { className: index === 0 ? 'highlighted' : '' },
        create('span', {}, label),
        create('data', { value: String(value) }, format(value)),
      );
      item.style.setProperty('--share', `${(100 * value) / full || 0}%`);
      return item;
    }),
  );
}
