// Attention and the other fused operators of transformer exports, against onnxruntime-web.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { loadModel } from '../../dist/index.js';
import { buildOnnx, float, tensor } from '../support/onnx-builder.js';
import {
  assertMatchesOracle,
  constant,
  oneNode,
  randomTensor,
  runOnce,
} from '../support/onnx-oracle.js';

const floats = (...dims) => randomTensor('float32', dims);
const int32s = (dims, values) => tensor('int32', dims, values);
const threeOutputs = ['float32', 'float32', 'float32'];

function contrib(name, inputs, attributes, outputs = ['float32']) {
  return assertMatchesOracle(oneNode(`com.microsoft:${name}`, inputs, attributes, { outputs }));
}

describe('Attention', () => {
  const check = (inputs, attributes, outputs) =>
    assertMatchesOracle(oneNode('Attention', inputs, attributes, { opset: 24, outputs }));

  for (const [queries, keys] of [
    [1, 37],
    [19, 19],
    [70, 133],
  ]) {
    test(`${queries} queries on ${keys} keys, with grouped heads`, async () => {
      const inputs = [floats(2, 6, queries, 12), floats(2, 2, keys, 12), floats(2, 2, keys, 7)];
      await check(inputs, {});
      await check(inputs, { is_causal: 1 });
      await check([...inputs, floats(2, 1, queries, keys)], { softcap: float(2) });
      await check([...inputs, floats(1, 6, queries, keys)], { scale: 0.5 });
    });
  }

  test('a cache that the caller keeps, with counts of keys', async () => {
    const inputs = [floats(2, 2, 3, 8), floats(2, 2, 9, 8), floats(2, 2, 9, 8)];
    const rest = [undefined, undefined, undefined, tensor('int64', [2], [5, 8])];
    await check([...inputs, ...rest], {});
    await check([...inputs, ...rest], { is_causal: 1 });
  });
});

describe('MultiHeadAttention', () => {
  const [query, key, value] = [floats(2, 3, 16), floats(2, 5, 16), floats(2, 5, 24)];
  const check = (inputs, attributes, outputs) =>
    contrib('MultiHeadAttention', inputs, { num_heads: 4, ...attributes }, outputs);

  test('with biases', () =>
    check([query, key, value, constant(floats(56)), undefined, floats(1, 4, 3, 5)], {
      scale: 0.3,
    }));

  test('with keys and values already split', () =>
    check([query, floats(2, 4, 5, 4), floats(2, 4, 5, 4)]));

  for (const [name, mask] of Object.entries({
    lengths: int32s([2], [2, 5]),
    keys: int32s([2, 5], [1, 1, 0, 1, 0, 0, 1, 1, 1, 1]),
    'queries and keys': int32s([2, 3, 5], (i) => i % 3 !== 1),
  })) {
    test(`masked by ${name}`, () => check([query, key, value, undefined, mask]));
  }

  for (const past of [0, 4]) {
    test(`causal, after ${past} tokens`, () => {
      const cache = [floats(2, 4, past, 4), floats(2, 4, past, 4)];
      const inputs = [query, floats(2, 3, 16), floats(2, 3, 16), undefined, undefined, undefined];
      return check([...inputs, ...cache], { unidirectional: 1 }, threeOutputs);
    });
  }
});

