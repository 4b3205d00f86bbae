import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { PNG } from 'pngjs';
import { readCase, SHARED, skipWithoutShared } from '../support/cases.js';
import { ROOT, runProgram } from '../support/environment.js';
import { buildOnnx, ints, node } from '../support/onnx-builder.js';
import { smallModels } from '../support/scratch.js';
import { serve } from '../support/server.js';
import { commandIn } from './command.js';

const folder = await smallModels();
const { lanewise, json, assertFails } = commandIn(folder);
writeFileSync(join(folder, 'pair.json'), '[-1, 2]');
writeFileSync(
  join(folder, 'orange.png'),
  PNG.sync.write({ width: 1, height: 1, data: Buffer.from([255, 102, 0, 255]) }),
);

test('--help lists the commands, and --version is that of the package', async () => {
  assert.match((await lanewise('--help')).stdout, /inspect.*run.*bench.*profile/s);
  const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json')));
  assert.equal((await lanewise('--version')).stdout, `${version}\n`);
});

test('run shows the start of an output without listing all of it', async () => {
  const bytes = buildOnnx({
    constants: { dims: ints(2 ** 24) },
    nodes: [node('ConstantOfShape', 'dims', 'y')],
    outputs: { y: 'float32' },
  });
  const path = join(folder, 'large-output.onnx');
  writeFileSync(path, bytes);
  const args = ['--max-old-space-size=32', 'dist/cli.js', 'run', path];
  assert.match(await runProgram(process.execPath, args), /\[16777216\]\n {2}(0 ){8}…/);
});

test('inspect shows ports, operators, memory and metadata', async () => {
  const report = await json('inspect', 'arithmetic.onnx', '--dim', 'batch=5');
  assert.deepEqual(report.inputs[1], { name: 'b', type: 'float32', dims: ['batch', 3] });
  assert.deepEqual(
    report.outputs.map(({ name }) => name),
    ['sum', 'product'],
  );
  assert.deepEqual([report.sizes, report.metadata], [{ batch: 5 }, { author: 'Zoë' }]);

  assert.deepEqual(report.operators, [
    { op: 'Add', count: 1 },
    { op: 'Mul', count: 1 },
  ]);

  const { stdout } = await lanewise('inspect', 'external.onnx');
  assert.match(stdout, /Inputs\n {2}x {2}float32 \[rows, 64\]/);
  assert.match(stdout, /Operators\n {2}1 {2}MatMul\n\nA trial run \(rows=1\)\n {2}0\.0041 MFLOP/);
  assert.match(stdout, /kB {2}weights/);
});

test('inspect describes an unsupported model, and lists all that is missing', async () => {
  const { code, stdout, stderr } = await lanewise('inspect', 'unsupported.onnx');
  assert.equal(code, 3);
  assert.match(stdout, /Inputs\n {2}x {2}float32 \[2\].*Outputs\n {2}y.*1 {2}Twiddle/s);
  assert.match(stderr, /Frobnicate.*Twiddle/s);
  const { missing, error } = JSON.parse(
    (await lanewise('inspect', 'unsupported.onnx', '--json')).stdout,
  );
  assert.deepEqual([missing, error.code], [['acme:Frobnicate', 'acme:Twiddle'], 'unsupported']);
});

test('run passes picture options on, and ranks classes', async () => {
  const args = [
    'run',
    'colour.onnx',
    'orange.png',
    '--order',
    'bgr',
    '--mean',
    '0,0.2,0.5',
    '--std',
    '0.5',
  ];
  assert.equal((await lanewise(...args, '--top', '2')).stdout, '  1.0000  2\n  0.4000  1\n');
  const [best] = (await json(...args, '--softmax')).top;
  assert.ok(Math.abs(best.score - Math.E / (1 + Math.exp(0.4) + Math.E)) < 1e-5);
});

