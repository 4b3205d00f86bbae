"""Copies models from SOURCE to TARGET, with each of their whole numbers made absurd in turn.

A fuzzer seldom finds these in ONNX, where a larger varint is longer, and breaks the messages
around it. Only the first model of each kind is taken.
Arguments: SOURCE TARGET STRIDE, to keep one variant in STRIDE.
"""

import re
import sys
from functools import partial
from itertools import islice
from pathlib import Path
from random import Random

import numpy as np
import onnx
from onnx import numpy_helper

EXTREMES = [2**16, 2**28 + 1, 2**31 - 1, -(2**31), 2**63 - 1, -(2**63)]
LONGEST_LIST = 8
MIXTURES_PER_LIST = 20


def set_list(items, values):
    items[:] = values


def set_single(attribute, values):
    attribute.i = values[0]


def set_dims(dims, values):
    for dim, value in zip(dims, values):
        dim.dim_value = value


def set_tensor(tensor, values):
    array = numpy_helper.to_array(tensor)
    changed = np.array(values).astype(array.dtype).reshape(array.shape)
    tensor.CopyFrom(numpy_helper.from_array(changed, tensor.name))


def lists_of(graph):
    """Each list of numbers that may decide a size, with a function that replaces it."""
    for port in graph.input:
        dims = port.type.tensor_type.shape.dim
        yield [dim.dim_value or 2 for dim in dims], partial(set_dims, dims)
    for tensor in graph.initializer:
        if tensor.data_type in (tensor.INT32, tensor.INT64) or tensor.name in ("scales", "roi"):
            yield numpy_helper.to_array(tensor).ravel().tolist(), partial(set_tensor, tensor)
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.type == attribute.INT:
                yield [attribute.i], partial(set_single, attribute)
            yield list(attribute.ints), partial(set_list, attribute.ints)


def onnx_variants(model):
    lists = [entry for entry in lists_of(model.graph) if 0 < len(entry[0]) <= LONGEST_LIST]
    for values, replace in lists:
        for extreme in EXTREMES:
            choices = {(*values[:i], extreme, *values[i + 1 :]) for i in range(len(values))}
            for choice in sorted(choices | {(extreme,) * len(values)}):
                replace(choice)
                yield model.SerializeToString()
        replace(values)
    # Together they can cancel, as a pad and a stride do, or a zero among huge dimensions.
    dice = Random(1)
    for _ in range(MIXTURES_PER_LIST * len(lists)):
        extreme = dice.choice([2**15, 2**20, 2**28, 2**30 - 1, 2**31 - 1])
        for values, replace in lists:
            mixture = [dice.choice([value, 0, 1, extreme, extreme]) for value in values]
            replace(dice.choice([values, values, values, mixture, mixture, [extreme] * len(values)]))
        yield model.SerializeToString()


def tflite_variants(content):
    """Small words are dimensions, options and indices, among other things."""
    words = np.frombuffer(content, np.int32, len(content) // 4)
    for place in np.flatnonzero((words > 0) & (words < 12)):
        for extreme in EXTREMES[:4]:
            changed = words.copy()
            changed[place] = extreme
            yield changed.tobytes() + content[words.nbytes :]


def all_variants(source):
    kinds = set()
    for path in sorted(source.iterdir()):
        if path.suffix == ".onnx":
            model = onnx.load(path)
            kind = frozenset(
                (node.op_type, *(each.name for each in node.attribute)) for node in model.graph.node
            )
            variants = () if "expanded" in path.name else onnx_variants(model)
        else:
            kind = re.match("[A-Z_0-9]*", path.stem)[0], path.stem.endswith("int8")
            variants = tflite_variants(path.read_bytes())
        if kind not in kinds:
            for index, content in enumerate(variants):
                yield f"{path.stem}_{index}{path.suffix}", content
        kinds.add(kind)


source, target, stride = Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])
target.mkdir(parents=True, exist_ok=True)
for name, content in islice(all_variants(source), 0, None, stride):
    (target / name).write_bytes(content)
