// Reads a case over HTTP, for pages.
import { readTensors } from './compare.js';

async function fetchBytes(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  return new Uint8Array(await response.arrayBuffer());
}

/** Like readCase(), with the model's `bytes`, and the inputs by name as `feeds`. */
export async function fetchCase(url) {
  const description = await (await fetch(`${url}/case.json`)).json();
  const files = new Map();
  for (const { file } of [...description.inputs, ...description.outputs]) {
    files.set(file, await fetchBytes(`${url}/${file}`));
  }
  const read = (file) => files.get(file);
  const inputs = readTensors(description.inputs, read);
  return {
    ...description,
    bytes: await fetchBytes(`${url}/${description.model}`),
    feeds: Object.fromEntries(inputs.map((input) => [input.name, input])),
    inputs,
    outputs: readTensors(description.outputs, read),
  };
}
