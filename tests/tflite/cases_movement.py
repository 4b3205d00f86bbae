"""Operators that rearrange, gather and scatter."""

from functools import partial

from builder import Tensor, constant, feed, options, schema
from oracle import EIGHT_BIT, booleans, case, floats, integers, random, symmetric, weights

moves = partial(case, quantized=["int8"], output_range="shared")

# ---- Shapes ----

moves("RESHAPE", [floats(2, 3, 4), [4, -1]])
case("RESHAPE by options", [floats(2, 3, 4)], options=options("Reshape", new_shape=[-1, 2, 2]))
case("RESHAPE by an input", [floats(2, 3, 4), feed([3, 8])])
case("RESHAPE to an old scalar", [floats(1, 1)], options=options("Reshape", new_shape=[0]))
moves("SQUEEZE", [floats(1, 3, 1, 2)], options=options("Squeeze", squeeze_dims=[-2]))
case("SQUEEZE all", [floats(1, 3, 1, 2)], options=options("Squeeze"))
moves("EXPAND_DIMS", [floats(3, 2), -1])
for type in "int32", "int64":
    case(
        f"SHAPE as {type}",
        [floats(2, 1, 3)],
        type,
        options("Shape", out_type=getattr(schema.TensorType, type.upper())),
    )
case("RANK", [floats(2, 1, 3)], "int32")
case("BROADCAST_ARGS", [feed([2, 1, 3]), feed([4, 1])], "int32")
moves("BROADCAST_TO", [floats(3, 1), [2, 3, 4]])
moves("TILE", [floats(2, 3), [2, 3]])
moves("FILL", [[2, 3], floats()])
case("FILL by an input", [feed([3, 1]), constant(7, "int64")], "int64")
case("ZEROS_LIKE", [floats(2, 3)])
case("RANGE", [feed(10), 1, -4], "int32")
case("RANGE of floats", [0.5, feed(3.0), 0.75])
moves("TRANSPOSE", [floats(2, 3, 4, 5), [2, 0, 3, 1]])
case("TRANSPOSE by negative axes", [floats(2, 3, 4), feed([-1, 0, -2])])
moves("REVERSE_V2", [floats(2, 3, 4), [1, 2]])
moves("DEPTH_TO_SPACE", [floats(2, 2, 3, 8)], options=options("DepthToSpace", block_size=2))
moves("SPACE_TO_DEPTH", [floats(2, 6, 3, 2)], options=options("SpaceToDepth", block_size=3))
moves("SPACE_TO_BATCH_ND", [floats(2, 3, 5, 2), [2, 3], [[1, 0], [2, 2]]])
case("SPACE_TO_BATCH_ND of sequences", [floats(2, 5, 3), [3], [[0, 1]]])
moves("BATCH_TO_SPACE_ND", [floats(12, 2, 3, 2), [2, 3], [[1, 0], [2, 1]]])
case("BATCH_TO_SPACE_ND of sequences", [floats(6, 2, 3), [3], [[0, 1]]])
case("MATRIX_DIAG", [floats(2, 3)])
case("MATRIX_DIAG int8", [symmetric(floats(4)).but(is_constant=False)], Tensor("int8"))
for shape in (2, 3, 5), (2, 5, 3):
    moves(f"MATRIX_SET_DIAG {shape}", [floats(*shape), floats(2, 3)])
case("DILATE", [floats(2, 3, 2), [2, 3, 1], 9.0])

# ---- Joining and cutting ----

moves(
    "CONCATENATION",
    [floats(2, 1, 3), floats(2, 4, 3), weights(2, 2, 3)],
    options=options("Concatenation", axis=-2),
)
case(
    "CONCATENATION rescaling",
    [floats(2, 3), floats(2, 5, high=9)],
    options=options("Concatenation", axis=1),
    quantized=["uint8"],
)
for axis in 0, -1:
    moves(
        f"PACK {axis=}",
        [floats(2, 3) for _ in range(3)],
        options=options("Pack", values_count=3, axis=axis),
    )
    moves(
        f"UNPACK {axis=}", [floats(2, 3, 2)], ["float32"] * 2, options("Unpack", num=2, axis=axis)
    )
    moves(
        f"SPLIT {axis=}", [axis, floats(3, 2, 6)], ["float32"] * 3, options("Split", num_splits=3)
    )
moves(
    "SPLIT_V", [floats(2, 7, 3), [2, -1, 1], -2], ["float32"] * 3, options("SplitV", num_splits=3)
)
case(
    "SPLIT_V with an empty part",
    [floats(2, 5), feed([0, 5]), 1],
    ["float32"] * 2,
    options("SplitV", num_splits=2),
)
moves("SLICE", [floats(4, 5, 6), [1, 0, 2], [2, -1, 3]])
case("SLICE by int64 inputs", [floats(4, 5), feed([1, 2], "int64"), feed([-1, 2], "int64")])


