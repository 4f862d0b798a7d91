"""From a network's real numbers to a model's integers."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from haarware.model.network import Layer
from haarware.train.learners.convolutions import FloatLayer, LayerShape, forward
from haarware.train.learners.products import Floats

# Four bits with the sign: a circuit stores nine in a RAM's word, and fits two in a multiplier.
MAX_WEIGHT = 7
# An output's weights are clipped at this many times their root mean square, for finer steps.
CLIP = 3.2
# The integer input is INPUT_ZERO + INPUT_UNIT * the real one.
INPUT_ZERO, INPUT_UNIT = 128, 32
MAX_ACTIVATION = 255
MAX_SCALE = 255
_UNCLIPPED = 0.9999


def real_inputs(inputs: NDArray[np.uint8]) -> Floats:
    return (inputs.astype(np.float32) - INPUT_ZERO) * np.float32(1 / INPUT_UNIT)


def rounded(layers: Sequence[FloatLayer]) -> list[FloatLayer]:
    """The layers with only the weights that a model can hold."""
    return [FloatLayer(np.multiply(*_levels(weights)), biases) for weights, biases in layers]


def integer_layers(
    shapes: Sequence[LayerShape],
    layers: Sequence[FloatLayer],
    inputs: Floats,
    units: Sequence[float],
) -> tuple[Layer, ...]:
    """Integer layers whose last outputs are the real ones times `units`.

    Each hidden layer's eight bits span the values that it takes on `inputs`.
    """
    hidden = forward(shapes, rounded(layers), inputs)[1:-1]
    spans = [max(float(np.quantile(values, _UNCLIPPED)), 1e-3) for values in hidden]
    output_units = [*(np.array(MAX_ACTIVATION / span) for span in spans), np.array(units)]
    result, input_zero, input_unit = [], INPUT_ZERO, np.array(INPUT_UNIT)
    for shape, layer, output_unit in zip(shapes, layers, output_units, strict=True):
        levels, steps = (part[..., : shape.outputs] for part in _levels(layer.weights))
        factors = steps / input_unit * output_unit
        shift = int(np.clip(math.log2(MAX_SCALE / factors.max()), 0, 31))
        scales = np.rint(factors * 2.0**shift).clip(1, MAX_SCALE)
        # The shift rounds down, so the bias carries half of an output's unit.
        biases = (layer.biases[: shape.outputs] * output_unit + 0.5) * 2.0**shift / scales
        biases -= input_zero * levels.sum(axis=0)
        most = (2**31 - 1) // scales - MAX_ACTIVATION * np.abs(levels).sum(axis=0)
        result.append(
            Layer(
                kernel=shape.kernel,
                stride=shape.stride,
                weights=levels.T.astype(int).tolist(),
                biases=np.rint(biases).clip(-most, most).astype(int).tolist(),
                scales=scales.astype(int).tolist(),
                shift=shift,
            )
        )
        input_zero, input_unit = 0, output_unit
    return tuple(result)


def _levels(weights: Floats) -> tuple[Floats, Floats]:
    """Whole numbers, and each output's step, whose products are nearest to the weights."""
    spread = np.sqrt(np.einsum("ko,ko->o", weights, weights) / len(weights))
    steps = np.minimum(np.abs(weights).max(axis=0), CLIP * spread) / MAX_WEIGHT + np.float32(1e-12)
    return np.rint(weights / steps).clip(-MAX_WEIGHT, MAX_WEIGHT), steps
