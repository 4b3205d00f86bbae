"""Convolutions and matrix products, in every form of quantization; pooling and resizing."""

import struct

import numpy as np
from builder import Graph, Tensor, constant, feed, options
from oracle import (
    ALL,
    EIGHT_BIT,
    NONE,
    REFERENCE,
    RELU,
    RELU6,
    SAME,
    SIGNED,
    VALID,
    XNNPACK,
    case,
    fitting,
    floats,
    integer_bias,
    integers,
    quantize,
    record,
    symmetric,
    weights,
)

FORMS = ("int8", "int8 per tensor", "uint8", "16x8", "int4", "dynamic", "dynamic per tensor")


def product(
    name, x, filter, bias, settings, axis=0, forms=FORMS, arrange=lambda *inputs: [*inputs]
):
    """A float case, and the same weights in each quantized form."""
    [y] = case(name, arrange(x, filter, bias), options=settings)
    for form in forms:
        stored = symmetric(
            filter, None if "per tensor" in form else axis, "int4" if form == "int4" else "int8"
        )
        if form.startswith("dynamic"):
            case(f"{name} {form}", arrange(x, stored, bias), options=settings)
            continue
        type = {"uint8": "uint8", "16x8": "int16"}.get(form, "int8")
        stored = quantize(filter, type) if form == "uint8" else stored
        q = quantize(x, type)
        sums = integer_bias(bias, q.scale * stored.scale, "int64" if form == "16x8" else "int32")
        case(
            f"{name} {form}",
            arrange(q, stored, sums),
            fitting(type, y),
            settings,
            kernels=REFERENCE,
        )


def window(kind, padding, strides=(1, 1), activation=NONE, dilations=None, **fields):
    if dilations:
        fields.update(dilation_h_factor=dilations[0], dilation_w_factor=dilations[1])
    return options(
        kind,
        padding=padding,
        stride_h=strides[0],
        stride_w=strides[1],
        fused_activation_function=activation,
        **fields,
    )


# ---- Convolutions ----

image = floats(2, 9, 8, 6, low=-1)
product("CONV_2D", image, weights(10, 3, 2, 6), weights(10), window("Conv2D", SAME, (2, 1), RELU6))
product("CONV_2D pointwise", image, weights(7, 1, 1, 6), weights(7), window("Conv2D", VALID))
product(
    "CONV_2D dilated",
    image,
    weights(4, 2, 3, 6),
    weights(4),
    window("Conv2D", SAME, dilations=(3, 2)),
    forms=EIGHT_BIT,
)
product(
    "CONV_2D grouped",
    image,
    weights(4, 3, 3, 3),
    weights(4),
    window("Conv2D", VALID, (1, 2), RELU),
    forms=["int8"],
)
for multiplier in 1, 3:
    product(
        f"DEPTHWISE_CONV_2D times {multiplier}",
        image,
        weights(1, 3, 3, 6 * multiplier),
        weights(6 * multiplier),
        window("DepthwiseConv2D", SAME, (2, 2), RELU, depth_multiplier=multiplier),
        3,
        FORMS[:-1],
    )
product(
    "DEPTHWISE_CONV_2D dilated",
    image,
    weights(1, 3, 2, 6),
    weights(6),
    window("DepthwiseConv2D", VALID, dilations=(2, 3), depth_multiplier=1),
    3,
    EIGHT_BIT,
)
case(
    "CONV_2D with fed weights",
    [image, floats(5, 3, 3, 6), floats(5)],
    options=window("Conv2D", SAME),
)

for padding, height, width in (SAME, 8, 9), (SAME, 7, 7), (VALID, 9, 9), (VALID, 10, 10):
    product(
        f"TRANSPOSE_CONV {padding=} to {height}x{width}",
        floats(1, 4, 3, 5),
        weights(6, 3, 3, 5),
        weights(6),
        window("TransposeConv", padding, (2, 3), RELU),
        forms=("int8", "uint8", "16x8", "dynamic"),
        arrange=lambda x, filter, bias, size=(1, height, width, 6): [size, filter, x, bias],
    )
for side in 2, 4:
    x, filter, bias = floats(1, 4, 6, 5), weights(3, side, side, 5), weights(3)
    case(
        f"Convolution2DTransposeBias {side}x{side}",
        [x, filter, bias],
        Tensor("float32", (1, 8, 12, 3)),
        struct.pack("3i", 1, 2, 2),
        kernels=XNNPACK,
    )

for padding in SAME, VALID:
    settings = window("Conv3D", padding, (2, 1), RELU, (1, 2), stride_d=1)
    case(
        f"CONV_3D {padding=}",
        [floats(2, 4, 5, 6, 3), weights(2, 3, 2, 3, 4), weights(4)],
        options=settings,
    )
for padding, size in (SAME, [1, 6, 3, 8, 4]), (VALID, [1, 6, 5, 9, 4]):
    settings = window("Conv3D", padding, (1, 2), stride_d=2)
    case(
        f"CONV_3D_TRANSPOSE {padding=}",
        [size, weights(2, 3, 3, 4, 2), floats(1, 3, 3, 4, 2), weights(4)],
        options=settings,
    )

# How old converters spelled a dilated convolution. With deeper crops than pads it is not one.
for name, crops in ("dilated", [[0, 1], [0, 0]]), ("cropped", [[3, 0], [0, 0]]):
    for kind, filter in ("Conv2D", weights(4, 3, 3, 3)), ("DepthwiseConv2D", weights(1, 3, 3, 3)):
        graph = Graph()
        x = graph.apply("SPACE_TO_BATCH_ND", [floats(1, 7, 9, 3), [2, 3], [[2, 3], [3, 3]]])
        operator, channels = ("CONV_2D", 4) if kind == "Conv2D" else ("DEPTHWISE_CONV_2D", 3)
        x = graph.apply(
            operator, [x, filter, weights(channels)], options=window(kind, VALID, activation=RELU)
        )
        graph.apply("BATCH_TO_SPACE_ND", [x, [2, 3], crops])
        record(f"{operator} {name} through the batch", graph)

