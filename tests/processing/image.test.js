import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { imageToTensor, Tensor } from '../../dist/index.js';
import { runPython } from '../support/environment.js';
import { scratchFolder } from '../support/scratch.js';

const input = (type, dims, quantization) => ({ name: 'image', type, dims, quantization });

function noise(width, height) {
  let state = 31 * width + height;
  const data = Uint8Array.from({ length: 4 * width * height }, () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state >>> 24;
  });
  return { data, width, height };
}

function flat(width, height, rgba) {
  const data = new Uint8ClampedArray(4 * width * height).map((_, index) => rgba[index % 4]);
  return { data, width, height };
}

function assertClose(got, expected, tolerance, context) {
  assert.equal(got.length, expected.length, context);
  const index = got.findIndex((value, i) => !(Math.abs(value - expected[i]) <= tolerance));
  assert.equal(index, -1, `${context}: element ${index} is ${got[index]}, not ${expected[index]}`);
}

test('resizes as Pillow does, up, down and cropped', async () => {
  const folder = scratchFolder();
  const sizes = [
    [640, 480, 224, 224],
    [1001, 37, 13, 50],
    [5, 3, 64, 31],
    [1, 1, 7, 2],
    [300, 200, 1, 1],
    [97, 131, 96, 130],
    [2, 999, 9, 9],
  ];
  const jobs = sizes.flatMap(([width, height, ...size], index) => {
    const source = join(folder, `${index}.rgba`);
    writeFileSync(source, noise(width, height).data);
    const scale = Math.min(width / size[0], height / size[1]);
    const [x, y] = [width - scale * size[0], height - scale * size[1]].map((rest) =>
      Math.max(0, rest / 2),
    );
    const boxes = { fill: [0, 0, width, height], cover: [x, y, width - x, height - y] };
    return Object.entries(boxes).map(([fit, box]) => ({
      source,
      target: `${source}.${fit}`,
      width,
      height,
      size,
      box,
      fit,
    }));
  });
  await runPython([join(import.meta.dirname, 'pillow.py'), JSON.stringify(jobs)]);

  for (const { width, height, size, fit, target } of jobs) {
    const port = input('float32', [1, 3, size[1], size[0]]);
    const { data } = imageToTensor(noise(width, height), port, {
      fit,
      layout: 'nchw',
      std: 1 / 255,
    });
    const expected = new Float32Array(new Uint8Array(readFileSync(target)).buffer);
    // A tenth of one grey level: the filter's weights have 14 bits.
    assertClose(data, expected, 0.1, `${width} x ${height} to ${size}, ${fit}`);
  }
});

test('every layout, order and channel count matches a plain loop at every edge width', () => {
  for (const width of [1, 2, 3, 4, 5, 6, 7, 8, 9, 17]) {
    const picture = noise(width, 2);
    for (const layout of ['nchw', 'nhwc']) {
      for (const order of ['rgb', 'bgr']) {
        for (const channels of [1, 3, 4]) {
          const mean = [0.485, 0.456, 0.406, 0].slice(0, channels);
          const std = [0.229, 0.224, 0.225, 1].slice(0, channels);
          const expected = [];
          for (let pixel = 0; pixel < 2 * width; pixel++) {
            const [r, g, b, a] = picture.data.subarray(4 * pixel);
            const colour = order === 'rgb' ? [r, g, b, a] : [b, g, r, a];
            const values = channels === 1 ? [0.299 * r + 0.587 * g + 0.114 * b] : colour;
            for (let c = 0; c < channels; c++) {
              const index = layout === 'nchw' ? c * 2 * width + pixel : pixel * channels + c;
              expected[index] = (values[c] / 255 - mean[c]) / std[c];
            }
          }
          const dims = layout === 'nchw' ? [1, channels, 2, width] : [1, 2, width, channels];
          const tensor = imageToTensor(picture, input('float32', dims), {
            layout,
            order,
            mean,
            std,
          });
          assert.deepEqual(tensor.dims, dims);
          assertClose(tensor.data, expected, 1e-5, `${dims} ${order}`);
        }
      }
    }
  }
});

test('each type gets its own scale', () => {
  const picture = noise(7, 5);
  const dims = [1, 5, 7, 3];
  const pixels = Array.from(picture.data).filter((_, index) => index % 4 < 3);
  const stored = (...port) => Array.from(imageToTensor(picture, input(...port)).data, Number);
  for (const type of ['uint8', 'int16', 'uint16', 'int32', 'uint32', 'int64', 'uint64']) {
    assert.deepEqual(stored(type, dims), pixels, type);
  }
  assert.deepEqual(stored('uint8', dims, { scale: 0.5, zeroPoint: 9 }), pixels);
  assert.deepEqual(
    stored('int8', dims, { scale: 0.5, zeroPoint: 9 }),
    pixels.map((value) => value - 128),
  );

  const precisions = { float32: 1e-7, float64: 1e-7, float16: 2 ** -11, bfloat16: 2 ** -8 };
  for (const [type, tolerance] of Object.entries(precisions)) {
    const tensor = imageToTensor(picture, input(type, dims));
    assert.ok(tensor instanceof Tensor && tensor.type === type);
    assertClose(
      tensor.toFloat32(),
      pixels.map((value) => value / 255),
      2 * tolerance,
      type,
    );
  }
});

