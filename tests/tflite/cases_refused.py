"""Models that must be refused, each with its error code and a pattern for the message."""

import numpy as np
from builder import Graph, Tensor, constant, describe_model, feed, make, options, serialize
from oracle import add_model, alone, floats, integers, quantize, weights


def refuse(name, code, pattern, *graphs, spoil=lambda model: None):
    model = describe_model(graphs)
    spoil(model)
    add_model(name, serialize(model), refusal={"code": code, "pattern": pattern})


def invalid(name, pattern, *graphs, **more):
    refuse(name, "invalid-model", pattern, *graphs, **more)


x = floats(2, 3)
graph = Graph()
for name in "HASHTABLE_LOOKUP", "FlexErf", "RELU", "FlexErf", "SKIP_GRAM":
    graph.apply(name, [x])
refuse(
    "missing operators", "unsupported", "operators: HASHTABLE_LOOKUP, FlexErf, SKIP_GRAM$", graph
)
refuse(
    "an operator from the future",
    "unsupported",
    "builtin 999",
    alone("RELU", [x]),
    spoil=lambda model: setattr(model.operatorCodes[0], "builtinCode", 999),
)
state = Tensor("int4", (90,), is_variable=True, scale=1)
refuse("4-bit state", "unsupported", "variable.*4 bits", alone("DEQUANTIZE", [state]))
refuse("2-bit results", "unsupported", "2-bit.*weights", alone("CAST", [x], "int2"))
refuse("strings", "unsupported", "string tensors", alone("CAST", [x], "string"))
refuse(
    "the sign bit activation",
    "unsupported",
    "activation 5.*ADD",
    alone("ADD", [x, x], options=options("Add", fused_activation_function=5)),
)
refuse(
    "shuffled weights",
    "unsupported",
    "shuffled",
    alone(
        "FULLY_CONNECTED", [x, weights(4, 3)], options=options("FullyConnected", weights_format=1)
    ),
)
refuse("complex arithmetic", "unsupported", "complex.*EXP", alone("EXP", [feed([1j])], "complex64"))

invalid(
    "another schema",
    "version is 2",
    alone("RELU", [x]),
    spoil=lambda model: setattr(model, "version", 2),
)
invalid("no subgraph", "no subgraph 0")
invalid(
    "a tensor that is not there",
    "no tensor 7",
    alone("RELU", [x]),
    spoil=lambda model: setattr(model.subgraphs[0].operators[0], "inputs", [7]),
)
invalid("a missing input", "input 1 is missing", alone("ADD", [x]))
invalid("an extra output", "too many outputs", alone("RELU", [x], ["float32"] * 2))
invalid("short weights", "only 12 bytes", alone("ADD", [x, weights(3).but(shape=(2, 3))]))
invalid(
    "a negative dimension", "-2 is not a valid dimension", alone("RELU", [x.but(shape=(-2, 3))])
)
invalid(
    "too few scales",
    "has 2 scales",
    alone("DEQUANTIZE", [integers(3, type="int8").but(scale=[1, 2])]),
)
invalid(
    "a zero point out of range",
    "zero point 200",
    alone("DEQUANTIZE", [integers(3, type="int8").but(scale=1, zero_point=200)]),
)
invalid(
    "a reshape that rescales",
    "quantized differently",
    alone("RESHAPE", [quantize(x, "int8"), [6]], Tensor("int8", scale=7)),
)
invalid(
    "a reshape that converts",
    "float32, but the output is int32",
    alone("RESHAPE", [x, [6]], "int32"),
)
invalid("a reshape that loses elements", "RESHAPE", alone("RESHAPE", [x, [5]]))
invalid("a sum of different shapes", "ADD_N", alone("ADD_N", [x, floats(3)]))
invalid("a sum of different types", "int32.*ADD_N", alone("ADD_N", [x, integers(2, 3)]))
invalid(
    "a split with too few outputs",
    "2 outputs for 3 parts",
    alone("SPLIT", [1, x], ["float32"] * 2, options("Split", num_splits=3)),
)
invalid(
    "split sizes that do not add up",
    "SPLIT_V",
    alone("SPLIT_V", [x, [1, 1], 1], ["float32"] * 2, options("SplitV", num_splits=2)),
)
invalid("a slice past the end", "outside axis 1", alone("SLICE", [x, [0, 2], [1, 2]]))
invalid(
    "a stride of zero",
    "strides.*CONV_2D",
    alone(
        "CONV_2D", [floats(1, 2, 2, 1), weights(1, 1, 1, 1), weights(1)], options=options("Conv2D")
    ),
)

graph, a, b = Graph(), Tensor("float32", (2, 3)), Tensor("float32", (2, 3))
graph.apply("ADD", [x, b], a)
graph.apply("RELU", [a], b)
invalid("a cycle", "read before it is written", graph)


def calls(*indices):
    graph = Graph(x)
    y = x
    for index in indices:
        y = graph.apply(
            "STABLEHLO_COMPOSITE",
            [y],
            options=options("StableHLOComposite", decomposition_subgraph_index=index),
        )
    return graph.returning(y)


invalid("recursion", "calls itself", calls(1), calls(0))
invalid("deep nesting", "nested", *(calls(i + 1) for i in range(40)), calls())
invalid("calls that multiply", "expands", *(calls(i + 1, i + 1, i + 1) for i in range(25)), calls())
levels = [make("DimensionMetadata", dense_size=20000)] * 2
huge = constant(
    np.zeros(1), sparsity=make("SparsityParameters", traversal_order=[0, 1], dim_metadata=levels)
)
invalid("a huge sparse tensor", "expands", alone("DENSIFY", [huge.but(shape=(20000, 20000))]))
blocks = make(
    "SparsityParameters", traversal_order=[0, 1], block_map=[0], dim_metadata=levels
)
empty = huge.but(shape=(0,), sparsity=blocks)
invalid("an empty sparse tensor in blocks", "do not divide", alone("DENSIFY", [empty]))
output_as_input = make("SignatureDef", inputs=[make("TensorMap", name="y", tensor_index=1)])
invalid(
    "a signature whose input is not the subgraph's",
    "no input or output",
    alone("RELU", [x]),
    spoil=lambda model: setattr(model, "signatureDefs", [output_as_input]),
)
