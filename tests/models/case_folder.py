"""Writes a case: a model, its inputs, and the outputs of ONNX Runtime with optimizations off."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import onnxruntime as ort

FLOAT_TOLERANCE = 0.001
QUANTIZED_TOLERANCE = 0.05


def open_oracle(model, optimizations=ort.GraphOptimizationLevel.ORT_DISABLE_ALL):
    options = ort.SessionOptions()
    options.graph_optimization_level = optimizations
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return ort.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])


def quantized_tolerances(model, inputs, expected):
    """A last bit can flip a rounding, and deep models amplify that. Where the oracle disagrees with
    itself, optimized and not, three times that disagreement is allowed."""
    optimized = open_oracle(model, ort.GraphOptimizationLevel.ORT_ENABLE_ALL).run(None, inputs)
    disagreements = [
        np.linalg.norm(a.astype(float) - b) / max(np.linalg.norm(b.astype(float)), 1e-3)
        for a, b in zip(optimized, expected)
    ]
    return [max(QUANTIZED_TOLERANCE, round(3 * error, 3)) for error in disagreements]


def write_tensor(folder, file, name, array):
    array.tofile(folder / file)
    return {"name": name, "type": array.dtype.name, "dims": list(array.shape), "file": file}


def write_case(folder, model, feeds, *, kind, source, licence):
    """`feeds` may have more names than the model takes. case.json is written last."""
    folder = Path(folder)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    try:
        os.link(Path(model).resolve(), folder / "model.onnx")  # Several cases share one model.
    except OSError:
        shutil.copyfile(model, folder / "model.onnx")

    oracle = open_oracle(model)
    inputs = {port.name: np.asarray(feeds[port.name]) for port in oracle.get_inputs()}
    expected = oracle.run(None, inputs)
    tolerances = [FLOAT_TOLERANCE] * len(expected)
    if kind == "quantized":
        tolerances = quantized_tolerances(model, inputs, expected)
    outputs = zip([port.name for port in oracle.get_outputs()], expected, tolerances)
    description = {
        "model": "model.onnx",
        "oracle": f"ONNX Runtime {ort.__version__}, optimizations off",
        "kind": kind,
        "source": source,
        "licence": licence,
        "inputs": [
            write_tensor(folder, f"input{i}.bin", name, array)
            for i, (name, array) in enumerate(inputs.items())
        ],
        "outputs": [
            {**write_tensor(folder, f"output{i}.bin", name, array), "tolerance": tolerance}
            for i, (name, array, tolerance) in enumerate(outputs)
        ],
    }
    (folder / "case.json").write_text(json.dumps(description, indent=1))
