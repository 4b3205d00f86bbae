"""Fourier transforms, complex numbers and detection."""

import numpy as np
from builder import Graph, constant, feed, options
from flatbuffers import flexbuffers
from oracle import case, floats, quantize, random, record


def complexes(*shape):
    return feed(floats(*shape).data + 1j * floats(*shape).data)


for shape, lengths in ((5, 1, 400), [1, 512]), ((2, 3, 6), [4, 8]), ((9, 40), [8, 32]):
    case(f"RFFT2D {shape} as {lengths}", [floats(*shape), lengths], "complex64")
for name in "REAL", "IMAG", "COMPLEX_ABS":
    case(name, [complexes(3, 7)])
case("MUL of complex numbers", [complexes(3, 5), complexes(5)], "complex64", options("Mul"))

graph = Graph()
spectrum = graph.apply("RFFT2D", [floats(6, 1, 16), [1, 16]], "complex64")
graph.apply("COMPLEX_ABS", [graph.apply("RESHAPE", [spectrum, [2, 3, -1]], "complex64")])
record("RFFT2D into a spectrogram", graph)


def corners(count):
    low = random.uniform(0, 1, (count, 2))
    return feed(np.c_[low, low + random.uniform(0.3, 0.8, (count, 2))])


for limit in 5, 70:
    inputs = [corners(60), floats(60, low=0, high=1), limit, 0.4, 0.2]
    case(f"NON_MAX_SUPPRESSION_V4 {limit=}", inputs, ["int32", "int32"])
    for sigma in 0.0, 0.3:
        case(
            f"NON_MAX_SUPPRESSION_V5 {limit=} {sigma=}",
            [*inputs, sigma],
            ["int32", "float32", "int32"],
        )


def detection(name, type=None, **changes):
    settings = {
        "num_classes": 3,
        "max_detections": 6,
        "max_classes_per_detection": 1,
        "nms_score_threshold": 0.3,
        "nms_iou_threshold": 0.5,
        "y_scale": 10.0,
        "x_scale": 9.0,
        "h_scale": 5.0,
        "w_scale": 4.0,
        **changes,
    }
    scores = feed(random.permutation(160).reshape(1, 40, 4) / 160)
    inputs = [floats(1, 40, 4), scores, constant(floats(40, 4, low=0.3, high=0.7))]
    inputs = [quantize(x, type) for x in inputs] if type else inputs
    case(
        f"TFLite_Detection_PostProcess {name}",
        inputs,
        ["float32"] * 4,
        bytes(flexbuffers.Dumps(settings)),
    )


detection("by box")
detection("of uint8", "uint8")
detection("with two classes a box", max_classes_per_detection=2)
detection("by class", use_regular_nms=True, detections_per_class=3)
detection("by class with places left", use_regular_nms=True, nms_score_threshold=0.98)
