"""large_graphs.py KIND COUNT PATH writes a model of COUNT operators that is extreme in one way.

Each has inputs of four elements. Fed ones, its first output is ones.
"""

import sys
from pathlib import Path

import numpy as np
from builder import Graph, Tensor, constant, describe_model, feed, make, options, serialize


def ones(type="float32", **fields):
    return feed(np.ones((1, 4)), type, **fields)


def chain(x, links, link):
    graph = Graph(x)
    for index in range(links):
        x = link(graph, x, index)
    return graph.returning(x)


def layers(count):
    def link(graph, x, _):
        inputs = [x, constant(np.eye(4), "int8", scale=1.0), None]
        return graph.apply("FULLY_CONNECTED", inputs, Tensor("int8", scale=1.0))

    return describe_model([chain(ones("int8", scale=1.0), count, link)])


def branches(count):
    x, going = ones(), constant(True)
    settings = options("If", then_subgraph_index=1, else_subgraph_index=1)
    main = chain(x, count // 3, lambda graph, x, _: graph.apply("IF", [going, x], options=settings))
    return describe_model([main, chain(ones(), 1, lambda graph, x, _: graph.apply("ABS", [x]))])


def variables(count):
    def link(graph, x, index):
        name = options("VarHandle", shared_name=f"v{index}")
        handle = graph.apply("VAR_HANDLE", [], "resource", name)
        graph.apply("ASSIGN_VARIABLE", [handle, x], [])
        return graph.apply("READ_VARIABLE", [handle])

    return describe_model([chain(ones(), count // 3, link)])


def ports(count):
    graph = Graph()
    model = describe_model([graph.returning(*(graph.apply("ABS", [ones()]) for _ in range(count)))])
    inputs, outputs = (
        [make("TensorMap", name=f"p{index}", tensor_index=index) for index in indices]
        for indices in (model.subgraphs[0].inputs, model.subgraphs[0].outputs)
    )
    model.signatureDefs = [make("SignatureDef", signature_key="all", inputs=inputs, outputs=outputs)]
    return model


kind, count, path = sys.argv[1:]
draw = {each.__name__: each for each in (layers, branches, variables, ports)}[kind]
Path(path).write_bytes(serialize(draw(int(count))))
