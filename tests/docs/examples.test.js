// Runs the examples in the README and docs/, in a project that has the package and the files named.
//
// A ```js block runs in Node, and a ```js browser block in Chromium. A comment after console.log()
// is what it must print. A block with any other tag is a file or a fragment, and is only parsed.
// In ```sh blocks, each `npx lanewise` command runs.
import assert from 'node:assert/strict';
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { after, describe, test } from 'node:test';
import { transform } from 'esbuild';
import { browserTest, launchBrowser, openPage, skipWithoutBrowser } from '../support/browser.js';
import { SHARED, skipWithoutShared } from '../support/cases.js';
import { make, ROOT, runProgram } from '../support/environment.js';
import { hubFolder } from '../support/hub.js';
import { codeBlocks } from '../support/markdown.js';
import { smallModels } from '../support/scratch.js';
import { respondWith, serve } from '../support/server.js';

const PAGES = [
  'README.md',
  ...readdirSync(join(ROOT, 'docs')).map((name) => `docs/${name}`),
].filter((page) => page.endsWith('.md'));

/** Their examples need a bundler, a worklet or a build of their own, which other tests set up. */
const ONLY_PARSED = ['docs/custom-operators.md', 'docs/deployment.md'];

const IMPORT_MAP =
  '<script type="importmap">{ "imports": { "lanewise": "/node_modules/lanewise/dist/index.js" } }</script>';

async function createProject() {
  await make('demo-files');
  const folder = await smallModels();
  const minilm = 'onnx/model_quantized.onnx';
  const links = {
    'node_modules/lanewise': ROOT,
    'selfie_segmentation.tflite': join(
      ROOT,
      'web-demo/node_modules/@mediapipe/selfie_segmentation/selfie_segmentation.tflite',
    ),
    'portrait.png': join(ROOT, 'web-demo/public/portrait.png'),
    'silero_vad.onnx': join(SHARED, 'models/silero_vad.onnx/model.onnx'),
    'minilm.onnx': join(await hubFolder('Xenova/all-MiniLM-L6-v2', [minilm]), minilm),
  };
  mkdirSync(join(folder, 'node_modules'));
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(folder, name));
  renameSync(join(folder, 'colour.onnx'), join(folder, 'classifier.onnx'));
  writeFileSync(join(folder, 'labels.txt'), 'red\ngreen\nblue\n');
  return folder;
}

const project = await createProject();
const server = await serve(
  { '/': project, '/index.html': respondWith(IMPORT_MAP) },
  { isolated: true },
);
let browser;
after(async () => Promise.all([server.close(), (await browser)?.close()]));

async function runInNode(code) {
  const args = [
    '--import',
    import.meta.resolve('./given.js'),
    '--input-type=module',
    '--eval',
    code,
  ];
  return (await runProgram(process.execPath, args, { cwd: project })).split('\n');
}

async function runInBrowser(code) {
  browser ??= launchBrowser();
  const page = await openPage(await browser, `${server.url}/index.html`);
  const printed = [];
  page.on('console', (message) => printed.push(message.text()));
  await page.evaluate(async (code) => {
    await import(URL.createObjectURL(new Blob([code], { type: 'text/javascript' })));
  }, code);
  await page.close();
  return printed;
}

const squeeze = (text) => text.replaceAll(' ', '');

async function checkScript(code, run) {
  const printed = await run(code);
  for (const [, promised] of code.matchAll(/console\.log\(.*\); \/\/ (.*)/g)) {
    assert.ok(
      printed.map(squeeze).includes(squeeze(promised)),
      `"${promised}" is not in:\n${printed.join('\n')}`,
    );
  }
}

function addExample(page, { language, tag, code, line }) {
  const title = `line ${line}`;
  if (language === 'sh') {
    for (const [, words] of code.replaceAll('\\\n', '').matchAll(/^npx lanewise ([^#\n]*)/gm)) {
      const args = [join(ROOT, 'dist/cli.js'), ...words.trim().split(/\s+/)];
      test(`${title}: ${args[1]}`, () => runProgram(process.execPath, args, { cwd: project }));
    }
  }
  if (language !== 'js') return;
  if (tag === 'browser') {
    browserTest(title, { skip: skipWithoutBrowser() }, () => checkScript(code, runInBrowser));
  } else if (tag || ONLY_PARSED.includes(page)) {
    test(`${title} parses`, () => transform(code));
  } else {
    const skip = code.includes('silero_vad') && skipWithoutShared;
    test(title, { skip }, () => checkScript(code, runInNode));
  }
}

for (const page of PAGES) {
  describe(page, () => {
    for (const block of codeBlocks(page)) addExample(page, block);

    test('its links lead to files', () => {
      const links = readFileSync(join(ROOT, page), 'utf8').matchAll(
        /\]\((?!https?:)([^)#]+)[^)]*\)/g,
      );
      const targets = Array.from(links, ([, target]) => target);
      assert.deepEqual(
        targets.filter((target) => !existsSync(join(ROOT, dirname(page), target))),
        [],
      );
    });
  });
}
