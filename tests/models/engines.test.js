// The shared cases on every engine: other Nodes, an emulated Arm one, browsers, and natively.
import assert from 'node:assert/strict';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { before, describe, test } from 'node:test';
import { browserTest, launchBrowser, openPage, skipWithoutBrowser } from '../support/browser.js';
import { listCases, readCase, SHARED, skipWithoutShared } from '../support/cases.js';
import { checkOutputs, readTensors } from '../support/compare.js';
import { OTHER_NODES } from '../support/engines.js';
import { make, ROOT, runProgram } from '../support/environment.js';
import { serve } from '../support/server.js';

// Runs in the page, and resolves to what went wrong.
async function checkInPage(names) {
  const { loadModel } = await import('/dist/index.js');
  const { checkOutputs } = await import('/tests/support/compare.js');
  const { fetchCase } = await import('/tests/support/fetch-case.js');
  const problems = [];
  for (const name of names) {
    try {
      const testCase = await fetchCase(`/shared/${name}`);
      const model = await loadModel(testCase.bytes);
      checkOutputs(await model.run(testCase.feeds), testCase);
      model.dispose();
    } catch (error) {
      problems.push(`${name}: ${error.message}`);
    }
  }
  return problems;
}

async function runNatively(name, folder) {
  const { path, inputs, outputs } = readCase(name);
  const feeds = inputs.map(({ dims, file }) => `${dims}:${join(SHARED, name, file)}`);
  const printed = await runProgram('build/asan/run_model', ['-o', folder, path, ...feeds]);
  const described = printed
    .trim()
    .split('\n')
    .map((line, i) => ({ ...JSON.parse(line), file: `output${i}.bin` }));
  const tensors = readTensors(described, (file) => readFileSync(join(folder, file)));
  return Object.fromEntries(tensors.map((tensor, i) => [outputs[i].name, tensor]));
}

describe('shared cases', { skip: skipWithoutShared }, () => {
  for (const node of OTHER_NODES) {
    const folders = listCases().map((name) => join(SHARED, name));
    test(`in ${node.name}`, { skip: node.skip }, () =>
      node.run(['tests/models/check.js', ...folders]),
    );
  }

  for (const name of ['chromium', 'firefox']) {
    browserTest(`in ${name}`, { skip: skipWithoutBrowser(name) }, async (context) => {
      const routes = {
        '/dist/': join(ROOT, 'dist'),
        '/tests/': join(ROOT, 'tests'),
        '/shared/': SHARED,
      };
      const server = await serve(routes, { isolated: true });
      context.after(server.close);
      const browser = await launchBrowser(name);
      context.after(() => browser.close());
      const page = await openPage(browser, server.url);
      assert.deepEqual(await page.evaluate(checkInPage, listCases()), []);
    });
  }

  describe('natively, under ASan and UBSan', () => {
    before(() => make('build/asan/run_model'));
    for (const name of listCases()) {
      test(name, async (context) => {
        const folder = mkdtempSync(join(tmpdir(), 'lanewise-outputs-'));
        context.after(() => rmSync(folder, { recursive: true }));
        checkOutputs(await runNatively(name, folder), readCase(name));
      });
    }
  });
});
