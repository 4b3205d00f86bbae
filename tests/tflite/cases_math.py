"""Elementwise operators and reductions."""

import numpy as np
from builder import Graph, Tensor, constant, feed, options, schema
from oracle import (
    ALL,
    EIGHT_BIT,
    REFERENCE,
    RELU,
    RELU6,
    RELU_N1_TO_1,
    SIGNED,
    alone,
    booleans,
    case,
    fitting,
    floats,
    integers,
    quantize,
    record,
    symmetric,
    weights,
)


def unit_range(type):
    return Tensor(type, scale=1 / 256, zero_point=np.iinfo(type).min)


def signed_unit_range(type):
    return Tensor(type, scale=1 / 128, zero_point=np.iinfo(type).min + 128)


def against_float(name, inputs, output):
    """LiteRT is given the operator between DEQUANTIZE and QUANTIZE."""
    operator, spelled = name.split()[0], Graph()
    real = spelled.apply(operator, [spelled.apply("DEQUANTIZE", [x]) for x in inputs])
    spelled.apply("QUANTIZE", [real], output)
    record(name, alone(operator, inputs, output), oracle_graphs=[spelled])


# ---- One input ----

for name in "FLOOR CEIL NEG SIN COS SQUARE SIGN".split():
    case(name, [floats(3, 7)])
case("ROUND", [feed([-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 2.6])])
for name in "RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1 HARD_SWISH".split():
    case(name, [floats(5, 9, low=-7, high=8)], quantized=EIGHT_BIT, kernels=REFERENCE)
for name in "LOG SQRT RSQRT".split():
    case(name, [floats(3, 7, low=0.5, high=4)], quantized=["int8"])
for name in "EXP ELU".split():
    case(name, [floats(3, 7)], quantized=["int8"])
case("ABS", [floats(3, 7)], quantized=SIGNED)
case("LOGISTIC", [floats(5, 9, low=-9, high=9)], quantized=EIGHT_BIT, output_range=unit_range)
case("TANH", [floats(5, 9)], quantized=EIGHT_BIT, output_range=signed_unit_range)
case("LEAKY_RELU", [floats(5, 9)], options=options("LeakyRelu", alpha=0.3), quantized=ALL)
for approximate in False, True:
    case(
        f"GELU {approximate=}",
        [floats(5, 9)],
        options=options("Gelu", approximate=approximate),
        quantized=EIGHT_BIT,
    )
for name in "NEG ABS SIGN".split():
    case(f"{name} of integers", [integers(11)], "int32")
case("LOGICAL_NOT", [booleans(19)], "bool")
for bits in 4, 8:
    settings = options("FakeQuant", min=-1.1, max=1.5, num_bits=bits)
    case(f"FAKE_QUANT {bits} bits", [floats(40)], options=settings)
buckets = options("Bucketize", boundaries=[-1.0, 0.0, 0.5, 3.0])
case("BUCKETIZE", [feed([[-5, -1, 0], [0.25, 3, 9]])], "int32", buckets)
case("BUCKETIZE integers", [integers(9, low=-2, high=5)], "int32", buckets)

# LiteRT's int16 kernels for these are several steps from its own float results.
for name in "LOGISTIC", "TANH":
    x = quantize(floats(5, 9), Tensor("int16", scale=2**-12))
    against_float(f"{name} int16", [x], Tensor("int16", scale=2**-15))

# ---- Two inputs and more ----

for name, activation in ("Add", RELU), ("Sub", RELU_N1_TO_1), ("Mul", RELU6):
    operator = name.upper()
    fused = options(name, fused_activation_function=activation)
    plain = options(name) if name == "Mul" else options(name, pot_scale_int16=False)
    case(operator, [floats(2, 3, 9), floats(2, 3, 9)], options=plain, quantized=ALL)
    case(
        f"{operator} broadcast",
        [floats(2, 1, 9), weights(3, 1)],
        options=fused,
        quantized=EIGHT_BIT,
    )
    case(f"{operator} int32 fused", [integers(2, 9), integers(9)], "int32", fused)
    case(
        f"{operator} int64", [integers(7, type="int64"), integers(1, type="int64")], "int64", plain
    )