test('a real classifier finds the cat', { skip: skipWithoutShared }, async () => {
  const [photo, labels] = ['cat.png', 'imagenet_labels.txt'].map((name) =>
    join(SHARED, 'media', name),
  );
  const { top } = await json(
    'run',
    readCase('models/mobilenet_v2_uint8.tflite').path,
    photo,
    '--labels',
    labels,
  );
  assert.equal(top.length, 5);
  assert.match(top[0].label, /cat/);
});

test('bench times the runs that were asked for', async () => {
  const report = await json('bench', 'external.onnx', '--runs', '7', '--threads', '1');
  assert.deepEqual([report.runs, report.runtime.threads], [7, 1]);
  assert.ok(report.minMs > 0 && report.minMs <= report.medianMs && report.medianMs <= report.p90Ms);
});

test('profile gives a table and a trace', async () => {
  const args = ['profile', 'external.onnx', '--dim', 'rows=10', '--runs', '3'];
  const { steps } = await json(...args, '--trace', 'trace.json');
  assert.deepEqual(
    steps.map(({ dims, flops }) => [dims, flops]),
    [[[10, 32], 2 * 10 * 64 * 32]],
  );
  const { traceEvents } = JSON.parse(readFileSync(join(folder, 'trace.json')));
  assert.deepEqual(
    traceEvents.map(({ name, ph, dur }) => [name, ph, dur]),
    [[steps[0].op, 'X', 1000 * steps[0].ms]],
  );
  assert.match((await lanewise(...args)).stdout, /100\.0%.*\[10, 32\].*By operator/s);
});

test('a download shows its progress apart from the result', async (t) => {
  const server = await serve({ '/models/': folder });
  t.after(server.close);
  const { stdout, stderr } = await lanewise(
    'inspect',
    `${server.url}/models/external.onnx`,
    '--json',
  );
  assert.equal(JSON.parse(stdout).inputs[0].name, 'x');
  assert.match(stderr, /Downloaded [\d.]+ kB of [\d.]+ kB/);
  await assertFails(
    ['inspect', `${server.url}/models/none.onnx`],
    1,
    /none\.onnx.*404|404.*none\.onnx/,
  );
});

test("a model's names stay text, and its outputs stay in their folder", async () => {
  const { stdout } = await lanewise('inspect', 'odd_names.onnx');
  assert.ok(stdout.includes('<img src=x>\\u001b[31m') && !stdout.includes('\x1b'));
  await json('run', 'odd_names.onnx', 'pair.json', '--output', 'kept');
  assert.deepEqual(readdirSync(join(folder, 'kept')).sort(), ['_._up-1.npy', '_._up.npy']);
});

test('each kind of mistake has its exit code', async () => {
  const mistakes = [
    [[], 2, /No command/],
    [['train', 'colour.onnx'], 2, /no command "train"/],
    [['run'], 2, /needs a model/],
    [['run', 'colour.onnx', '--fast'], 2, /Unknown option '--fast'/],
    [['run', 'colour.onnx', '--trace', 'x'], 2, /run does not take --trace/],
    [['bench', 'colour.onnx', '--runs', 'many'], 2, /--runs takes a whole number/],
    [['bench', 'external.onnx', '--dim', 'row=2'], 2, /"row".*rows/],
    [['run', 'colour.onnx', 'z=pair.json'], 2, /inputs are: x/],
    [['run', 'colour.onnx', '--signature', 'other'], 2, /no signature "other"/],
    [['run', 'odd_names.onnx', 'pair.json', '-o', 'one.npy'], 2, /must be a folder/],
    [['run', 'unsupported.onnx'], 3, /Frobnicate.*Twiddle/s],
    [['run', 'colour.onnx'], 4, /"x".*is missing/],
    [['run', 'absent.onnx'], 1, /absent\.onnx/],
    [['run', 'orange.png'], 1, /orange\.png/],
  ];
  for (const [args, code, message] of mistakes) await assertFails(args, code, message);
});

test('the library does not load the picture decoders', () => {
  assert.doesNotMatch(readFileSync(join(ROOT, 'dist/index.js'), 'utf8'), /pngjs|jpeg-js/);
});