describe('GroupQueryAttention', () => {
  const size = 16;

  function build(
    { lengths, tokens, cached, total = Math.max(...lengths), packed, extra = [] },
    attributes = {},
  ) {
    const batch = lengths.length;
    const projections = packed
      ? [floats(batch, tokens, 10 * size), undefined, undefined]
      : [6, 2, 2].map((heads) => floats(batch, tokens, heads * size));
    // Past a row's length, ONNX Runtime clears what we leave as it was.
    const cache = () =>
      tensor('float32', [batch, 2, cached, size], (i) => {
        const row = Math.floor(i / (2 * cached * size));
        return Math.floor(i / size) % cached < lengths[row] - tokens ? Math.sin(i * 1.7) : 0;
      });
    const tables = [0, 1].map(() =>
      attributes.do_rotary ? constant(floats(32, size / 2)) : undefined,
    );
    const last = int32s(
      [batch],
      lengths.map((length) => length - 1),
    );
    const inputs = [
      ...projections,
      cache(),
      cache(),
      last,
      int32s([], [total]),
      ...tables,
      ...extra,
    ];
    return oneNode(
      'com.microsoft:GroupQueryAttention',
      inputs,
      { num_heads: 6, kv_num_heads: 2, ...attributes },
      { outputs: threeOutputs },
    );
  }

  const situations = {
    'a prompt': { lengths: [5], tokens: 5, cached: 0 },
    'two prompts': { lengths: [5, 5], tokens: 5, cached: 0 },
    'the next token': { lengths: [8], tokens: 1, cached: 7 },
    'a further prompt': { lengths: [9], tokens: 3, cached: 6 },
    'rows of different lengths': { lengths: [4, 8], tokens: 1, cached: 7 },
    'a cache with room to spare': { lengths: [6], tokens: 1, cached: 12 },
    'packed projections': { lengths: [8], tokens: 1, cached: 7, packed: true },
  };
  for (const [name, situation] of Object.entries(situations)) {
    test(name, async () => {
      for (const attributes of [
        {},
        { do_rotary: 1, scale: 0.2 },
        { do_rotary: 1, rotary_interleaved: 1, local_window_size: 3 },
        { softcap: 1.5, smooth_softmax: 1 },
      ]) {
        await assertMatchesOracle(build(situation, attributes));
      }
    });
  }

  test('with position ids, a bias and sinks', () => {
    const extra = [tensor('int64', [1, 3], [20, 4, 9]), floats(1, 1, 3, 9), floats(6)];
    return assertMatchesOracle(
      build({ lengths: [9], tokens: 3, cached: 6, extra }, { do_rotary: 1 }),
    );
  });

  test('grouped heads run as one fused step, with no copy of the cache but its Concat', async () => {
    for (const name of ['a further prompt', 'the next token']) {
      const graph = build(situations[name]);
      const model = await loadModel(buildOnnx(graph), { threads: 1 });
      const steps = await model.profile(graph.inputs);
      model.dispose();
      const cacheShape = `1,2,${situations[name].lengths[0]},${size}`;
      assert.equal(steps.filter(({ op }) => op === 'Attention').length, 1);
      assert.deepEqual(
        steps.filter(({ op, dims }) => op !== 'Concat' && `${dims}` === cacheShape),
        [],
      );
    }
  });

  test('a length beyond the total fails the run', async () => {
    const graph = build({ lengths: [20], tokens: 1, cached: 7, total: 8 });
    await assert.rejects(runOnce(buildOnnx(graph), graph.inputs), /position 19 does not fit/);
  });
});

describe("ONNX Runtime's Attention", () => {
  const x = floats(2, 5, 12);
  const projection = [x, constant(floats(12, 36)), constant(floats(36))];

  test('plain', () => contrib('Attention', projection, { num_heads: 3 }));
  test('with lengths', () =>
    contrib('Attention', [...projection, int32s([2], [3, 5])], { num_heads: 3 }));
  test('with ends and starts', () =>
    contrib('Attention', [...projection, int32s([4], [4, 5, 1, 2])], { num_heads: 3 }));
  test('with wider values', () =>
    contrib('Attention', [x, constant(floats(12, 42)), constant(floats(42))], {
      num_heads: 3,
      qkv_hidden_sizes: [12, 12, 18],
    }));
  test('with a past', () => {
    const inputs = [...projection, int32s([2, 9], (i) => i !== 2), floats(2, 2, 3, 4, 4)];
    return contrib('Attention', inputs, { num_heads: 3, unidirectional: 1 }, [
      'float32',
      'float32',
    ]);
  });
  test('quantized', () => {
    const scalar = (type, value) => constant(tensor(type, [], [value]));
    const inputs = [
      randomTensor('uint8', [2, 5, 12], 0, 256),
      constant(randomTensor('int8', [12, 36], -60, 60)),
      constant(floats(36)),
      scalar('float32', 0.01),
      scalar('float32', 0.02),
      undefined,
      scalar('uint8', 120),
      scalar('int8', 0),
    ];
    return contrib('QAttention', inputs, { num_heads: 3 });
  });
});