case("DIV", [floats(2, 9), floats(9, low=0.5)], options=options("Div"), quantized=["uint8"])
for name in "DIV FLOOR_DIV FLOOR_MOD".split():
    case(f"{name} int32", [feed([7, -7, 7, -7, 0]), feed([2, 2, -2, -2, 5])], "int32")
for name in "FLOOR_DIV FLOOR_MOD ATAN2".split():
    case(name, [floats(3, 5, low=-9, high=9), floats(3, 5)])
case("POW", [floats(3, 5, low=0.1), floats(5)])
case("POW int32", [integers(5), integers(5, low=0, high=4)], "int32")
for name in "MAXIMUM", "MINIMUM":
    case(name, [floats(3, 5), floats(5)], quantized=ALL, output_range="shared")
case("SQUARED_DIFFERENCE", [floats(3, 5), floats(5)], quantized=["int8"])
case("PRELU", [floats(1, 3, 4, 5), weights(1, 1, 5)], quantized=EIGHT_BIT)
for name in "LESS LESS_EQUAL GREATER GREATER_EQUAL EQUAL NOT_EQUAL".split():
    a, b = integers(4, 5, low=-2, high=3), integers(5, low=-2, high=3)
    case(f"{name} int32", [a, b], "bool")
    case(
        name,
        [feed(a.data / 2), feed(b.data / 2)],
        "bool",
        quantized=EIGHT_BIT,
        output_range="shared",
    )
for name in "LOGICAL_AND", "LOGICAL_OR":
    case(name, [booleans(3, 7), booleans(7)], "bool")
case("BITWISE_XOR", [integers(9), integers(9)], "int32")
case("RIGHT_SHIFT", [integers(9, low=-999, high=999), integers(9, low=0)], "int32")
case("ADD_N", [floats(3, 7) for _ in range(5)])
case("ADD_N int32", [integers(3, 7) for _ in range(3)], "int32")
shared = {"quantized": ALL, "output_range": "shared"}
case("SELECT", [booleans(3, 4), floats(3, 4), floats(3, 4)], **shared)
case("SELECT rows", [feed([True, False, True]), floats(3, 2, 3), floats(3, 2, 3)])
case("SELECT_V2", [booleans(4), floats(3, 1), floats(2, 1, 4)], **shared)

# LiteRT has no quantized ADD_N.
parts = [quantize(floats(3, 7), "int8") for _ in range(3)]
against_float("ADD_N int8", parts, fitting("int8", np.array([-6, 6])))

# ---- Conversions ----

for source in "float32", "int32", "int64", "uint8", "int16", "bool", "complex64":
    for target in "float32", "int32", "int64", "uint8", "bool", "complex64":
        case(f"CAST {source} to {target}", [feed([0, 1, 2.75, 100, 0.5], source)], target)
case("CAST float32 to float16", [floats(9)], "float16", tolerance=0)
case("CAST int4 to float32", [constant([-8, 7, 0, 3, -1], "int4")])
case("BITCAST same size", [floats(2, 3)], "int32")
case("BITCAST to narrower", [integers(2, 3, high=99999)], "uint8")
case("BITCAST to wider", [integers(3, 2, type="int16")], "uint32")
for type in ALL:
    x = floats(37)
    case(f"QUANTIZE to {type}", [x], fitting(type, x.data / 2))
    case(f"DEQUANTIZE {type}", [quantize(x, type)])
    case(f"QUANTIZE {type} to int8", [quantize(x, type)], fitting("int8", x.data + 1))
