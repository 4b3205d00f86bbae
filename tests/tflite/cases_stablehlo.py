"""The StableHLO operators that LiteRT runs."""

from builder import Graph, Tensor, feed, options
from oracle import alone, booleans, case, floats, integers, record

for name in "ADD MULTIPLY MAXIMUM MINIMUM".split():
    case(f"STABLEHLO_{name}", [floats(3, 5), floats(3, 5)])
case("STABLEHLO_AND", [booleans(9), booleans(9)], "bool")
case("STABLEHLO_SHIFT_LEFT", [integers(9), integers(9, low=0)], "int32")

pads = options(
    "StablehloPad", edge_padding_low=[1, -1], edge_padding_high=[0, 2], interior_padding=[2, 1]
)
case("STABLEHLO_PAD", [floats(3, 4), [7.0]], options=pads)

starts = feed([[[0, 0], [1, 0], [2, 1]], [[0, 1], [1, 1], [0, 9]]])
blocks = options(
    "StablehloGather",
    offset_dims=[2, 3],
    collapsed_slice_dims=[0],
    start_index_map=[1, 0],
    index_vector_dim=2,
    slice_sizes=[1, 2, 2],
)
case("STABLEHLO_GATHER", [floats(3, 4, 2), starts], Tensor("float32", (2, 3, 2, 2)), blocks)
columns = options(
    "StablehloGather",
    offset_dims=[0],
    collapsed_slice_dims=[1],
    start_index_map=[1],
    index_vector_dim=0,
    slice_sizes=[3, 1],
)
case(
    "STABLEHLO_GATHER columns",
    [floats(3, 5), feed([[4, 0, 2, 2]])],
    Tensor("float32", (3, 4)),
    columns,
)


def combiner(name):
    a, b = Tensor("float32"), Tensor("float32")
    graph = Graph(a, b).returning(b)
    if name:
        graph.apply(f"STABLEHLO_{name}", [a, b])
    return graph


scatter = options(
    "StablehloScatter",
    update_window_dims=[2, 3],
    inserted_window_dims=[0],
    scatter_dims_to_operand_dims=[1, 0],
    index_vector_dim=2,
    update_computation_subgraph_index=1,
)
window = options(
    "StablehloReduceWindow",
    window_dimensions=[1, 3, 2],
    window_strides=[1, 2, 1],
    base_dilations=[1, 1, 2],
    window_dilations=[1, 1, 3],
    padding=[0, 0, 2, 1, 1, -1],
    body_subgraph_index=1,
)
for name in None, "ADD", "MULTIPLY", "MAXIMUM", "MINIMUM":
    inputs = [floats(3, 4, 2), starts, floats(2, 3, 2, 2)]
    record(
        f"STABLEHLO_SCATTER {name}",
        alone("STABLEHLO_SCATTER", inputs, options=scatter),
        combiner(name),
    )
    if name:
        graph = alone("STABLEHLO_REDUCE_WINDOW", [floats(2, 5, 4), [0.5]], options=window)
        record(f"STABLEHLO_REDUCE_WINDOW {name}", graph, combiner(name))

x = floats(2, 3)
branches = [alone(name, [x], Tensor("float32", x.shape)) for name in ("NEG", "ABS", "SIN")]
graph = alone(
    "STABLEHLO_CASE",
    [feed([1]), x],
    Tensor("float32", x.shape),
    options("StablehloCase", branch_subgraph_indices=[1, 2, 3]),
)
record(
    "STABLEHLO_CASE", graph, *branches, more_runs=[[feed([index]), x] for index in (0, 2, -1, 7)]
)

pair = [booleans(9), booleans(9)]
record(
    "STABLEHLO_OR",
    alone("STABLEHLO_OR", pair, "bool"),
    oracle_graphs=[alone("LOGICAL_OR", pair, "bool")],
)
