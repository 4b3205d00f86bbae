"""One-operator models for the sweep: small and large, with odd axes and broadcasts."""

import zlib
from functools import partial

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from case_folder import write_case

RECIPES = {}


class Constant:
    """Marks an operand as an initializer. Any other array is fed on each run."""

    def __init__(self, array):
        self.array = np.asarray(array)


def generator(dims):
    return np.random.default_rng(zlib.crc32(repr(dims).encode()))


def floats(*dims):
    return generator(dims).standard_normal(dims, np.float32)


def positive(*dims):
    return np.abs(floats(*dims)) + np.float32(0.1)


def integers(dtype, limit, *dims):
    return generator(dims).integers(0, limit, dims).astype(dtype)


def weights(*dims):
    return Constant(floats(*dims) * np.float32(0.1))


def ints(*values):
    return Constant(np.array(values, np.int64))


def scalar(value, dtype=np.float32):
    return Constant(np.array(value, dtype))


def write(name, operator, operands, output_count, kind, attributes, cases, scratch):
    names = ["" if operand is None else f"x{i}" for i, operand in enumerate(operands)]
    feeds = {n: x for n, x in zip(names, operands) if isinstance(x, np.ndarray)}
    constants = {n: x.array for n, x in zip(names, operands) if isinstance(x, Constant)}
    outputs = [f"y{i}" for i in range(output_count)]
    graph = helper.make_graph(
        [helper.make_node(operator, names, outputs, **attributes)],
        name,
        [
            helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for n, x in feeds.items()
        ],
        [helper.make_empty_tensor_value_info(output) for output in outputs],
        [numpy_helper.from_array(x, n) for n, x in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    path = scratch / "model.onnx"
    onnx.save(onnx.shape_inference.infer_shapes(model), path)
    write_case(cases / f"{name}.onnx", path, feeds, kind=kind, source="generated", licence="MIT")


def add(operator, label, *operands, outputs=1, kind="float", **attributes):
    name = f"{operator}_{label}"
    RECIPES[name] = partial(write, name, operator, operands, outputs, kind, attributes)


IMAGE, TOKENS, SMALL = (1, 48, 75, 73), (4, 127, 385), (3, 5, 7)


def add_elementwise():
    add("Relu", "one", floats(1))
    unary = """Abs Neg Relu LeakyRelu Elu Selu Celu Sigmoid HardSigmoid HardSwish Tanh Erf Gelu Mish
        Softplus Softsign Exp Sin Cos Tan Atan Sinh Asinh Floor Ceil Round Sign IsNaN"""
    for operator in unary.split():
        add(operator, "large", floats(*TOKENS))
    for operator in ("Log", "Sqrt", "Reciprocal"):
        add(operator, "large", positive(*TOKENS))
    add("Sigmoid", "small", floats(*SMALL))
    add("Clip", "large", floats(*TOKENS), scalar(0), scalar(1))
    add("Pow", "square", floats(*TOKENS), scalar(2))
    add("Pow", "general", positive(*TOKENS), floats(*TOKENS))
    add("PRelu", "channels", floats(*IMAGE), weights(48, 1, 1))
    add("Mod", "int32", integers(np.int32, 9999, *TOKENS), scalar(7, np.int32))
    for operator in ("Add", "Sub", "Mul", "Div", "Max", "Min", "Less", "Equal"):
        add(operator, "large", floats(*TOKENS), positive(*TOKENS))
    broadcasts = {
        "small": (SMALL, SMALL),
        "scalar": (TOKENS, (1,)),
        "row": (TOKENS, (385,)),
        "column": (TOKENS, (4, 127, 1)),
        "channels": (IMAGE, (48, 1, 1)),
        "outer": ((501, 1), (1, 403)),
        "short_rows": ((60000, 3), (3,)),
        "short_columns": ((60000, 3), (60000, 1)),
    }
    for label, (left, right) in broadcasts.items():
        add("Mul", f"broadcast_{label}", floats(*left), positive(*right))
    for dtype in (np.int32, np.int64):
        add("Add", dtype.__name__, integers(dtype, 999, *TOKENS), integers(dtype, 99, 385))
        for operator in ("Div", "Less"):
            add(operator, dtype.__name__, integers(dtype, 999, *TOKENS), scalar(7, dtype))
        add("ReduceSum", dtype.__name__, integers(dtype, 999, *TOKENS), ints(2))
    add("Sum", "four", *[floats(*TOKENS)] * 4)
    add("And", "large", floats(*TOKENS) > 0, positive(*TOKENS) > 1)
    add("Not", "large", floats(*TOKENS) > 0)
    add("Where", "large", floats(*TOKENS) > 0, floats(*TOKENS), positive(*TOKENS))
    add("Where", "mask", floats(127, 385) > 0, floats(*TOKENS), scalar(-100))
    for target in ("INT32", "INT64", "UINT8", "BOOL", "DOUBLE"):
        add("Cast", f"to_{target.lower()}", positive(*TOKENS), to=getattr(TensorProto, target))
    for dtype in (np.uint8, np.int64):
        add("Cast", f"from_{dtype.__name__}", integers(dtype, 255, *TOKENS), to=TensorProto.FLOAT)


def add_reductions():
    for operator in ("ReduceSum", "ReduceMean", "ReduceMax", "ReduceL2", "ReduceLogSumExp"):
        for label, axes in {"last": [2], "middle": [1], "outer": [0, 2], "all": [0, 1, 2]}.items():
            add(operator, label, floats(*TOKENS), ints(*axes))
    add("ReduceSum", "short_rows", floats(60000, 3), ints(1))
    for label, axis in {"last": 2, "middle": 1}.items():
        for operator in ("Softmax", "LogSoftmax", "ArgMax"):
            add(operator, label, floats(*TOKENS), axis=axis)
        add("CumSum", label, floats(*TOKENS), scalar(axis, np.int64))
        add("TopK", label, floats(*TOKENS), ints(5), outputs=2, axis=axis)
    add("Softmax", "small", floats(*SMALL))
    add("Softmax", "short_rows", floats(60000, 2))
    add("TopK", "vocabulary", floats(1, 50257), ints(50), outputs=2)
    add("LayerNormalization", "rows", floats(*TOKENS), weights(385), weights(385))
    add("InstanceNormalization", "image", floats(*IMAGE), weights(48), weights(48))
    add("GroupNormalization", "image", floats(*IMAGE), weights(48), weights(48), num_groups=8)
    add("BatchNormalization", "image", floats(*IMAGE), *[weights(48)] * 3, Constant(positive(48)))
    add("LpNormalization", "rows", floats(*TOKENS))
    add("LRN", "image", floats(*IMAGE), size=5)


def add_movement():
    add("Transpose", "matrix", floats(509, 387))
    add("Transpose", "small", floats(*SMALL))
    add("Transpose", "to_channels_last", floats(*IMAGE), perm=[0, 2, 3, 1])
    add("Transpose", "rgb", floats(1, 255, 257, 3), perm=[0, 3, 1, 2])
    add("Transpose", "heads", floats(4, 127, 12, 32), perm=[0, 2, 1, 3])
    add("Transpose", "bytes", integers(np.uint8, 255, 509, 387))
    add("Concat", "outer", floats(*TOKENS), positive(*TOKENS), axis=0)
    add("Concat", "inner", floats(*TOKENS), positive(*TOKENS), axis=2)
    add("Concat", "short_rows", floats(60000, 1), floats(60000, 2), axis=1)
    add("Split", "inner", floats(*TOKENS), outputs=5, axis=2, num_outputs=5)
    add("Slice", "inner", floats(*TOKENS), ints(3), ints(300), ints(2))
    add("Slice", "strided", floats(*IMAGE), ints(0, 1), ints(99, 99), ints(2, 3), ints(2, 2))
    add("Slice", "reversed", floats(*TOKENS), ints(-1), ints(-999), ints(2), ints(-1))
    for mode in ("constant", "reflect", "edge"):
        add("Pad", mode, floats(*IMAGE), ints(0, 0, 2, 2, 0, 0, 2, 2), mode=mode)
    add("Expand", "columns", floats(509, 1), ints(509, 387))
    add("Tile", "both", floats(127, 35), ints(4, 11))
    add("DepthToSpace", "image", floats(*IMAGE), blocksize=2)
    add("SpaceToDepth", "image", floats(1, 12, 150, 146), blocksize=2)
    add("Trilu", "matrix", floats(509, 387))
    add("Gather", "embedding", weights(5000, 384), integers(np.int64, 5000, 4, 127))
    add("Gather", "inner", floats(*TOKENS), integers(np.int64, 385, 300), axis=2)
    add("GatherElements", "inner", floats(*TOKENS), integers(np.int64, 385, 4, 127, 99), axis=2)
    add("GatherND", "points", floats(509, 387), integers(np.int64, 387, 30000, 2))
    add("ScatterND", "rows", floats(509, 387), np.arange(0, 509, 2)[:, None], floats(255, 387))
    add("NonZero", "matrix", floats(509, 387) > 0, kind="dynamic")
    add("OneHot", "rows", integers(np.int64, 385, 509), ints(385), Constant(np.float32([0, 1])))


def add_spatial():
    image = floats(*IMAGE)
    for operator in ("MaxPool", "AveragePool"):
        add(operator, "2x2", image, kernel_shape=[2, 2], strides=[2, 2])
        add(operator, "3x3", image, kernel_shape=[3, 3], pads=[1] * 4)
        add(f"Global{operator}", "image", image)
    for mode in ("nearest", "linear", "cubic"):
        for label, scale in {"up": 2, "down": 0.7}.items():
            scales = Constant(np.float32([1, 1, scale, scale]))
            add("Resize", f"{mode}_{label}", image, None, scales, mode=mode)
    add("GridSample", "linear", image, np.tanh(floats(1, 60, 60, 2)))


def add_linear():
    image = floats(*IMAGE)
    add("Conv", "1x1", image, weights(96, 48, 1, 1))
    add("Conv", "3x3", image, weights(48, 48, 3, 3), pads=[1] * 4)
    add("Conv", "3x3_stride", image, weights(64, 48, 3, 3), pads=[1] * 4, strides=[2, 2])
    add("Conv", "3x3_dilated", image, weights(48, 48, 3, 3), pads=[2] * 4, dilations=[2, 2])
    add("Conv", "3x3_one_output", image, weights(1, 48, 3, 3), pads=[1] * 4)
    add("Conv", "grouped", image, weights(48, 8, 3, 3), pads=[1] * 4, group=6)
    add("Conv", "stem", floats(1, 3, 224, 224), weights(32, 3, 3, 3), pads=[1] * 4, strides=[2, 2])
    add("Conv", "1d", floats(1, 64, 2001), weights(64, 64, 7), pads=[3, 3])
    add("Conv", "3d", floats(1, 8, 15, 27, 27), weights(16, 8, 3, 3, 3), pads=[1] * 6)
    for size in (3, 5, 7):
        pads = [size // 2] * 4
        add("Conv", f"depthwise_{size}", image, weights(48, 1, size, size), pads=pads, group=48)
    add("ConvTranspose", "2x2", image, weights(48, 24, 2, 2), strides=[2, 2])
    add("ConvTranspose", "4x4", image, weights(48, 16, 4, 4), strides=[2, 2], pads=[1] * 4)
    add("MatMul", "weights", floats(127, 385), weights(385, 769))
    add("MatMul", "vector", floats(1, 768), weights(768, 3072))
    add("MatMul", "one_column", floats(2001, 385), weights(385, 1))
    add("MatMul", "batched", floats(12, 127, 32), floats(12, 32, 127))
    add("MatMul", "many_small", floats(4001, 4, 4), positive(4001, 4, 4))
    add("Gemm", "transposed", floats(385, 127), floats(255, 385), transA=1, transB=1)
    add("Einsum", "heads", floats(127, 12, 32), floats(99, 12, 32), equation="qhd,khd->hqk")
    for operator, gates in {"LSTM": 4, "GRU": 3}.items():
        cell = weights(1, gates * 128, 80), weights(1, gates * 128, 128)
        add(operator, "sequence", floats(100, 1, 80), *cell, hidden_size=128)


def add_quantized():
    quantized = partial(add, kind="quantized")
    unsigned = scalar(0.05), scalar(128, np.uint8)
    signed = scalar(0.001), scalar(0, np.int8)
    quantized("QuantizeLinear", "large", floats(*TOKENS), *unsigned)
    quantized("DequantizeLinear", "large", integers(np.uint8, 255, *TOKENS), *unsigned)
    quantized("DynamicQuantizeLinear", "large", floats(*TOKENS), outputs=3)
    matrix = Constant(integers(np.int8, 127, 385, 769) - 63)
    quantized("MatMulInteger", "weights", integers(np.uint8, 255, 127, 385), matrix, unsigned[1])
    for label, dims, group in (("3x3", (48, 48, 3, 3), 1), ("depthwise", (48, 1, 3, 3), 48)):
        operands = integers(np.uint8, 255, *IMAGE), *unsigned
        filters = Constant(integers(np.int8, 127, *dims) - 63), *signed
        quantized("QLinearConv", label, *operands, *filters, *unsigned, pads=[1] * 4, group=group)


add_elementwise()
add_reductions()
add_movement()
add_spatial()
add_linear()
add_quantized()
