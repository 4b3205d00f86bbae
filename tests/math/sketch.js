// Writes ONNX graphs as expressions, and checks them with and without rewrites.
import { loadModel } from '../../dist/index.js';
import { buildOnnx, node, tensor } from '../support/onnx-builder.js';
import { assertClose, randomTensor, runOnce, runOracle } from '../support/onnx-oracle.js';

/** A value is its name. As an operand, a number or a tensor becomes a constant. */
export class Sketch {
  graph = { inputs: {}, constants: {}, nodes: [], outputs: {} };
  #count = 0;

  #declare(record, value) {
    const name = `v${this.#count++}`;
    record[name] = value;
    return name;
  }

  feed(value) {
    return this.#declare(this.graph.inputs, value);
  }

  /** A random float32 input. */
  input(dims, low = -3, high = 3) {
    return this.feed(randomTensor('float32', dims, low, high));
  }

  /** Returns the names of a node's `count` outputs. */
  applyMany(operator, operands, attributes, count) {
    const inputs = operands.map((operand) => {
      if (typeof operand === 'string') return operand;
      const value = typeof operand === 'number' ? tensor('float32', [], [operand]) : operand;
      return this.#declare(this.graph.constants, value);
    });
    const outputs = Array.from({ length: count }, () => `v${this.#count++}`);
    this.graph.nodes.push(node(operator, inputs, outputs, attributes));
    return outputs;
  }

  /** `ops.Add(x, 1)`, or `ops.Softmax(x, { axis: 1 })`. */
  ops = new Proxy(
    {},
    {
      get:
        (_, operator) =>
        (...operands) => {
          const last = operands.at(-1);
          const attributes = typeof last === 'object' && !last.data ? operands.pop() : {};
          return this.applyMany(operator, operands, attributes, 1)[0];
        },
    },
  );

  output(value, type = 'float32') {
    this.graph.outputs[value] = type;
  }
}

/**
 * Compares a sketch with onnxruntime-web: in both builds, and without rewrites. `tolerance` is
 * assertClose's, or a function from an expected output to that. Returns the steps' operators.
 */
export async function checkSketch({ graph }, tolerance = {}) {
  const bytes = buildOnnx(graph);
  const expected = await runOracle(bytes, graph.inputs);
  for (const options of [{}, { relaxedSimd: false }, { optimize: false }]) {
    const got = await runOnce(bytes, graph.inputs, options);
    for (const [name, wanted] of Object.entries(expected)) {
      const allowed = typeof tolerance === 'function' ? tolerance(wanted) : tolerance;
      assertClose(got[name], wanted, allowed, `${name} with ${JSON.stringify(options)}`);
    }
  }
  const model = await loadModel(bytes, { threads: 1 });
  const steps = await model.profile(graph.inputs);
  model.dispose();
  return steps.map((step) => step.op);
}

/** Checks the graph whose one output `draw(ops, sketch)` returns. */
export function check(draw, { type, ...tolerance } = {}) {
  const sketch = new Sketch();
  sketch.output(draw(sketch.ops, sketch), type);
  return checkSketch(sketch, tolerance);
}
