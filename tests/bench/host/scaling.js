// How loading and the first run grow with the size of the graph.
import { LARGE_GRAPHS } from '../../support/large-graphs.js';

export async function measureScaling({ entries, threads, relaxedSimd }, { name, count, url }) {
  const { loadModel } = await import(entries.lanewise);
  const bytes = new Uint8Array(await (await fetch(url)).arrayBuffer());
  const { inputs, first } = LARGE_GRAPHS[name](count);
  const start = performance.now();
  const model = await loadModel(bytes, { threads, relaxedSimd });
  const [{ data }] = Object.values(model.runSync(inputs));
  const times = { lanewise: performance.now() - start };
  const { total } = model.memory;
  model.dispose();
  const problems = data[0] === first ? {} : { lanewise: `gave ${data[0]}, not ${first}` };
  return { times, total, problems };
}