def strided(name, shape, begin, end, step, **masks):
    case(
        f"STRIDED_SLICE {name}",
        [floats(*shape), begin, end, step],
        options=options("StridedSlice", **masks),
    )


moves(
    "STRIDED_SLICE",
    [floats(4, 5, 6), [1, -4, 5], [3, 99, 0], [1, 2, -2]],
    options=options("StridedSlice"),
)
strided("with an ellipsis", (2, 3, 4, 5), [1, 0, 1], [2, 0, 4], [1, 1, 2], ellipsis_mask=2)
strided("with new axes", (3, 4), [0, 1, 0, 0], [0, 3, 0, 2], [1, 1, 1, 1], new_axis_mask=5)
strided(
    "with everything",
    (3, 4, 5),
    [0, 0, -1],
    [0, 0, 0],
    [1, 1, 1],
    new_axis_mask=1,
    ellipsis_mask=2,
    shrink_axis_mask=4,
)
strided("of leading axes", (3, 4, 5), [1], [3], [1])
strided("backwards from below", (5,), [-9], [-20], [-1])
strided("with offsets", (6, 6), [1, -4], [3, 2], [1, 1], offset=True)
for seed in range(24):
    begin, end = (random.integers(-6, 7, 3).tolist() for _ in range(2))
    step = random.choice([-2, -1, 1, 2, 3], 3).tolist()
    masks = {"begin_mask": int(random.integers(8)), "end_mask": int(random.integers(8))}
    strided(f"at random {seed}", (4, 5, 3), begin, end, step, **masks)

for begins in [1, 2, 1], [-3, 9, 0]:
    case(f"DYNAMIC_UPDATE_SLICE at {begins}", [floats(3, 5, 4), floats(2, 2, 3), feed(begins)])
moves("DYNAMIC_UPDATE_SLICE of rows", [floats(2, 5, 4), floats(2, 1, 4), feed([0, 3, 0])])
case("DYNAMIC_UPDATE_SLICE of everything", [floats(2, 3), floats(2, 3), feed([1, 1])])

# ---- Padding ----

pads = [[0, 0], [1, 2], [2, 0], [0, 1]]
moves("PAD", [floats(1, 3, 4, 2, low=-1), pads], quantized=EIGHT_BIT)
case("PAD by an input", [floats(2, 3), feed([[1, 0], [0, 2]], "int64")])
moves("PADV2", [floats(1, 3, 4, 2), pads, floats(1)])
for mode in 0, 1:
    moves(
        f"MIRROR_PAD {mode=}", [floats(1, 3, 4, 2), pads], options=options("MirrorPad", mode=mode)
    )

# ---- Positions from data ----

moves("GATHER", [floats(3, 5, 2), integers(2, 3, low=0, high=5)], options=options("Gather", axis=1))
for batch_dims in 1, -1:
    case(
        f"GATHER {batch_dims=}",
        [floats(2, 3, 5), integers(2, 4, low=0, high=5, type="int64")],
        options=options("Gather", axis=-1, batch_dims=batch_dims),
    )
moves("GATHER_ND", [floats(3, 4, 2), integers(5, 2, low=0, high=3)])
rows, table = integers(4, low=0, high=6), weights(6, 8)
case("EMBEDDING_LOOKUP", [rows, table])
for type in "int8", "int4":
    for axis in None, 0:
        case(f"EMBEDDING_LOOKUP {type} {axis=}", [rows, symmetric(table, axis, type)])
case("SCATTER_ND", [feed([[1], [3], [1]]), floats(3, 2), [4, 2]])
dense = options("SparseToDense")
case("SPARSE_TO_DENSE", [feed([[0, 1], [2, 2]]), [3, 4], floats(2), -1.0], options=dense)
case("SPARSE_TO_DENSE of one value", [feed([1, 3]), [5], 7, 0], "int32", dense)
case("SEGMENT_SUM", [floats(5, 3), feed([0, 0, 1, 2, 2])])
for name in "SUM PROD MAX MIN".split():
    ids = feed([[2, -1, 0], [2, 2, 0]])
    case(f"UNSORTED_SEGMENT_{name}", [floats(2, 3, 2), ids, [4]], tolerance=1e-6)
    case(f"UNSORTED_SEGMENT_{name} int32", [integers(2, 3), ids, feed(3)], "int32")
for axis in -1, 1:
    case(
        f"ONE_HOT {axis=}",
        [feed([[0, 3], [-1, 4]]), 4, 2.0, -1.0],
        options=options("OneHot", axis=axis),
    )
case(
    "REVERSE_SEQUENCE",
    [floats(5, 3, 2), feed([2, 5, 0])],
    options=options("ReverseSequence", seq_dim=0, batch_dim=1),
)
case("WHERE", [booleans(3, 4)], "int64")
case("WHERE nothing is", [feed([0.0, 0.0])], "int64")
case("UNIQUE", [feed([3.0, 1.0, 3.0, 2.0, 1.0])], ["float32", "int32"], options("Unique"))
