"""Prints the onnx package's node tests as JSON, with their values if all are numeric tensors."""

import base64
import json
from pathlib import Path

import onnx
from onnx import numpy_helper

TYPES = "float32 float64 float16 bfloat16 bool int8 int16 int32 int64 uint8 uint16 uint32 uint64"


def read_tensor(name, path):
    array = numpy_helper.to_array(onnx.load_tensor(path))
    if array.dtype.name not in TYPES.split():
        return None
    data = base64.b64encode(array.tobytes()).decode()
    return {"name": name, "type": array.dtype.name, "dims": array.shape, "file": data}


def read_values(folder, prefix, ports):
    return [
        read_tensor(port.name, folder / f"test_data_set_0/{prefix}_{index}.pb")
        if port.type.HasField("tensor_type")
        else None
        for index, port in enumerate(ports)
    ]


def read_case(folder):
    graph = onnx.load(folder / "model.onnx").graph
    inputs = read_values(folder, "input", graph.input)
    outputs = read_values(folder, "output", graph.output)
    case = {"name": folder.name, "path": str(folder / "model.onnx")}
    if None not in inputs + outputs:
        case |= {"inputs": inputs, "outputs": outputs}
    return case


root = Path(onnx.__file__).parent / "backend/test/data/node"
print(json.dumps([read_case(folder) for folder in sorted(root.iterdir())]))
