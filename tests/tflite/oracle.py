"""Records cases: a model, its feeds, and what LiteRT's interpreter makes of them."""

import base64
import copy

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from builder import Graph, Tensor, constant, describe_model, feed, serialize

REFERENCE = OpResolverType.BUILTIN_REF
OPTIMIZED = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
XNNPACK = OpResolverType.BUILTIN

random = np.random.default_rng(1)

# By name: a model's bytes, and what tests should expect of it.
models = {}

# ---- Making data ----


def floats(*shape, low=-2, high=2):
    return feed(random.uniform(low, high, shape))


def integers(*shape, low=-9, high=10, type="int32"):
    return feed(random.integers(low, high, shape), type)


def booleans(*shape):
    return feed(random.random(shape) < 0.5)


def weights(*shape, size=1):
    return constant(floats(*shape, low=-size, high=size))


def fitting(type, *arrays):
    """A tensor whose quantization covers all these values."""
    low, high = min(0, *(x.min() for x in arrays)), max(1e-3, *(x.max() for x in arrays))
    if type == "int16":
        return Tensor(type, scale=max(-low, high) / 32767)
    scale = (high - low) / 255
    return Tensor(type, scale=scale, zero_point=np.iinfo(type).min - round(low / scale))


def quantize(tensor, like):
    """`like` is a type, or a tensor to take the quantization of."""
    like = fitting(like, tensor.data) if isinstance(like, str) else like
    limits = np.iinfo(like.type)
    data = np.clip(np.round(tensor.data / like.scale) + like.zero_point, limits.min, limits.max)
    return tensor.but(
        type=like.type, data=data.astype(like.type), scale=like.scale, zero_point=like.zero_point
    )


def symmetric(tensor, axis=None, type="int8"):
    """Weights, with one scale or with one for each index of `axis`."""
    others = tuple(i for i in range(tensor.data.ndim) if i != axis)
    top = {"int4": 7, "int8": 127, "int16": 32767}[type]
    scale = np.abs(tensor.data).max(others, keepdims=True) / top
    return constant(np.round(tensor.data / scale), type, scale=scale.ravel(), axis=axis or 0)


def integer_bias(bias, scale, type="int32"):
    return bias and constant(np.round(bias.data / scale), type, scale=scale)


# ---- Asking LiteRT ----


def interpret(content, runs, kernels):
    interpreter = Interpreter(model_content=content, experimental_op_resolver_type=kernels)
    results, shapes = [], None
    for feeds in runs:
        ports = interpreter.get_input_details()
        if shapes != [x.shape for x in feeds]:
            shapes = [x.shape for x in feeds]
            for port, shape in zip(ports, shapes):
                interpreter.resize_tensor_input(port["index"], shape)
            interpreter.allocate_tensors()
        for port, data in zip(ports, feeds):
            interpreter.set_tensor(port["index"], data)
        interpreter.invoke()
        results.append([read_output(interpreter, x) for x in interpreter.get_output_details()])
    return results


def read_output(interpreter, port):
    if 0 in port["shape"]:
        return np.zeros(port["shape"], port["dtype"])
    return interpreter.get_tensor(port["index"])


def encode(array):
    array = np.asarray(array)
    if array.dtype.kind == "c":
        array = np.stack([array.real, array.imag], -1)
    return {
        "type": array.dtype.name,
        "dims": array.shape,
        "bytes": base64.b64encode(array.tobytes()).decode(),
    }


def add_model(name, content, **expectations):
    assert name not in models, name
    models[name] = (content, expectations)


def record(
    name,
    *graphs,
    more_runs=(),
    oracle_graphs=None,
    kernels=OPTIMIZED,
    finish=serialize,
    **expectations,
):
    """Adds a case, and returns the outputs of its first run.

    A quantized output may be off by `steps`; a float one by `tolerance` of its largest value.
    With `is_random`, only the distributions must agree.
    `oracle_graphs` spell the same computation for LiteRT, where it lacks the operator.
    """
    main = graphs[0]
    runs = [[x.data for x in main.inputs], *([x.data for x in feeds] for feeds in more_runs)]
    try:
        results = interpret(serialize(describe_model(oracle_graphs or graphs)), runs, kernels)
    except (RuntimeError, ValueError) as error:
        raise RuntimeError(f"LiteRT refuses {name}") from error
    for tensor, result in zip(main.outputs, results[0]):
        tensor.shape = result.shape
    add_model(
        name,
        finish(describe_model(graphs)),
        operators=sorted({operator[0] for graph in graphs for operator in graph.operators}),
        runs=[
            {"inputs": [encode(x) for x in feeds], "outputs": [encode(x) for x in outputs]}
            for feeds, outputs in zip(runs, results)
        ],
        **{"steps": 1, "tolerance": 2e-5, **expectations},
    )
    return results[0]


def alone(operator, inputs, outputs="float32", options=None, intermediates=()):
    graph = Graph()
    graph.apply(operator, inputs, copy.deepcopy(outputs), options, intermediates)
    return graph


def is_float(tensor):
    return tensor == "float32" or getattr(tensor, "type", None) == "float32"


def case(
    name, inputs, outputs="float32", options=None, quantized=(), output_range=None, **settings
):
    """One operator, named by the first word, and the same again for each `quantized` type.

    Quantized tensors fit their own values. `output_range` may be "shared" with the inputs, or a
    function from the type to the tensor that LiteRT insists on.
    """
    operator = name.split()[0]
    outputs = outputs if isinstance(outputs, list) else [outputs]
    results = record(name, alone(operator, inputs, outputs, options), **settings)
    for type in quantized:
        shared = output_range == "shared" and fitting(
            type, *(x.data for x in inputs if is_float(x))
        )
        fixed = shared or (output_range and output_range(type))
        new_inputs = [quantize(x, shared or type) if is_float(x) else x for x in inputs]
        new_outputs = [
            (fixed or fitting(type, result)).but() if is_float(x) else x
            for x, result in zip(outputs, results)
        ]
        record(f"{name} {type}", alone(operator, new_inputs, new_outputs, options), **settings)
    return results


EIGHT_BIT = ("int8", "uint8")
SIGNED = ("int8", "int16")
ALL = ("int8", "uint8", "int16")

NONE, RELU, RELU_N1_TO_1, RELU6, TANH = range(5)
SAME, VALID = range(2)
