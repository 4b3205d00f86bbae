"""Operators with state. Each case runs three times, so that the state matters."""

import numpy as np
from builder import Tensor, options
from oracle import (
    RELU,
    TANH,
    alone,
    fitting,
    floats,
    integer_bias,
    quantize,
    record,
    symmetric,
    weights,
)

BATCH, STEPS, FEATURES, UNITS, WIDTH = 2, 4, 6, 5, 3

# LiteRT rounds the state to 8 bits at each step of a dynamic-range layer, and we do not.
DYNAMIC = {"tolerance": 0.02}


def state(*shape, like=None):
    return (like or Tensor("float32")).but(shape=shape, is_variable=True)


def stateful(name, inputs, outputs, settings, intermediates=(), **more):
    graph = alone(name.split()[0], inputs, outputs, settings, intermediates)
    runs = [[x.but(data=np.roll(x.data, shift)) for x in graph.inputs] for shift in (1, 2)]
    record(name, graph, more_runs=runs, **more)


def sequence(time_major):
    return floats(*((STEPS, BATCH) if time_major else (BATCH, STEPS)), FEATURES, low=-1, high=1)


def dynamic(inputs):
    return [symmetric(x) if x and x.is_constant and len(x.shape) == 2 else x for x in inputs]


# ---- RNN ----


def rnn():
    return [
        weights(UNITS, FEATURES),
        weights(UNITS, UNITS, size=0.5),
        weights(UNITS),
        state(BATCH, UNITS),
    ]


inputs = [floats(BATCH, FEATURES), *rnn()]
stateful("RNN", inputs, "float32", options("RNN", fused_activation_function=RELU))
stateful("RNN dynamic", dynamic(inputs), "float32", options("RNN"), **DYNAMIC)
for time_major in False, True:
    fields = {"time_major": time_major, "fused_activation_function": TANH}
    stateful(
        f"UNIDIRECTIONAL_SEQUENCE_RNN {time_major=}",
        [sequence(time_major), *rnn()],
        "float32",
        options("SequenceRNN", **fields),
    )
    both = [sequence(time_major), *rnn(), *rnn()]
    name = f"BIDIRECTIONAL_SEQUENCE_RNN {time_major=}"
    apart, merged = (
        options("BidirectionalSequenceRNN", merge_outputs=x, **fields) for x in (False, True)
    )
    stateful(name, [*both, None, None, None], ["float32"] * 2, apart)
    auxiliary = [sequence(time_major), weights(UNITS, FEATURES), weights(UNITS, FEATURES)]
    stateful(f"{name} auxiliary", [*both, *auxiliary], "float32", merged)
    if time_major:  # Otherwise LiteRT ignores the second input.
        stateful(f"{name} side by side", [*both, auxiliary[0], None, None], "float32", merged)

# ---- LSTM ----


def lstm(coupled=False, peepholes=False, projected=False, normalized=False):
    """The weights, the states and the norms' scales."""
    width = WIDTH if projected else UNITS

    def gates(*shape, count=4, present=True):
        return [
            weights(*shape) if present and (gate or not coupled) else None for gate in range(count)
        ]

    projection = [weights(width, UNITS), weights(width)] if projected else [None, None]
    parameters = [
        *gates(UNITS, FEATURES),
        *gates(UNITS, width),
        *gates(UNITS, count=3, present=peepholes),
        *gates(UNITS),
        *projection,
    ]
    return parameters, [state(BATCH, width), state(BATCH, UNITS)], gates(UNITS, present=normalized)


def flat(groups):
    return [x for group in groups for x in group]


clips = {"fused_activation_function": TANH, "cell_clip": 0.9, "proj_clip": 0.6}
for features in (
    [],
    ["coupled", "peepholes"],
    ["peepholes", "projected"],
    ["normalized", "projected"],
    ["coupled", "normalized"],
):
    parameters = flat(lstm(**dict.fromkeys(features, True)))
    name = " ".join(features) or "plain"
    stateful(
        f"LSTM {name}",
        [floats(BATCH, FEATURES), *parameters],
        "float32",
        options("LSTM", **clips),
        tolerance=1e-4,
    )
    for time_major in False, True:
        settings = options("UnidirectionalSequenceLSTM", time_major=time_major, **clips)
        stateful(
            f"UNIDIRECTIONAL_SEQUENCE_LSTM {name} {time_major=}",
            [sequence(time_major), *parameters],
            "float32",
            settings,
            tolerance=1e-4,
        )

