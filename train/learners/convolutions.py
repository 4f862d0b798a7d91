"""A small convolutional network in floating point: its outputs, and its gradients."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from haarware.geometry import Size
from haarware.train.learners.products import (
    LANES,
    Floats,
    Places,
    gate_and_sum,
    gathered_product,
    scatter_add,
)

_LINEAR = -np.inf


class LayerShape(NamedTuple):
    """One layer: it turns `channels` at each point of `size` into `outputs` at fewer points."""

    size: Size
    channels: int
    kernel: Size
    stride: int
    outputs: int

    @property
    def output_size(self) -> Size:
        width, height = (np.subtract(self.size, self.kernel) // self.stride + 1).tolist()
        return Size(width, height)

    @property
    def fan_in(self) -> int:
        return self.kernel.width * self.kernel.height * self.channels

    @property
    def weights(self) -> int:
        return self.fan_in * self.outputs


class FloatLayer(NamedTuple):
    """`weights[input, output]` and `biases[output]`, padded with zeros to whole vectors.

    Gradients have the same form.
    """

    weights: Floats
    biases: Floats


def random_layers(shapes: Sequence[LayerShape], rng: np.random.Generator) -> list[FloatLayer]:
    """He's initialisation, but with a quiet last layer."""
    layers = []
    for shape in shapes:
        spread = (2 / shape.fan_in) ** 0.5 * (0.1 if shape is shapes[-1] else 1)
        weights = _zeros(shape.fan_in, _padded(shape.outputs))
        weights[:, : shape.outputs] = rng.normal(0, spread, (shape.fan_in, shape.outputs))
        layers.append(FloatLayer(weights, _zeros(weights.shape[1])))
    return layers


def forward(
    shapes: Sequence[LayerShape], layers: Sequence[FloatLayer], inputs: Floats
) -> list[Floats]:
    """The `inputs[window, y, x]`, then each layer's `outputs[window and point, channel]`.

    All but the last layer are rectified.
    """
    values = [inputs.reshape(-1, 1)]
    for shape, layer in zip(shapes, layers, strict=True):
        rows, columns = _patches(shape, len(inputs), values[-1].shape[1])
        outputs = np.empty((len(rows), len(layer.biases)), np.float32)
        least = _LINEAR if layer is layers[-1] else 0.0
        gathered_product(values[-1], rows, columns, *layer, least, outputs)
        values.append(outputs)
    return values


def backward(
    shapes: Sequence[LayerShape],
    layers: Sequence[FloatLayer],
    values: Sequence[Floats],
    slopes: Floats,
) -> list[FloatLayer]:
    """The loss's gradients, from `forward`'s values and the loss's slope at each last output."""
    count, gradients = len(slopes), []
    for number in reversed(range(len(shapes))):
        shape, (weights, biases), inputs = shapes[number], layers[number], values[number]
        rows, columns = _patches(shape, count, inputs.shape[1])
        gradient = FloatLayer(np.empty_like(weights), np.zeros_like(biases))
        least = _LINEAR if number == len(shapes) - 1 else 0.0
        gate_and_sum(slopes, values[number + 1], least, gradient.biases)
        zeros = _zeros(max(_padded(shape.fan_in), len(biases)))
        gathered_product(inputs, columns, rows, slopes, zeros, _LINEAR, gradient.weights)
        gradients.append(gradient)
        if number:
            transposed = _zeros(shape.outputs, _padded(shape.fan_in))
            transposed[:, : shape.fan_in] = weights.T[: shape.outputs]
            patches = np.empty((len(rows), transposed.shape[1]), np.float32)
            starts, channels = np.arange(0, slopes.size, len(biases)), np.arange(shape.outputs)
            gathered_product(slopes, starts, channels, transposed, zeros, _LINEAR, patches)
            slopes = np.zeros_like(inputs)
            scatter_add(patches, rows, columns, slopes)
    return gradients[::-1]


@lru_cache(maxsize=64)
def _patches(shape: LayerShape, windows: int, pitch: int) -> tuple[Places, Places]:
    """Where each patch starts, and its numbers' offsets, in inputs of `pitch` numbers a point."""
    (width, height), (across, down) = shape.size, shape.output_size
    places = np.arange(height * width * pitch).reshape(height, width, pitch)
    starts = places[:: shape.stride, :: shape.stride, 0][:down, :across]
    offsets = places[: shape.kernel.height, : shape.kernel.width, : shape.channels]
    return np.add.outer(np.arange(windows) * places.size, starts).ravel(), offsets.flatten()


def _padded(count: int) -> int:
    return -(-count // LANES) * LANES


def _zeros(*shape: int) -> Floats:
    return np.zeros(shape, np.float32)