case(
    "QUANTIZE ties",
    [feed([0.5, 1.5, 2.5, -0.5, -2.5])],
    Tensor("int8", scale=1),
    steps=0,
    kernels=REFERENCE,
)
case("QUANTIZE int16 to int32", [quantize(floats(9), "int16")], Tensor("int32", scale=1e-3))
by_channel = {"scale": [0.1, 0.02, 0.5], "zero_point": [3, -7, 0], "axis": 1}
case("QUANTIZE by channel", [floats(2, 3, 4)], Tensor("int8", (2, 3, 4), **by_channel))
case("DEQUANTIZE by channel", [integers(2, 3, 4, type="int8").but(**by_channel)])
case("DEQUANTIZE float16", [constant(floats(9).data, "float16")])
case("DEQUANTIZE int4", [symmetric(floats(3, 5), type="int4")])

# ---- Reductions ----

for name in "MEAN SUM REDUCE_PROD REDUCE_MAX REDUCE_MIN".split():
    output_range = "shared" if name in ("REDUCE_MAX", "REDUCE_MIN") else None
    for axes, keep_dims in ([1, 2], True), ([-1], False), ([0, 0, -4, 2], False):
        case(
            f"{name} over {axes}",
            [floats(2, 3, 2, 5), axes],
            options=options("Reducer", keep_dims=keep_dims),
            quantized=() if name == "REDUCE_PROD" else ALL,
            output_range=output_range,
        )
    case(f"{name} int32", [integers(3, 4), 1], "int32", options("Reducer"))
    case(f"{name} over no axes", [floats(2, 3), constant([], "int32")], options=options("Reducer"))
for name in "REDUCE_ANY", "REDUCE_ALL":
    case(name, [booleans(9, 2), [1]], "bool", options("Reducer"))
for name in "ArgMax", "ArgMin":
    operator = "ARG_" + name[3:].upper()
    for type in "int32", "int64":
        settings = options(name, output_type=getattr(schema.TensorType, type.upper()))
        case(f"{operator} as {type}", [floats(3, 9, 4), [-2]], type, settings, quantized=EIGHT_BIT)
case(
    "TOPK_V2", [floats(3, 19), 4], ["float32", "int32"], quantized=EIGHT_BIT, output_range="shared"
)
case("TOPK_V2 with k from an input", [integers(2, 9, high=0), feed(3)], ["int32", "int32"])
for exclusive, reverse in (False, False), (True, True):
    case(
        f"CUMSUM {exclusive=}",
        [floats(3, 5, 2), 1],
        options=options("Cumsum", exclusive=exclusive, reverse=reverse),
    )
for beta in 1, 0.4:
    case(
        f"SOFTMAX {beta=}",
        [floats(2, 3, 11)],
        options=options("Softmax", beta=beta),
        quantized=EIGHT_BIT,
        output_range=unit_range,
    )
case(
    "LOG_SOFTMAX",
    [floats(3, 11)],
    quantized=EIGHT_BIT,
    output_range=lambda type: Tensor(type, scale=1 / 16, zero_point=np.iinfo(type).max),
)
case(
    "L2_NORMALIZATION",
    [floats(3, 11)],
    options=options("L2Norm"),
    quantized=EIGHT_BIT,
    output_range=signed_unit_range,
)
case("L2_NORMALIZATION of zeros", [feed(np.zeros((1, 4)))], options=options("L2Norm"))
case(
    "LOCAL_RESPONSE_NORMALIZATION",
    [floats(1, 2, 3, 9)],
    options=options("LocalResponseNormalization", radius=2, bias=1.5, alpha=0.3, beta=0.7),
)

case(
    "SOFTMAX int16",
    [quantize(floats(3, 11), "int16")],
    Tensor("int16", scale=2**-15),
    options("Softmax", beta=1),
)

# ---- Random numbers ----

seeded = options("Random", seed=3, seed2=4)
for name in "RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL":
    case(name, [feed([100, 100])], options=seeded, is_random=True)
case("MULTINOMIAL", [feed([[2.0, -1.0, 0.0, 1.0]]), 10000], "int64", seeded, is_random=True)