describe('RotaryEmbedding', () => {
  for (const pairs of [1, 3, 4, 6, 17]) {
    test(`${pairs} pairs`, async () => {
      const tables = [constant(floats(10, pairs)), constant(floats(10, pairs))];
      const positions = randomTensor('int64', [2, 3], 0, 10);
      for (const interleaved of [0, 1]) {
        await contrib('RotaryEmbedding', [floats(2, 3, 4 * pairs), positions, ...tables], {
          interleaved,
        });
        await contrib(
          'RotaryEmbedding',
          [floats(2, 5, 3, 2 * pairs), tensor('int64', [1], [6]), ...tables],
          { interleaved },
        );
        await contrib('RotaryEmbedding', [floats(2, 3, 4 * pairs + 8), positions, ...tables], {
          interleaved,
          num_heads: 2,
          rotary_embedding_dim: 2 * pairs,
        });
      }
    });
  }

  test('a position past the tables fails the run', async () => {
    const inputs = [
      floats(1, 2, 8),
      tensor('int64', [1, 2], [0, 10]),
      floats(10, 4),
      floats(10, 4),
    ];
    const graph = oneNode('com.microsoft:RotaryEmbedding', inputs);
    await assert.rejects(runOnce(buildOnnx(graph), graph.inputs), /position 10 is outside/);
  });
});

describe('fused norms and activations', () => {
  const x = floats(2, 3, 10);
  const vector = () => constant(floats(10));
  const withSum = ['float32', '', '', 'float32'];

  test('SkipLayerNormalization', () =>
    contrib(
      'SkipLayerNormalization',
      [x, floats(2, 3, 10), vector(), vector(), vector()],
      { epsilon: 0.01 },
      withSum,
    ));
  test('SkipSimplifiedLayerNormalization', () =>
    contrib(
      'SkipSimplifiedLayerNormalization',
      [x, floats(2, 3, 10), vector(), vector()],
      { epsilon: 0.01 },
      withSum,
    ));
  test('SimplifiedLayerNormalization', () =>
    assertMatchesOracle(
      oneNode(
        'SimplifiedLayerNormalization',
        [x, vector()],
        { axis: -1, epsilon: 0.01, stash_type: 1 },
        { outputs: ['float32', 'float32'] },
      ),
    ));
  test('EmbedLayerNormalization', async () => {
    const ids = (limit) => randomTensor('int32', [2, 3], 0, limit);
    const tables = [20, 8, 2].map((rows) => constant(floats(rows, 10)));
    const inputs = [ids(20), ids(2), ...tables, vector(), vector()];
    const outputs = ['float32', 'int32', 'float32'];
    await contrib('EmbedLayerNormalization', inputs, {}, outputs);
    await contrib(
      'EmbedLayerNormalization',
      [...inputs, int32s([2, 3], [1, 1, 0, 1, 1, 1]), ids(8)],
      {},
      outputs,
    );
  });
  test('the GELU variants', async () => {
    await contrib('Gelu', [x]);
    await contrib('BiasGelu', [x, vector()]);
    await contrib('FastGelu', [x]);
    await contrib('FastGelu', [x, vector()]);
    await contrib('QuickGelu', [x]);
  });
  test('FusedMatMul', () =>
    contrib('FusedMatMul', [x, floats(2, 4, 10)], { transB: 1, alpha: 0.25 }));
});
