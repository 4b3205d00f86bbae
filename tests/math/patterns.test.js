// Spelled-out activations and norms become one step, and what only looks like them stays right.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { ints, tensor } from '../support/onnx-builder.js';
import { floats } from '../support/onnx-oracle.js';
import { check, checkSketch, Sketch } from './sketch.js';

/** Each pattern is a function of the operators and an input, and must take exactly `steps`. */
function expectSteps(dims, steps, patterns) {
  for (const [name, draw] of Object.entries(patterns)) {
    test(name, async () => {
      const got = await check((ops, sketch) => draw(ops, sketch.input(dims, -5, 5), sketch));
      if (steps) assert.deepEqual(got, steps);
    });
  }
}

const ROOT_TWO_OVER_PI = Math.sqrt(2 / Math.PI);

describe('activations', () => {
  expectSteps([3, 50], ['Elementwise'], {
    "PyTorch's GELU": ({ Mul, Add, Erf, Div }, x) =>
      Mul(Mul(x, Add(Erf(Div(x, Math.SQRT2)), 1)), 0.5),
    "TensorFlow's GELU": ({ Mul, Add, Erf }, x) =>
      Mul(Mul(0.5, x), Add(1, Erf(Mul(x, Math.SQRT1_2)))),
    'GELU with the half inside': ({ Mul, Add, Erf }, x) =>
      Mul(x, Add(0.5, Mul(0.5, Erf(Mul(x, Math.SQRT1_2))))),
    "GPT-2's GELU": ({ Mul, Add, Tanh, Pow }, x) =>
      Mul(Mul(x, 0.5), Add(Tanh(Mul(Add(x, Mul(Pow(x, 3), 0.044715)), ROOT_TWO_OVER_PI)), 1)),
    "BLOOM's GELU": ({ Mul, Add, Tanh }, x) =>
      Mul(
        Mul(x, 0.5),
        Add(1, Tanh(Mul(Mul(ROOT_TWO_OVER_PI, x), Add(1, Mul(Mul(0.044715, x), x))))),
      ),
    SiLU: ({ Mul, Sigmoid }, x) => Mul(Sigmoid(x), x),
    'quick GELU': ({ Mul, Sigmoid }, x) => Mul(x, Sigmoid(Mul(1.702, x))),
    'hard swish by a clip': ({ Mul, Div, Clip, Add }, x) => Div(Mul(x, Clip(Add(x, 3), 0, 6)), 6),
    'hard swish by a hard sigmoid': ({ Mul, HardSigmoid }, x) =>
      Mul(x, HardSigmoid(x, { alpha: 1 / 6 })),
    'hard sigmoid': ({ Mul, Min, Relu, Add }, x) => Mul(Min(Relu(Add(x, 3)), 6), 1 / 6),
    'clamps that do not overlap': ({ Max, Min }, x) => Min(Max(x, 2), -1),
    'leaky ReLU': ({ Max, Mul }, x) => Max(Mul(x, 0.2), x),
  });
});

describe('near misses of activations', () => {
  expectSteps([3, 50], ['FusedElementwise'], {
    'another constant': ({ Mul, Add, Erf }, x) => Mul(Mul(0.5, x), Add(1, Erf(Mul(x, 0.7)))),
    'a difference': ({ Mul, Sub, Erf }, x) => Mul(Mul(0.5, x), Sub(1, Erf(Mul(x, Math.SQRT1_2)))),
    'a gate on another value': ({ Mul, Sigmoid, Abs }, x) => Mul(x, Sigmoid(Abs(x))),
    'a gate with an offset': ({ Mul, Sigmoid, Add }, x) => Mul(x, Sigmoid(Add(x, 1))),
    'a division by the gate': ({ Div, Sigmoid }, x) => Div(x, Sigmoid(x)),
    'a slope for each column': ({ Mul, Sigmoid }, x) => Mul(x, Sigmoid(Mul(x, floats(50)))),
    "hard sigmoid's default slope": ({ Mul, HardSigmoid }, x) => Mul(x, HardSigmoid(x)),
    'a slope above one': ({ Max, Mul }, x) => Max(Mul(x, 2), x),
  });
  expectSteps([50], undefined, {
    'a constant of higher rank': ({ Mul, Sigmoid }, x) =>
      Mul(x, Sigmoid(Mul(x, tensor('float32', [1, 1], [2])))),
    'a bound of higher rank': ({ Max }, x) => Max(x, tensor('float32', [1, 1], [2])),
  });
});

const mean = ({ ReduceMean }, x, ...axes) => ReduceMean(x, ints(...axes));

function layerNorm(ops, x, meanAxis = -1, varianceAxis = -1) {
  const { Sub, Div, Sqrt, Add, Pow } = ops;
  const centered = Sub(x, mean(ops, x, meanAxis));
  return Div(centered, Sqrt(Add(mean(ops, Pow(centered, 2), varianceAxis), 1e-5)));
}

function instanceNorm(ops, x) {
  const { Sub, Mul, Reciprocal, Sqrt, Add } = ops;
  const center = mean(ops, x, 1, 2);
  const centered = Sub(x, center);
  const variance = mean(ops, Mul(centered, centered), 1, 2);
  const factor = Mul(Reciprocal(Sqrt(Add(variance, 1e-3))), floats(6));
  return Add(Mul(x, factor), Sub(floats(6), Mul(center, factor)));
}