test('with a mean or std, a quantized input gets the real values, rounded and clamped', () => {
  const picture = noise(7, 5);
  const pixels = Array.from(picture.data).filter((_, index) => index % 4 < 3);
  for (const [type, low, high, scale] of [
    ['int8', -128, 127, 0.007],
    ['uint8', 0, 255, 0.007],
    ['int16', -32768, 32767, 0.001],
  ]) {
    const port = input(type, [1, 5, 7, 3], { scale, zeroPoint: 20 });
    const { data } = imageToTensor(picture, port, { mean: 0.5, std: 0.5 });
    const expected = pixels.map((value) =>
      Math.min(high, Math.max(low, (value / 127.5 - 1) / scale + 20)),
    );
    assertClose(data, expected, 0.501, type);
  }
});

test('a flat colour stays exact, and stripes average out, however far they shrink', () => {
  const port = input('uint8', [1, 2, 5, 3]);
  const { data } = imageToTensor(flat(40001, 3, [255, 1, 77, 0]), port);
  assert.deepEqual([...data], Array(10).fill([255, 1, 77]).flat());

  const stripes = flat(500, 200, [0, 0, 0, 0]);
  for (let pixel = 0; pixel < 500 * 200; pixel += 2)
    stripes.data.fill(200, 4 * pixel, 4 * pixel + 4);
  assertClose(imageToTensor(stripes, port).data, Array(30).fill(100), 1, 'stripes');
});

test('contain centres the picture on black, which is normalized like any pixel', () => {
  const options = { fit: 'contain', mean: 0.5, std: 0.5 };
  const white = [255, 255, 255, 255];
  const wide = imageToTensor(flat(40, 20, white), input('float32', [4, 4]), options);
  assertClose(
    wide.data,
    [-1, 1, 1, -1].flatMap((value) => Array(4).fill(value)),
    1e-6,
    'wide',
  );
  const tall = imageToTensor(flat(1, 900, white), input('float32', [2, 5]), options);
  assertClose(tall.data, [-1, -1, 1, -1, -1, -1, -1, 1, -1, -1], 1e-6, 'tall');
});

test('toImage undoes each fit', () => {
  const convert = (fit) =>
    imageToTensor(noise(200, 100), input('float32', [1, 3, 50, 50]), { fit });
  assert.deepEqual(convert('fill').toImage(50, 10), { x: 200, y: 20 });
  assert.deepEqual(convert('cover').toImage(0, 50), { x: 50, y: 100 });
  assert.deepEqual(convert('contain').toImage(25, 12), { x: 100, y: 0 });
  assert.deepEqual(structuredClone(convert('fill')).dims, [1, 3, 50, 50]);
});

test('the layout and size come from the model, then the options, then the picture', () => {
  const cases = [
    [['batch', 3, 'height', 'width'], {}, [1, 3, 6, 8]],
    [['?', '?', '?', 3], { size: 5 }, [1, 5, 5, 3]],
    [['n', 'num_channels', 'h', 'w'], { size: { width: 9, height: 2 } }, [1, 3, 2, 9]],
    [['?', '?', '?', '?'], { layout: 'nhwc' }, [1, 6, 8, 3]],
    [['?', '?', 10, 12], {}, [1, 3, 10, 12]],
    [[1, 3, 48, '?'], {}, [1, 3, 48, 64]],
    [[1, 1, 28, 28], {}, [1, 1, 28, 28]],
    [[1, 28, 28], {}, [1, 28, 28]],
    [['batch', 28, 28], {}, [1, 28, 28]],
    [[1, 1, 3, 9, 9], {}, [1, 1, 3, 9, 9]],
    [[9, 7, 3], {}, [9, 7, 3]],
  ];
  for (const [dims, options, expected] of cases) {
    const tensor = imageToTensor(noise(8, 6), input('float32', dims), options);
    assert.deepEqual(tensor.dims, expected);
    assert.equal(
      tensor.data.length,
      expected.reduce((a, b) => a * b),
    );
  }
});

test('mistakes are refused by name, and the next call is right', () => {
  const [picture, port] = [noise(8, 6), input('float32', [1, 3, 6, 8])];
  const before = imageToTensor(picture, port).data;
  const mistakes = [
    [picture, port, { mean: [123.7, 116.3, 103.5] }, /scale of 0 to 1/],
    [picture, port, { mean: [0.5, 0.5] }, /each of 3 channels/],
    [picture, port, { std: 0 }, /std cannot be 0/],
    [picture, port, { std: Number.NaN }, /std is one number/],
    [picture, port, { fit: 'stretch' }, /fit is one of/],
    [picture, port, { size: 32 }, /cannot take a size of 32 x 32/],
    [picture, port, { size: [6, 8] }, /size is a whole number/],
    [picture, port, { layout: 'nhwc' }, /not one picture .* in nhwc/],
    [picture, input('float32', ['?', '?', '?', '?']), {}, /give the layout/],
    [picture, input('float32', [8, 3, 6, 8]), {}, /not one picture/],
    [picture, input('float32', [1, 1000]), {}, /not one picture/],
    [picture, input('uint8', [1, 3, 6, 8]), { mean: 0.5 }, /not quantized/],
    [picture, undefined, {}, /model\.inputs\[0\]/],
    [{ ...picture, data: new Uint8Array(8 * 6 * 3) }, port, {}, /cannot have 144 bytes/],
    [{ ...picture, data: new Float32Array(8 * 6 * 4) }, port, {}, /not Float32Array/],
    ['photo.jpg', port, {}, /a picture is/],
  ];
  for (const [image, target, options, message] of mistakes) {
    assert.throws(() => imageToTensor(image, target, options), { code: 'invalid-input', message });
  }
  const open = input('float32', [1, 3, '?', '?']);
  assert.throws(() => imageToTensor(picture, open, { size: 1e5 }), { code: 'out-of-memory' });
  assert.deepEqual(imageToTensor(picture, port).data, before);
});