# ---- Matrix products ----

product(
    "FULLY_CONNECTED",
    floats(3, 2, 20),
    weights(9, 40),
    weights(9),
    options("FullyConnected", fused_activation_function=RELU),
)
product(
    "FULLY_CONNECTED keeping dimensions",
    floats(2, 3, 18),
    weights(5, 18),
    None,
    options("FullyConnected", keep_num_dims=True, asymmetric_quantize_inputs=True),
)
case(
    "FULLY_CONNECTED with fed weights",
    [floats(2, 2, 3), floats(5, 6), floats(5)],
    options=options("FullyConnected"),
)
old = symmetric(weights(5, 16))
case(
    "FULLY_CONNECTED signed weights declared uint8",
    [floats(2, 16), old.but(type="uint8"), weights(5)],
    options=options("FullyConnected"),
)

blocks = constant(
    integers(8, 64, low=-8, high=8).data,
    "int4",
    block_scales=constant(floats(8, 2, low=0.1, high=0.3).data, "float16"),
)
real = constant(
    blocks.data * np.repeat(blocks.block_scales.data.astype("float32"), 32, 1), "float32"
)
# Each row spans the 8-bit range in whole numbers, so quantizing it loses nothing.
x = feed(np.c_[integers(3, 63, low=-127, high=127).data, [127] * 3], "float32")
direct, spelled = Graph(), Graph()
direct.apply("FULLY_CONNECTED", [x, blocks, None], options=options("FullyConnected"))
spelled.apply("FULLY_CONNECTED", [x, real, None], options=options("FullyConnected"))
record("FULLY_CONNECTED blockwise int4", direct, oracle_graphs=[spelled])

crumbs = np.arange(8 * 64).reshape(8, 64) ** 2 // 7 % 4 - 2
narrow = constant(crumbs, "int2", scale=np.linspace(1, 2, 8))
case("FULLY_CONNECTED int2", [x, narrow, None], options=options("FullyConnected"))
case("CAST int2 to float32", [constant([-2, 1, 0, -1, 1], "int2")])
case("EMBEDDING_LOOKUP int2", [feed([7, 0, 3]), narrow])

for adj_x in False, True:
    for adj_y in False, True:
        a, b = floats(2, 1, *[(5, 7), (7, 5)][adj_x]), floats(3, *[(7, 6), (6, 7)][adj_y])
        case(
            f"BATCH_MATMUL {adj_x=} {adj_y=}",
            [a, b],
            options=options("BatchMatMul", adj_x=adj_x, adj_y=adj_y),
            quantized=SIGNED,
        )
case(
    "BATCH_MATMUL dynamic",
    [floats(2, 3, 16), symmetric(weights(16, 5))],
    options=options("BatchMatMul"),
)
case(
    "BATCH_MATMUL into int32",
    [integers(2, 3, 8, type="int8").but(scale=1), integers(8, 4, type="int8").but(scale=1)],
    Tensor("int32", scale=1),
    options("BatchMatMul"),
    steps=0,
)

# ---- Pooling and resizing ----

for name in "AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D":
    for padding, activation in (SAME, NONE), (VALID, RELU):
        case(
            f"{name} {padding=}",
            [floats(2, 7, 8, 5)],
            options=window("Pool2D", padding, (2, 3), activation, filter_height=3, filter_width=2),
            quantized=() if name == "L2_POOL_2D" else ALL,
            output_range="shared",
        )

tiling = struct.pack("10i", 2, 2, 2, 2, 2, *[0] * 5)
graph = Graph()
small = [Tensor("float32", (1, 3, 4, 5)) for _ in range(2)]
maxima, places = graph.apply("MaxPoolingWithArgmax2D", [floats(1, 6, 8, 5)], small, tiling)
restored = graph.apply("MaxUnpooling2D", [maxima, places], Tensor("float32", (1, 6, 8, 5)), tiling)
record("MaxPoolingWithArgmax2D and MaxUnpooling2D", graph.returning(restored), kernels=XNNPACK)

for name, kind in (
    ("RESIZE_BILINEAR", "ResizeBilinear"),
    ("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor"),
):
    for flag in None, "align_corners", "half_pixel_centers":
        for size in [8, 13], [2, 3], [1, 9]:
            settings = options(kind, **({flag: True} if flag else {}))
            case(
                f"{name} {flag} to {size}",
                [floats(2, 4, 6, 3), size],
                options=settings,
                quantized=["uint8"],
                output_range="shared",
            )
    for type in "int8", "int16":
        x = quantize(floats(1, 4, 6, 3), type)
        case(
            f"{name} {type}",
            [x, [8, 12]],
            Tensor(type, scale=x.scale, zero_point=x.zero_point),
            options(kind),
        )

# Pixels that have no quantization are still rounded to the nearest.
pixels = integers(1, 4, 6, 3, low=0, high=256, type="uint8")
case(
    "RESIZE_BILINEAR of plain bytes",
    [pixels, [7, 9]],
    "uint8",
    options("ResizeBilinear"),
    kernels=REFERENCE,
)
case(
    "AVERAGE_POOL_2D of plain bytes",
    [pixels],
    "uint8",
    window("Pool2D", VALID, filter_height=3, filter_width=3),
)
