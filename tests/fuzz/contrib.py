"""Tiny models of ONNX Runtime's own operators, which the ONNX node tests lack."""

import numpy as np
from onnx import helper, numpy_helper

rng = np.random.default_rng(1)


class Fed:
    """An input of the model. Plain arrays become its constants."""

    def __init__(self, array):
        self.array = array


def floats(*dims):
    return rng.uniform(0.1, 1, dims).astype(np.float32)


def bytes_(*dims):
    return rng.integers(0, 256, dims, np.uint8)


def counts(*values):
    return np.array(values, np.int32)


def model(operator, inputs, outputs=1, **attributes):
    names = ["" if value is None else f"x{i}" for i, value in enumerate(inputs)]
    ports, constants = [], []
    for name, value in zip(names, inputs):
        if isinstance(value, Fed):
            element = helper.np_dtype_to_tensor_dtype(value.array.dtype)
            ports.append(helper.make_tensor_value_info(name, element, value.array.shape))
        elif name:
            constants.append(numpy_helper.from_array(np.asarray(value), name))
    results = [f"y{i}" for i in range(outputs)]
    node = helper.make_node(operator, names, results, domain="com.microsoft", **attributes)
    casts = [helper.make_node("Cast", [name], [f"{name}_real"], to=1) for name in results]
    declared = [helper.make_tensor_value_info(f"{name}_real", 1, None) for name in results]
    # The casts come before what they read, as the float16 converters leave them.
    graph = helper.make_graph([*casts, node], "g", ports, declared, constants)
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


GRID = [np.float32(0.5), np.uint8(9)]
TOKENS, IMAGE = Fed(floats(1, 3, 16)), Fed(bytes_(1, 2, 4, 5))
CACHE, IDS = Fed(floats(1, 2, 2, 8)), Fed(counts([1, 0, 2]))
ROW, ANGLES = floats(16), floats(9, 4)


def low_bit_product(bits, zero_points):
    inputs = [TOKENS, bytes_(5, 1, 2 * bits), floats(5), zero_points]
    return model("MatMulNBits", inputs, K=16, N=5, bits=bits, block_size=16)


MODELS = {
    "attention": model(
        "Attention",
        [TOKENS, floats(16, 48), floats(48), counts(5), Fed(floats(2, 1, 2, 2, 8))],
        2,
        num_heads=2,
        unidirectional=1,
    ),
    "multi_head": model(
        "MultiHeadAttention",
        [TOKENS, TOKENS, TOKENS, floats(48), counts([1, 1, 1, 0, 1]), floats(1, 2, 3, 5), CACHE, CACHE],
        3,
        num_heads=2,
    ),
    "group_query": model(
        "GroupQueryAttention",
        [Fed(floats(1, 3, 32)), TOKENS, TOKENS, CACHE, CACHE, counts(4), np.int32(5), ANGLES, ANGLES],
        3,
        num_heads=4,
        kv_num_heads=2,
        do_rotary=1,
        local_window_size=3,
    ),
    "rotary": model("RotaryEmbedding", [TOKENS, np.array([[0, 1, 2]]), ANGLES, ANGLES], num_heads=2),
    "embed_norm": model(
        "EmbedLayerNormalization",
        [IDS, IDS, floats(4, 16), floats(4, 16), floats(3, 16), ROW, ROW, IDS],
        2,
    ),
    "skip_norm": model("SkipLayerNormalization", [TOKENS, TOKENS, ROW, ROW, ROW], epsilon=1e-5),
    "skip_rms_norm": model("SkipSimplifiedLayerNormalization", [TOKENS, TOKENS, ROW], epsilon=1e-5),
    "bias_gelu": model("BiasGelu", [TOKENS, ROW]),
    "fast_gelu": model("FastGelu", [TOKENS, ROW]),
    "quick_gelu": model("QuickGelu", [TOKENS], alpha=1.7),
    "fused_product": model("FusedMatMul", [TOKENS, floats(5, 16)], alpha=0.5, transB=1),
    "fused_gemm": model("FusedGemm", [Fed(floats(3, 16)), floats(16, 5)], activation="Relu"),
    "fused_conv": model("FusedConv", [Fed(floats(1, 2, 4, 5)), floats(3, 2, 2, 2)], activation="Relu"),
    "product_2_bits": low_bit_product(2, bytes_(5)),
    "product_4_bits": low_bit_product(4, floats(5)),
    "product_8_bits": low_bit_product(8, None),
    "product_codes": model(
        "MatMulBnb4", [TOKENS, bytes_(40), floats(5)], K=16, N=5, block_size=16, quant_type=1
    ),
    "gather_blocks": model(
        "GatherBlockQuantized", [bytes_(4, 16), IDS, floats(4, 2), bytes_(4, 1)], bits=4, block_size=16
    ),
    "dynamic_product": model("DynamicQuantizeMatMul", [TOKENS, bytes_(16, 5), *GRID, floats(5)]),
    "product_to_float": model(
        "MatMulIntegerToFloat", [IMAGE, bytes_(5, 3), GRID[0], floats(3), GRID[1], bytes_(3)]
    ),
    "gemm_8_bits": model(
        "QGemm", [Fed(bytes_(3, 5)), *GRID, bytes_(5, 2), *GRID, counts(3, 4), *GRID]
    ),
    "add_8_bits": model("QLinearAdd", [IMAGE, *GRID, bytes_(5), *GRID, *GRID]),
    "pool_8_bits": model("QLinearAveragePool", [IMAGE, *GRID, *GRID], kernel_shape=[2, 2]),
    "mean_8_bits": model("QLinearGlobalAveragePool", [IMAGE, *GRID, *GRID], channels_last=1),
    "softmax_8_bits": model("QLinearSoftmax", [IMAGE, *GRID, *GRID], axis=1, opset=13),
    "concat_8_bits": model("QLinearConcat", [*GRID, IMAGE, *GRID, IMAGE, *GRID], axis=1),
    "where_8_bits": model("QLinearWhere", [floats(5) > 0.5, IMAGE, *GRID, IMAGE, *GRID, *GRID]),
    "lstm_8_bits": model(
        "DynamicQuantizeLSTM",
        [TOKENS, bytes_(1, 16, 8), bytes_(1, 2, 8), *[None] * 5, *[floats(1), bytes_(1)] * 2],
        hidden_size=2,
    ),
}