plain = options("UnidirectionalSequenceLSTM", fused_activation_function=TANH)
stateful(
    "UNIDIRECTIONAL_SEQUENCE_LSTM dynamic",
    dynamic([sequence(False), *flat(lstm())]),
    "float32",
    plain,
    **DYNAMIC,
)

for time_major in False, True:
    (forward, forward_states, _), (backward, backward_states, _) = lstm(peepholes=True), lstm()
    both = [sequence(time_major), *forward, *backward, *forward_states, *backward_states]
    name = f"BIDIRECTIONAL_SEQUENCE_LSTM {time_major=}"
    apart, merged = (
        options("BidirectionalSequenceLSTM", time_major=time_major, merge_outputs=x, **clips)
        for x in (False, True)
    )
    stateful(name, [*both, *[None] * 9], ["float32"] * 2, apart)
    if time_major:  # Otherwise LiteRT's answers differ from its own for the transposed input.
        auxiliary = [sequence(time_major), *(weights(UNITS, FEATURES) for _ in range(8))]
        stateful(f"{name} auxiliary", [*both, *auxiliary], "float32", merged)


def integer_lstm(**features):
    """int8 input, weights and output, with an int16 cell state."""
    parameters, (state_before, cell_before), norms = lstm(**features)
    x, hidden = quantize(sequence(False), "int8"), fitting("int8", np.array([-1, 1]))
    output = fitting("int8", np.array([-3, 3])) if features.get("projected") else hidden
    matrices = [matrix and symmetric(matrix) for matrix in parameters[:8]]
    peepholes, norms = (
        [v and symmetric(v, type="int16") for v in vectors] for vectors in (parameters[8:11], norms)
    )
    biases = [
        bias and integer_bias(bias, norm.scale / 1024 if norm else x.scale * matrix.scale)
        for bias, matrix, norm in zip(parameters[11:15], matrices, norms)
    ]
    projection = parameters[15] and symmetric(parameters[15])
    projection_bias = projection and integer_bias(parameters[16], hidden.scale * projection.scale)
    states = [
        state(*state_before.shape, like=output),
        state(*cell_before.shape, like=Tensor("int16", scale=2**-12)),
    ]
    stateful(
        " ".join(["UNIDIRECTIONAL_SEQUENCE_LSTM int8", *features]),
        [x, *matrices, *peepholes, *biases, projection, projection_bias, *states, *norms],
        output,
        plain,
        intermediates=[
            *(Tensor("int16", (0,), scale=2**-12) for _ in range(4)),
            hidden.but(shape=(0,)),
        ],
    )


integer_lstm()
integer_lstm(coupled=True, peepholes=True)
integer_lstm(normalized=True, projected=True)

# ---- SVDF ----

RANK, MEMORY = 2, 3
x, features, times, bias = (
    floats(BATCH, FEATURES),
    weights(UNITS * RANK, FEATURES),
    weights(UNITS * RANK, MEMORY),
    weights(UNITS),
)
memory = state(BATCH, UNITS * RANK * MEMORY)
settings = options("SVDF", rank=RANK, fused_activation_function=RELU)
stateful("SVDF", [x, features, times, bias, memory], "float32", settings)
stateful("SVDF dynamic", dynamic([x, features, times, None, memory]), "float32", settings)
times, memory = symmetric(times, type="int16"), memory.but(type="int16", scale=1 / 2048)
inputs = [
    quantize(x, "int8"),
    symmetric(features),
    times,
    integer_bias(bias, memory.scale * times.scale),
    memory,
]
stateful("SVDF int8", inputs, fitting("int8", np.array([0, 8])), settings)