/** A layer norm whose statistics are a flat list, reshaped only where they meet the data. */
function flatLayerNorm(ops, x, dims, { start = 0, shiftDims = dims } = {}) {
  const { Sub, Mul, Reciprocal, Sqrt, Add, Reshape, Pow } = ops;
  const average = (value) => Reshape(mean(ops, value, -1), ints(-1));
  const center = average(x);
  const variance = average(Pow(Sub(x, Reshape(center, ints(...dims))), 2));
  const factor = Reciprocal(Sqrt(Add(variance, 1e-5)));
  const shift = Reshape(Sub(start, Mul(factor, center)), ints(...shiftDims));
  return Add(Mul(x, Reshape(factor, ints(...dims))), shift);
}

function softmax({ Sub, ReduceMax, Exp, Div, ReduceSum }, x, maximumAxis, sumAxis) {
  const powers = Exp(Sub(x, ReduceMax(x, ints(maximumAxis))));
  return Div(powers, ReduceSum(powers, ints(sumAxis)));
}

describe('norms and softmaxes', () => {
  const dims = [2, 6, 6, 6];
  expectSteps(dims, ['Normalize'], {
    'layer norm': (ops, x) => ops.Add(ops.Mul(layerNorm(ops, x), floats(6)), floats(6)),
    'layer norm across channels': (ops, x) => ops.Mul(floats(6, 1, 1), layerNorm(ops, x, 1, 1)),
    'RMS norm': (ops, x) => {
      const { Mul, Div, Sqrt, Add, Pow } = ops;
      return Mul(floats(6), Mul(x, Div(1, Sqrt(Add(mean(ops, Pow(x, 2), -1), 1e-6)))));
    },
    "TensorFlow's instance norm": instanceNorm,
    "LiteRT Torch's layer norm": (ops, x) =>
      ops.Add(ops.Mul(flatLayerNorm(ops, x, [2, 6, 6, 1]), floats(6)), floats(6)),
    "Flax's layer norm": ({ Mul, ReduceSum, Sub, Max, Reshape, Reciprocal, Sqrt, Add }, x) => {
      const average = (value) => Mul(ReduceSum(value, ints(1), { keepdims: 0 }), 1 / 6);
      const keep = (value) => Reshape(value, ints(2, 1, 6, 6));
      const center = average(x);
      const variance = Max(0, Sub(average(Mul(x, x)), Mul(center, center)));
      return Mul(Sub(x, keep(center)), Mul(Reciprocal(Sqrt(Add(keep(variance), 1e-6))), floats(6)));
    },
  });
  expectSteps(dims, ['FusedNormalize'], {
    'instance norm, residual and ReLU': (ops, x) => ops.Relu(ops.Add(instanceNorm(ops, x), x)),
  });
  expectSteps(dims, ['Softmax'], {
    softmax: (ops, x) => softmax(ops, x, 2, 2),
    'log softmax': ({ Sub, ReduceMax, Exp, Log, ReduceSum }, x) => {
      const shifted = Sub(x, ReduceMax(x, ints(-1)));
      return Sub(shifted, Log(ReduceSum(Exp(shifted), ints(-1))));
    },
  });
});

describe('near misses of norms and softmaxes', () => {
  expectSteps([6, 6, 6], undefined, {
    'moments over different axes': (ops, x) => layerNorm(ops, x, 1, 2),
    'a scale that widens the result': (ops, x) => ops.Mul(layerNorm(ops, x), floats(2, 1, 1, 6)),
    'a scale along the rows': (ops, x) => ops.Mul(layerNorm(ops, x), floats(6, 1)),
    'a scale after the bias': (ops, x) => ops.Mul(ops.Add(layerNorm(ops, x), floats(6)), floats(6)),
    'a statistic that lost its axis': ({ Div, Sqrt, ReduceMean, Mul }, x) =>
      Div(x, Sqrt(ReduceMean(Mul(x, x), ints(-1), { keepdims: 0 }))),
    'an unbiased variance': ({ Div, Sqrt, ReduceSum, Mul }, x) =>
      Div(x, Sqrt(Div(ReduceSum(Mul(x, x), ints(-1)), 5))),
    'an uncentered numerator': (ops, x) =>
      ops.Div(x, ops.Sqrt(mean(ops, ops.Pow(ops.Sub(x, mean(ops, x, 2)), 2), 2))),
    'a shift that starts from one': (ops, x) => flatLayerNorm(ops, x, [6, 6, 1], { start: 1 }),
    'a shift along other axes': (ops, x) =>
      flatLayerNorm(ops, x, [6, 6, 1], { shiftDims: [6, 1, 6] }),
    'a sum over another axis': (ops, x) => softmax(ops, x, 1, 2),
  });
});

test('every value inside a pattern can also be an output', async () => {
  const draw = (sketch) => {
    const { Mul, Sigmoid, Relu, Add } = sketch.ops;
    const x = Add(Mul(layerNorm(sketch.ops, sketch.input([4, 6])), floats(6)), floats(6));
    sketch.output(softmax(sketch.ops, Relu(Add(Mul(x, Sigmoid(x)), 0.1)), 1, 1));
  };
  for (let shown = 0, count = 1; shown < count; shown++) {
    const sketch = new Sketch();
    draw(sketch);
    count = sketch.graph.nodes.length;
    sketch.output(sketch.graph.nodes[shown].outputs[0]);
    await checkSketch(sketch);
  }
});

test('a long chain is cut into a few steps', async () => {
  const steps = await check(({ Sin, Mul, Where, Less }, sketch) => {
    let x = sketch.input([40, 70]);
    for (let i = 0; i < 10; i++) x = Where(Less(x, floats(70)), Sin(x), Mul(x, floats(40, 1)));
    return x;
  });
  assert.ok(steps.length <= 10, `${steps}`);
});

test('an infinite factor is not distributed over a bias', async () => {
  await check(({ Add, MatMul, Mul }, sketch) =>
    Mul(Add(MatMul(sketch.input([8, 4]), floats(4, 4)), floats(4)), Infinity),
  );
});
