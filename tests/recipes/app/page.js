import { runTasks } from './tasks.js';

const read = async (name) => (await fetch(`/models/${name}`)).arrayBuffer();
globalThis.results = runTasks('/models/', read);
