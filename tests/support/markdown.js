import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './environment.js';

/** A page's fenced blocks. `tag` is the word after the language, as in "```js browser". */
export function codeBlocks(page) {
  const text = readFileSync(join(ROOT, page), 'utf8');
  return Array.from(text.matchAll(/^```(\w+) ?(.*)\n([\s\S]*?)^```$/gm), (match) => {
    const [, language, tag, code] = match;
    return { language, tag, code, line: text.slice(0, match.index).split('\n').length };
  });
}
