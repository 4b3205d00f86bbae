"""Writes the small ONNX models that the tests of the command, lanewise/ort and the demo share."""

import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper, parser

folder = Path(sys.argv[1])


def parse(graph):
    return parser.parse_model('<ir_version: 10, opset_import: ["": 21, "acme": 1]>' + graph)


def save(name, model, **options):
    onnx.save(model, folder / f"{name}.onnx", **options)


# sum = a + b, product = a * b
ARITHMETIC = """g (float[batch, 3] a, float[batch, 3] b) => (float[batch, 3] sum, float[batch, 3] product) {
  sum = Add(a, b)
  product = Mul(a, b)
}"""
arithmetic = parse(ARITHMETIC)
onnx.helper.set_model_props(arithmetic, {"author": "Zoë"})
save("arithmetic", arithmetic)

for name in ["float", "double", "float16", "bool", "int8", "uint16", "int64"]:
    save(f"echo_{name}", parse(f"g ({name}[a, b, c] x) => ({name}[a, b, c] y) {{ y = Identity(x) }}"))
save("echo_picture", parse("g (uint8[1, h, w, 3] x) => (uint8[1, h, w, 3] y) { y = Identity(x) }"))

# The classes are red, green and blue, and each one's score is that channel's mean.
save("colour", parse("""g (float[1, 3, 8, 8] x) => (float[1, 3] y) {
  means = GlobalAveragePool(x)
  y = Flatten(means)
}"""))

save("unsupported", parse("""g (float[2] x) => (float[2] y) {
  a = acme.Frobnicate(x)
  y = acme.Twiddle(a)
}"""))

# y = x @ weights, where weights[i][j] = i - j is kept in weights.bin.
external = parse("g (float[rows, 64] x) => (float[rows, 32] y) { y = MatMul(x, weights) }")
weights = np.subtract.outer(np.arange(64), np.arange(32)).astype(np.float32)
external.graph.initializer.append(numpy_helper.from_array(weights, "weights"))
save("external", external, save_as_external_data=True, location="weights.bin")

# Names that mean something to a page, a terminal or a file system.
odd = parse("g (float[2] x) => (float[2] y, float[2] z) { y = Relu(x) z = Neg(x) }")
odd.graph.input[0].name = "<img src=x>\x1b[31m"
for node, output, name in zip(odd.graph.node, odd.graph.output, ["../up", "..:up"]):
    node.input[0] = odd.graph.input[0].name
    node.output[0] = output.name = name
save("odd_names", odd)
