"""Writes small valid models, to start fuzzing from, into FOLDER/onnx and FOLDER/tflite."""

import subprocess
import sys
from pathlib import Path

import onnx
from contrib import MODELS
from networks import NETWORKS

MOST_BYTES = 8192


def with_constants(case):
    """An ONNX node test whose later inputs are constants, so that mutations reach their values."""
    model = onnx.load(case / "model.onnx")
    for index, port in list(enumerate(model.graph.input))[1:]:
        if port.type.HasField("tensor_type"):
            tensor = onnx.load_tensor(case / f"test_data_set_0/input_{index}.pb")
            tensor.name = port.name
            model.graph.initializer.append(tensor)
            model.graph.input.remove(port)
    return model.SerializeToString()


folder = Path(sys.argv[1])
(folder / "onnx").mkdir(parents=True)
for case in (Path(onnx.__file__).parent / "backend/test/data/node").iterdir():
    content = with_constants(case)
    if len(content) <= MOST_BYTES:
        (folder / f"onnx/{case.name}.onnx").write_bytes(content)
for name, model in NETWORKS.items():
    onnx.save(model, folder / f"onnx/network_{name}.onnx")
for name, model in MODELS.items():
    onnx.save(model, folder / f"onnx/contrib_{name}.onnx")

generator = Path(__file__).parent.parent / "tflite/generate.py"
subprocess.run([sys.executable, generator, folder / "tflite"], check=True)
(folder / "tflite/cases.json").unlink()
