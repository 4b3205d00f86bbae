"""Builds TFLite files with LiteRT's own schema classes."""

import re
from dataclasses import dataclass, replace

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

PACKED_BITS = {"int2": 2, "int4": 4}


@dataclass(eq=False)
class Tensor:
    """`data` is a constant's contents, or an input's first feed."""

    type: str
    shape: tuple = ()
    data: np.ndarray = None
    is_constant: bool = False
    is_variable: bool = False
    scale: object = None
    zero_point: object = 0
    axis: int = 0
    signature: tuple = None
    sparsity: object = None
    block_scales: "Tensor" = None

    def but(self, **changes):
        return replace(self, **changes)


def feed(data, type=None, **fields):
    data = np.asarray(data)
    default = {"float64": "float32", "int64": "int32", "complex128": "complex64"}
    type = type or default.get(data.dtype.name, data.dtype.name)
    return Tensor(type, data.shape, data.astype("int8" if type in PACKED_BITS else type), **fields)


def constant(data, type=None, **fields):
    tensor = data if isinstance(data, Tensor) else feed(data, type, **fields)
    return tensor.but(is_constant=True)


def make(kind, **fields):
    """A schema object, from fields named as in the schema."""
    table = getattr(schema, kind + "T")()
    for name, value in fields.items():
        attribute = re.sub("_(.)", lambda match: match[1].upper(), name)
        assert hasattr(table, attribute), f"{kind} has no {name}"
        setattr(table, attribute, value)
    return table


def options(kind, **fields):
    return make(kind + "Options", **fields)


class Graph:
    """A subgraph. Its inputs are the tensors that are read but never written, unless given."""

    def __init__(self, *inputs):
        self.declared_inputs = list(inputs)
        self.operators = []
        self.outputs = []

    def apply(self, name, inputs, outputs="float32", options=None, intermediates=()):
        """Plain numbers and lists among the inputs are constants. Bytes are custom options."""
        inputs = [x if x is None or isinstance(x, Tensor) else constant(x) for x in inputs]
        is_list = isinstance(outputs, list)
        outputs = [
            Tensor(x) if isinstance(x, str) else x for x in (outputs if is_list else [outputs])
        ]
        self.operators.append((name, inputs, outputs, options, intermediates))
        self.outputs = outputs
        return outputs if is_list else outputs[0]

    def returning(self, *outputs):
        self.outputs = list(outputs)
        return self

    @property
    def tensors(self):
        used = [x for _, ins, outs, _, more in self.operators for x in (*ins, *outs, *more) if x]
        used += [x.block_scales for x in used if x.block_scales]
        return list(dict.fromkeys(self.declared_inputs + used + self.outputs))

    @property
    def inputs(self):
        fed = [x for x in self.tensors if x.data is not None and not x.is_constant]
        return self.declared_inputs or fed


def stored_bytes(tensor):
    if tensor.type not in PACKED_BITS:
        return tensor.data.tobytes()
    bits = tensor.data.reshape(-1, 1) >> np.arange(PACKED_BITS[tensor.type]) & 1
    return np.packbits(bits, bitorder="little").tobytes()


def describe_quantization(tensor, index_of):
    if tensor.block_scales:
        size = tensor.shape[-1] // tensor.block_scales.shape[-1]
        scales = index_of(tensor.block_scales)
        details = make("BlockwiseQuantization", scales=scales, zero_points=-1, block_size=size)
        kind = schema.QuantizationDetails.BlockwiseQuantization
        return make("QuantizationParameters", details_type=kind, details=details)
    if tensor.scale is None:
        return None
    scales = np.atleast_1d(tensor.scale).astype("float32")
    zero_points = np.broadcast_to(tensor.zero_point, scales.shape).astype("int64")
    return make(
        "QuantizationParameters",
        scale=scales,
        zero_point=zero_points,
        quantized_dimension=tensor.axis,
    )


def add_buffer(model, contents):
    model.buffers.append(make("Buffer", data=np.frombuffer(contents, "uint8")))
    return len(model.buffers) - 1


def describe_tensor(model, tensor, index_of):
    return make(
        "Tensor",
        name=f"t{index_of(tensor)}",
        type=getattr(schema.TensorType, tensor.type.upper()),
        shape=list(tensor.shape or ()),
        has_rank=tensor.shape is not None,
        shape_signature=tensor.signature,
        buffer=add_buffer(model, stored_bytes(tensor)) if tensor.is_constant else 0,
        is_variable=tensor.is_variable,
        quantization=describe_quantization(tensor, index_of),
        sparsity=tensor.sparsity,
    )


def describe_operator(model, operator, index_of):
    name, inputs, outputs, settings, intermediates = operator
    code = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
    custom_code = name if code == schema.BuiltinOperator.CUSTOM else None
    version = 2 if name == "BROADCAST_TO" else 1  # It has no first version.
    model.operatorCodes.append(
        make(
            "OperatorCode",
            version=version,
            builtin_code=code,
            deprecated_builtin_code=min(code, 127),
            custom_code=custom_code,
        )
    )
    table = make(
        "Operator",
        opcode_index=len(model.operatorCodes) - 1,
        inputs=[index_of(x) if x else -1 for x in inputs],
        outputs=[index_of(x) for x in outputs],
        intermediates=[index_of(x) for x in intermediates],
    )
    kind = type(settings).__name__[:-1]
    if isinstance(settings, bytes):
        table.customOptions = list(settings)
    elif hasattr(schema.BuiltinOptions, kind):
        table.builtinOptionsType, table.builtinOptions = (
            getattr(schema.BuiltinOptions, kind),
            settings,
        )
    elif settings:
        table.builtinOptions2Type, table.builtinOptions2 = (
            getattr(schema.BuiltinOptions2, kind),
            settings,
        )
    return table


def describe_model(graphs):
    model = make("Model", version=3, buffers=[make("Buffer")], operator_codes=[], subgraphs=[])
    for graph in graphs:
        tensors = {x: index for index, x in enumerate(graph.tensors)}
        model.subgraphs.append(
            make(
                "SubGraph",
                tensors=[describe_tensor(model, x, tensors.get) for x in tensors],
                operators=[describe_operator(model, x, tensors.get) for x in graph.operators],
                inputs=[tensors[x] for x in graph.inputs],
                outputs=[tensors[x] for x in graph.outputs],
            )
        )
    return model


def serialize(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())
