"""Control flow, variables, and the ways in which a file can hold its tensors."""

import numpy as np
from builder import (
    Graph,
    Tensor,
    add_buffer,
    constant,
    describe_model,
    feed,
    make,
    options,
    schema,
    serialize,
)
from flatbuffers import flexbuffers
from oracle import add_model, alone, floats, random, record, weights


def like(*tensors):
    return [Tensor(x.type, x.shape) for x in tensors]


def function(parameters, operator, *more_inputs, type="float32"):
    """A subgraph that applies one operator to its first parameter."""
    graph = Graph(*like(*parameters))
    graph.apply(operator, [graph.inputs[0], *more_inputs], type)
    return graph


# ---- Control flow ----

x = floats(2, 3)
branches = options("If", then_subgraph_index=1, else_subgraph_index=2)
record(
    "IF",
    alone("IF", [feed([True]), x], options=branches),
    function([x], "NEG"),
    function([x], "TILE", [2, 1]),
    more_runs=[[feed([False]), x], [feed([True]), x]],
)

carried = [feed([0]), floats(2), floats(2), floats(1)]


def loop(copies):
    """The body swaps two of the values that it carries, and one grows on every turn."""
    body = Graph(*like(*carried))
    count, a, b, history = body.inputs
    body.returning(
        body.apply("ADD", [count, [1]], "int32"),
        body.apply("MUL", [b, 1.5]),
        body.apply("MUL", [a, 1.0]) if copies else a,
        body.apply("CONCATENATION", [history, a], options=options("Concatenation")),
    )
    settings = options("While", cond_subgraph_index=1, body_subgraph_index=2)
    return (
        alone("WHILE", carried, like(*carried), settings),
        function(carried, "LESS", [3], type="bool"),
        body,
    )


# LiteRT overwrites a carried value that moves to another place, unless the body copies it.
starts = [[feed([start]), *carried[1:]] for start in (-2, 2)]
record("WHILE", *loop(copies=False), oracle_graphs=loop(copies=True), more_runs=starts)

graph = Graph()
twice = options(
    "StableHLOComposite",
    name="example.scale",
    decomposition_subgraph_index=1,
    composite_attributes=[],
)
graph.apply(
    "STABLEHLO_COMPOSITE",
    [graph.apply("STABLEHLO_COMPOSITE", [x], like(x)[0], twice)],
    like(x)[0],
    twice,
)
record("STABLEHLO_COMPOSITE used twice", graph, function([x], "MUL", weights(3)))


def handle(graph):
    return graph.apply(
        "VAR_HANDLE", [], "resource", options("VarHandle", container="", shared_name="total")
    )


for name in "a constant", "a computed value":
    setup = Graph()
    first = weights(2, 3) if name == "a constant" else setup.apply("EXP", [weights(2, 3)])
    setup.apply("ASSIGN_VARIABLE", [handle(setup), first], [])
    graph = Graph()
    graph.apply("CALL_ONCE", [], [], options("CallOnce", init_subgraph_index=1))
    variable = handle(graph)
    before = graph.apply("READ_VARIABLE", [variable], like(x)[0])
    graph.apply("ASSIGN_VARIABLE", [variable, graph.apply("ADD", [before, x])], [])
    after = graph.apply("READ_VARIABLE", [variable], like(x)[0])
    record(
        f"a variable that starts as {name}",
        graph.returning(before, after),
        setup,
        more_runs=[[floats(2, 3)]] * 2,
    )

graph = Graph()
variable = handle(graph)
setup = Graph()
setup.apply("ASSIGN_VARIABLE", [handle(setup), weights(2, 3)], [])
graph.apply("CALL_ONCE", [], [], options("CallOnce", init_subgraph_index=1))
total = graph.apply("ADD", [graph.apply("READ_VARIABLE", [variable], like(x)[0]), x])
graph.apply("ASSIGN_VARIABLE", [variable, total], [])
graph.apply("RESHAPE", [total, graph.apply("NEG", [feed([-3, -2])], "int32")], "float32")
record("a variable that is assigned before a shape is computed", graph, setup)

# ---- Shapes and storage ----

graph = Graph()
image = floats(1, 4, 4, 2).but(signature=(-1, -1, -1, 2))
y = graph.apply(
    "CONV_2D",
    [image, weights(3, 3, 3, 2), weights(3)],
    options=options("Conv2D", stride_w=2, stride_h=2),
)
graph.apply("FULLY_CONNECTED", [y, weights(2, 3), None], options=options("FullyConnected"))
record("inputs that resize", graph, more_runs=[[floats(3, 7, 5, 2)], [floats(1, 1, 9, 2)]])


