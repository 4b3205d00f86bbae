import assert from 'node:assert/strict';
import { mkdir, readFile, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { describeModel, loadModel, loadModelSync } from '../../dist/index.js';
import { respondWith, serve } from '../support/server.js';
import {
  checkRotated,
  counter,
  customAdd,
  EXTERNAL_BYTES,
  identity,
  rotations,
  rowsOf,
  withExternalWeights,
} from './models.js';
import { failure, load, temporaryFolder } from './support.js';

const BYTES = rotations(1);
const BINARY = 'application/octet-stream';
const LFS_POINTER = 'version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n';
const buildUrl = (name) => new URL(`../../dist/lanewise-${name}.wasm`, import.meta.url);

async function checkRuns(model) {
  checkRotated((await model.run(rowsOf(2))).y.data, rowsOf(2), 1);
}

async function checkWeights(model) {
  assert.deepEqual([...(await model.run([1, 2, 3, 4])).y.data], [11, 22, 33, 44]);
}

async function serveFor(t, routes) {
  const server = await serve(routes);
  t.after(server.close);
  return server.url;
}

function inPieces(bytes, size) {
  const starts = Array.from({ length: Math.ceil(bytes.length / size) }, (_, i) => i * size);
  return new Response(ReadableStream.from(starts.map((start) => bytes.slice(start, start + size))));
}

for (const worker of [false, true]) {
  describe(worker ? 'loading in a worker' : 'loading', () => {
    test('takes every kind of source', async (t) => {
      const folder = await temporaryFolder(t);
      // The name does not decide the format.
      const path = join(folder, 'model #1.tflite');
      await writeFile(path, BYTES);
      const url = `${await serveFor(t, { '/model': respondWith(BYTES, BINARY) })}/model`;
      const padded = new Uint8Array([0, ...BYTES, 0]);
      const shared = new Uint8Array(new SharedArrayBuffer(BYTES.length));
      shared.set(BYTES);
      const sources = [
        path,
        pathToFileURL(path),
        url,
        await fetch(url),
        inPieces(BYTES, 777),
        new Blob([BYTES]),
        BYTES.slice().buffer,
        new DataView(padded.buffer, 1, BYTES.length),
        shared,
      ];
      for (const source of sources) await checkRuns(await load(t, source, { worker }));
    });

    test("leaves the caller's bytes alone, and does not need them later", async (t) => {
      const bytes = BYTES.slice();
      const model = await load(t, bytes, { worker });
      assert.deepEqual(bytes, BYTES);
      bytes.fill(0);
      await checkRuns(model);
    });

    test('says what a server sent instead, and from where', async (t) => {
      const url = await serveFor(t, {
        '/page': respondWith('\n<!DOCTYPE html><p>Welcome'),
        '/pointer': respondWith(LFS_POINTER, 'application/wasm'),
      });
      for (const [name, found] of [
        ['page', 'HTML'],
        ['pointer', 'Git LFS'],
        ['missing', '404'],
      ]) {
        const expected = failure('load-failed', new RegExp(`${url}/${name}.*${found}`));
        await assert.rejects(loadModel(`${url}/${name}`, { worker }), expected);
        await assert.rejects(loadModel(BYTES, { worker, wasm: `${url}/${name}` }), expected);
      }
    });

    test('refuses what is not a model', async (t) => {
      const folder = await temporaryFolder(t);
      const used = new Response(BYTES);
      await used.arrayBuffer();
      const cases = [
        [new Uint8Array(0), failure('invalid-model')],
        [BYTES.subarray(0, 1000), failure('invalid-model')],
        [join(folder, 'missing.onnx'), failure('load-failed', /missing\.onnx/)],
        [folder, failure('load-failed', /not a regular file/)],
        [used, failure('load-failed')],
        [undefined, failure('invalid-input', /undefined/)],
        [Promise.resolve(BYTES), failure('invalid-input', /Promise/)],
      ];
      for (const [source, expected] of cases)
        await assert.rejects(loadModel(source, { worker }), expected);
    });

    test('reports progress up to the whole size', async (t) => {
      const folder = await temporaryFolder(t);
      await writeFile(join(folder, 'model'), BYTES);
      const url = await serveFor(t, { '/': folder });
      for (const source of [`${url}/model`, inPieces(BYTES, 9000), BYTES]) {
        const events = [];
        await load(t, source, { worker, onProgress: (event) => events.push(event) });
        assert.deepEqual(events.at(-1), { loaded: BYTES.length, total: BYTES.length });
        assert.ok(events.every(({ loaded }, i) => loaded >= (events[i - 1]?.loaded ?? 0)));
      }
    });

    test('an abort ends a download that has stalled', async (t) => {
      const url = await serveFor(t, {
        '/slow': (_, response) => response.write(BYTES.subarray(0, 99)),
      });
      for (const source of [`${url}/slow`, await fetch(`${url}/slow`)]) {
        const controller = new AbortController();
        const onProgress = () => setTimeout(() => controller.abort('enough'));
        const loading = loadModel(source, { worker, signal: controller.signal, onProgress });
        await assert.rejects(loading, (reason) => reason === 'enough');
      }
      await assert.rejects(loadModel(BYTES, { worker, signal: AbortSignal.abort() }), {
        name: 'AbortError',
      });
    });

    test('the wasm that is handed over decides the features', async (t) => {
      const bytes = await readFile(buildUrl('simd'));
      for (const wasm of [buildUrl('simd'), bytes, new WebAssembly.Module(bytes)]) {
        const model = await load(t, BYTES, { worker, wasm, threads: 2 });
        const { notes, ...features } = model.runtime;
        assert.deepEqual(features, { threads: 1, relaxedSimd: false });
        assert.match(notes.join(), /not a threads build/);
        await checkRuns(model);
      }
      const model = await load(t, BYTES, { worker, wasm: buildUrl('relaxed-threads'), threads: 2 });
      assert.deepEqual(model.runtime, { threads: 2, relaxedSimd: true, notes: [] });
      const empty = Uint8Array.of(0, 0x61, 0x73, 0x6d, 1, 0, 0, 0);
      for (const wasm of [empty, BYTES])
        await assert.rejects(loadModel(BYTES, { worker, wasm }), failure('load-failed'));
    });

    test('finds external data beside the model, or is given it', async (t) => {
      const folder = await temporaryFolder(t);
      const bytes = withExternalWeights('./data/50% #1.bin');
      await mkdir(join(folder, 'data'));
      await writeFile(join(folder, 'data/50% #1.bin'), EXTERNAL_BYTES);
      await writeFile(join(folder, 'model.onnx'), bytes);
      const url = `${await serveFor(t, { '/models/': folder })}/models/model.onnx`;
      for (const source of [join(folder, 'model.onnx'), url, await fetch(url)]) {
        await checkWeights(await load(t, source, { worker }));
      }
      const given = (source) => ({ worker, externalData: { 'data/50% #1.bin': source } });
      await checkWeights(await load(t, bytes, given(new Blob([EXTERNAL_BYTES]))));
      await assert.rejects(
        loadModel(bytes, { worker }),
        failure('load-failed', /#1\.bin.*externalData/),
      );
      await assert.rejects(
        loadModel(bytes, given(EXTERNAL_BYTES.subarray(4))),
        failure('invalid-model'),
      );
    });
  });
}

describe("external data outside the model's folder", () => {
  test('is not read from disk, by name or through a link', async (t) => {
    const root = await temporaryFolder(t);
    const [folder, outside] = [join(root, 'model'), join(root, 'model-outside.bin')];
    await mkdir(folder);
    await writeFile(outside, EXTERNAL_BYTES);
    await symlink(outside, join(folder, 'link.bin'));
    await symlink(root, join(folder, 'up'));
    const names = [
      '../model-outside.bin',
      '..\\model-outside.bin',
      outside,
      pathToFileURL(outside).href,
      'link.bin',
      'up/model-outside.bin',
    ];
    for (const name of names) {
      const path = join(folder, 'model.onnx');
      await writeFile(path, withExternalWeights(name));
      await assert.rejects(loadModel(path), failure('invalid-model', /outside/));
      assert.throws(() => loadModelSync(path), failure('invalid-model', /outside/));
    }
  });

  test('is not fetched', async (t) => {
    let requests = 0;
    const weights = (_, response) => response.end(EXTERNAL_BYTES, () => requests++);
    let bytes;
    const routes = {
      '/weights.bin': weights,
      '/models/model.onnx': (_, response) => response.end(bytes),
    };
    const [url, other] = [await serveFor(t, routes), await serveFor(t, routes)];
    const names = [
      '../weights.bin',
      '/weights.bin',
      '%2e%2e/weights.bin',
      '.\t./weights.bin',
      `${other}/weights.bin`,
      ` ${other}/weights.bin`,
      `${other.slice('http:'.length)}/weights.bin`,
    ];
    for (const name of names) {
      bytes = withExternalWeights(name);
      await assert.rejects(loadModel(`${url}/models/model.onnx`), { name: 'LanewiseError' });
    }
    assert.equal(requests, 0);
  });

  test('is read where the model itself links to', async (t) => {
    const root = await temporaryFolder(t);
    for (const folder of ['blobs', 'snapshot']) await mkdir(join(root, folder));
    await writeFile(join(root, 'blobs/1'), withExternalWeights('weights.bin'));
    await writeFile(join(root, 'blobs/2'), EXTERNAL_BYTES);
    await symlink('../blobs/1', join(root, 'snapshot/model.onnx'));
    await symlink('../blobs/2', join(root, 'snapshot/weights.bin'));
    await checkWeights(await load(t, join(root, 'snapshot/model.onnx')));
  });
});

test('loadModelSync takes bytes, with external data and the wasm', async () => {
  const options = {
    wasm: await readFile(buildUrl('relaxed')),
    externalData: { w: EXTERNAL_BYTES },
  };
  await checkWeights(loadModelSync(withExternalWeights('w'), options));
  await checkRuns(loadModelSync(BYTES));
  assert.throws(() => loadModelSync(new Blob([BYTES])), failure('invalid-input', /Blob/));
});

test('describeModel needs no weights, and counts the operators of subgraphs once', async () => {
  const { inputs, operators } = await describeModel(withExternalWeights('absent.bin'));
  assert.deepEqual(inputs, [{ name: 'x', type: 'float32', dims: [4] }]);
  assert.deepEqual(operators, { Add: 1 });
  assert.deepEqual((await describeModel(counter)).operators, { Loop: 1, Add: 1 });
  assert.deepEqual((await describeModel(rotations(3))).operators, { MatMul: 3 });
  await assert.rejects(describeModel(customAdd()), failure('unsupported', /Custom_Add/));
});

test('options out of range are refused', async () => {
  for (const options of [{ threads: 0 }, { threads: 1.5 }, { threads: '2' }, { maxMemory: -1 }]) {
    await assert.rejects(loadModel(identity(), options), failure('invalid-input'));
  }
  await assert.rejects(loadModel(identity(), { maxMemory: 1000 }), failure('out-of-memory'));
});
