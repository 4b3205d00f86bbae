import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { runTasks } from './tasks.js';

const folder = process.argv[2];
const read = async (name) => new Uint8Array(await readFile(join(folder, name))).buffer;
console.log(JSON.stringify(await runTasks(folder, read)));
