// Files as people save them.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { runPython } from '../support/environment.js';
import { smallModels } from '../support/scratch.js';
import { commandIn } from './command.js';

const folder = await smallModels();
const saved = JSON.parse(await runPython([join(import.meta.dirname, 'saved_files.py'), folder]));
const { json, assertFails } = commandIn(folder);

function write(name, contents) {
  writeFileSync(join(folder, name), contents);
  return name;
}

test('pictures are read as Pillow reads them', async () => {
  for (const [name, expected] of Object.entries(saved.pictures)) {
    const { y } = (await json('run', 'echo_picture.onnx', name)).outputs;
    assert.deepEqual(y.dims, expected.dims, name);
    const error = Math.max(...y.data.map((value, i) => Math.abs(value - expected.data[i])));
    // JPEG decoders are free to round differently.
    assert.ok(error <= (name.endsWith('.png') ? 0 : 3), `${name} is off by ${error}`);
  }
});

test('NumPy reads back the arrays that it saved', async () => {
  for (const [name, type] of Object.entries(saved.arrays)) {
    await json('run', `echo_${type}.onnx`, `${name}.npy`, '-o', `out/${name}.npy`);
  }
  const compare = `
import sys, numpy as np
for name in sys.argv[1:]:
    given, echoed = np.load(f"{name}.npy"), np.load(f"out/{name}.npy")
    print(name, given.shape == echoed.shape and np.array_equal(given, echoed))`;
  const names = Object.keys(saved.arrays);
  const verdicts = await runPython(['-c', compare, ...names], { cwd: folder });
  assert.deepEqual(
    verdicts.trim().split('\n'),
    names.map((name) => `${name} True`),
  );
});

test('JSON may be flat, nested, a tensor, or all inputs by name', async () => {
  const flat = write('flat.json', '\ufeff[1, 2, 3]\r\n');
  const nested = write('nested.json', '[[10, 20, 30]]');
  const tensor = write('tensor.json', '{ "data": [10, 20, 30], "dims": [1, 3] }');
  const both = write('both.json', '{ "b": [[10, 20, 30]], "a": [1, 2, 3] }');
  for (const inputs of [[flat, nested], [`b=${tensor}`, flat], [both]]) {
    const { sum } = (await json('run', 'arithmetic.onnx', ...inputs)).outputs;
    assert.deepEqual(sum, { type: 'float32', dims: [1, 3], data: [11, 22, 33] });
  }
});

test('labels may have a BOM, any line ends, blank lines or a background class', async () => {
  const texts = [
    'red\ngrün\nblue',
    '\ufeffred\r\ngrün \r\nblue\r\n\r\n',
    'red\r\rgrün\rblue\r',
    'background\nred\ngrün\nblue\n',
  ];
  for (const text of texts) {
    const { top } = await json(
      'run',
      'colour.onnx',
      'green.png',
      '--labels',
      write('labels.txt', text),
    );
    assert.deepEqual(
      top.map(({ label }) => label),
      ['grün', 'blue', 'red'],
    );
  }
});

test('a file that cannot serve is named, with the cause', async () => {
  const cut = (name, length) =>
    write(`cut-${name}`, readFileSync(join(folder, name)).subarray(0, length));
  const mistakes = [
    [['missing.png'], /missing\.png: ENOENT/],
    [[cut('RGB.png', 60)], /cut-RGB\.png: the PNG is cut short/],
    [[cut('RGB.jpg', 200)], /cut-RGB\.jpg/],
    [[cut('plain.npy', 150)], /needs 96 bytes, and it has 22/],
    [[cut('half.npy', 9)], /header is damaged/],
    [['text.npy'], /\(U1\) are not plain numbers/],
    [['weights.bin'], /not \.npy, PNG, JPEG or UTF-8 JSON/],
    [[write('ragged.json', '[[1, 2], [3]]')], /do not all have 2 items/],
    [[write('null.json', '[1, null]')], /null is not a number/],
    [['plain.npy'], /input "x".*cannot take the shape \[2,3,4\]/],
    [['green.png', '--labels', write('two.txt', 'a\nb')], /2 labels, and the model has 3 classes/],
    [['green.png', '--labels', write('wide.txt', Buffer.from('a\nb\nc', 'utf16le'))], /as UTF-8/],
  ];
  for (const [args, message] of mistakes)
    await assertFails(['run', 'colour.onnx', ...args], 4, message);
});