unranked = alone("NEG", [x.but(shape=None)])
record("an input of unknown rank", unranked, more_runs=[[floats(4)], [floats()]])


def move_buffers_out(model):
    """As converters do for models over 2 GB."""
    contents = [(buffer, buffer.data.tobytes()) for buffer in model.buffers[1:]]
    end = start = 4096
    for buffer, data in contents:
        buffer.data, buffer.offset, buffer.size = None, end, len(data)
        end += len(data)
    return serialize(model).ljust(start, b"\0") + b"".join(data for _, data in contents)


graph = alone("FULLY_CONNECTED", [x, weights(4, 3), weights(4)], options=options("FullyConnected"))
record("buffers after the FlatBuffer", graph, finish=move_buffers_out)


def sparse(shape, block, index_kind, type):
    """A matrix whose rows of blocks are compressed."""
    grid = (shape[0] // block[0], shape[1] // block[1])
    rows, columns = np.nonzero(random.random(grid) < 0.4)
    segments = np.searchsorted(rows, range(grid[0] + 1))
    kind = getattr(schema.SparseIndexVector, index_kind)
    blocked_axes = [axis for axis in (0, 1) if block[axis] > 1]
    levels = [
        make("DimensionMetadata", dense_size=grid[0]),
        make(
            "DimensionMetadata",
            format=schema.DimensionType.SPARSE_CSR,
            array_segments_type=kind,
            array_segments=make(index_kind, values=segments.tolist()),
            array_indices_type=kind,
            array_indices=make(index_kind, values=columns.tolist()),
        ),
        *(make("DimensionMetadata", dense_size=block[axis]) for axis in blocked_axes),
    ]
    sparsity = make(
        "SparsityParameters",
        traversal_order=list(range(len(levels))),
        block_map=blocked_axes,
        dim_metadata=levels,
    )
    values = floats(len(rows), *block, low=-99, high=99).data
    return constant(values, type, sparsity=sparsity).but(shape=shape)


for block, index_kind, type in (
    ((1, 1), "Int32Vector", "float32"),
    ((1, 4), "Uint16Vector", "int8"),
    ((2, 3), "Uint8Vector", "float16"),
):
    record(
        f"DENSIFY {block} blocks of {type}",
        alone("DENSIFY", [sparse((6, 12), block, index_kind, type)], type),
    )
graph = alone(
    "FULLY_CONNECTED",
    [floats(2, 12), sparse((6, 12), (1, 4), "Int32Vector", "float32"), weights(6)],
    options=options("FullyConnected"),
)
record("FULLY_CONNECTED with sparse weights", graph)

# ---- Models that container.test.js knows by name ----


def signature(key, subgraph, inputs, outputs):
    def aliases(indices):
        return [make("TensorMap", name=name, tensor_index=index) for name, index in indices.items()]

    return make(
        "SignatureDef",
        signature_key=key,
        subgraph_index=subgraph,
        inputs=aliases(inputs),
        outputs=aliases(outputs),
    )


pair = [floats(2).but(signature=(-1,)), floats(2).but(signature=(-1,))]
quantized = Tensor("int8", (2,), scale=0.5, zero_point=-3)
model = describe_model(
    [
        alone("SUB", pair, Tensor("float32", (2,), signature=(-1,))),
        alone("QUANTIZE", [floats(2)], quantized),
    ]
)
model.signatureDefs = [
    signature("subtract", 0, {"b": 1, "a": 0}, {"difference": 2}),
    signature("quantize", 1, {"x": 0}, {"q": 1}),
]
model.metadata = [make("Metadata", name="note", buffer=add_buffer(model, bytes([1, 0, 255])))]
add_model("signatures", serialize(model))

settings = {
    "count": -3,
    "large": 2**40,
    "ratio": 0.25,
    "flag": True,
    "name": "läne",
    "sizes": [1, 2, 300],
    "blob": b"\x01\x02",
    "mixed": [1, "two"],
    "nested": {"names": ["a", "b"]},
}
add_model(
    "custom with a map",
    serialize(
        describe_model(
            [alone("Example", [x, None, weights(3)], options=bytes(flexbuffers.Dumps(settings)))]
        )
    ),
)
add_model(
    "custom with a struct",
    serialize(describe_model([alone("Example", [x], options=bytes([7, 0, 36, 1]))])),
)
