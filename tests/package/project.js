// A user's project outside the checkout: app/, a real model, and the package installed by npm.
import assert from 'node:assert/strict';
import { cp, mkdtemp, readdir, realpath, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ROOT, runProgram, runPython } from '../support/environment.js';

const HERE = join(ROOT, 'tests/package');
const MODEL = join(
  ROOT,
  'tests/node_modules/@mediapipe/face_detection/face_detection_short_range.tflite',
);

export async function createProject() {
  const folder = await realpath(await mkdtemp(join(tmpdir(), 'lanewise-app-')));
  await cp(join(HERE, 'app'), folder, { recursive: true });
  await cp(MODEL, join(folder, 'public/model.tflite'));
  await writeFile(join(folder, 'package.json'), '{ "private": true, "type": "module" }');
  const expected = JSON.parse(await runPython([join(HERE, 'oracle.py'), MODEL]));

  return {
    folder,
    remove: () => rm(folder, { recursive: true }),
    install: (source, options) =>
      runProgram('npm', ['install', '--prefer-offline', source], { cwd: folder, ...options }),

    /** Packs the checkout as it is built now, and resolves to the tarball's path. */
    async pack() {
      await runProgram('npm', ['pack', '--ignore-scripts', '--pack-destination', folder]);
      const tarball = (await readdir(folder)).find((name) => name.endsWith('.tgz'));
      return join(folder, tarball);
    },

    /** Checks what app/detect.js resolved to against LiteRT, and that it had the threads. */
    check({ scores, runtime }, threads) {
      assert.equal(scores.length, expected.length);
      const error = Math.hypot(...scores.map((score, i) => score - expected[i]));
      assert.ok(error <= 0.001 * Math.hypot(...expected), `the scores are off by ${error}`);
      assert.equal(runtime.threads, threads, runtime.notes.join('; '));
    },
  };
}
