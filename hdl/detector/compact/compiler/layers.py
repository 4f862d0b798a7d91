"""A network's layers as model words, and their places in the ring of values."""

from dataclasses import dataclass
from itertools import product
from math import prod

import numpy as np

from haarware.hdl.detector.compact.capacity import WORD_BITS, Capacity
from haarware.hdl.detector.compact.compiler.packing import split, trailing_zeros
from haarware.hdl.detector.compact.formats import output_record, output_record_words, weight_origin
from haarware.hdl.lib.pipeline import bits_for, signed_shape
from haarware.hdl.lib.roms import packer
from haarware.model.cascade import Cascade
from haarware.model.network import Layer, Shape

# What 4 bits hold, as `weight_origin` less the weight.
_SMALL_WEIGHTS = range(-7, 9)


@dataclass(frozen=True)
class PlacedLayer:
    """Its input has this `shape` and lies at `source`. Its words begin at `weights`."""

    layer: Layer
    shape: Shape
    source: int
    weights: int

    @property
    def inputs(self) -> int:
        """Of one output."""
        return len(self.layer.weights[0])

    @property
    def pitch(self) -> int:
        return self.shape.width * self.shape.channels

    @property
    def positions(self) -> list[int]:
        """The address of each position's first input, in the order of the outputs."""
        across, down, _ = self.layer.output_shape(self.shape)
        stride, channels = self.layer.stride, self.shape.channels
        places = product(range(down), range(across))
        return [self.source + stride * (y * self.pitch + x * channels) for y, x in places]

    @property
    def target(self) -> int:
        """The highest address from which the outputs overwrite no input that is still wanted."""
        return min(at - count * self.layer.outputs for count, at in enumerate(self.positions, 1))

    @property
    def span(self) -> int:
        """The bytes that it takes of the ring."""
        return self.source + prod(self.shape) - self.target

    def group_words(self, capacity: Capacity) -> int:
        """Of a whole group of outputs."""
        return self.inputs + capacity.lanes * output_record_words(capacity)


def layer_words(
    cascade: Cascade, capacity: Capacity, first: int
) -> tuple[list[int], list[list[PlacedLayer]]]:
    """The words to put at address `first`, and each stage's layers. A stage's input lies at 0."""
    words: list[int] = []
    stages = []
    for stage in cascade.network.stages if cascade.network else ():
        placed: list[PlacedLayer] = []
        for layer, shape in zip(stage.layers, stage.shapes(cascade.window), strict=False):
            source = placed[-1].target if placed else 0
            placed.append(PlacedLayer(layer, shape, source, first + len(words)))
            words += _words(layer, capacity)
        stages.append(placed)
    return words, stages


def _words(layer: Layer, capacity: Capacity) -> list[int]:
    words, pack_record = [], packer(output_record(capacity))
    record_words = output_record_words(capacity)
    codes, scales = weight_origin(capacity) - np.array(layer.weights), _scales(layer, capacity)
    for first in range(0, layer.outputs, capacity.lanes):
        group = codes[first : first + capacity.lanes]
        words += (2 ** (capacity.weight_bits * np.arange(len(group))) @ group).tolist()
        for output in range(first, first + len(group)):
            record = pack_record({"bias": layer.biases[output], "scale": scales[output]})
            words += split(record, WORD_BITS, record_words)
    return words


def _scales(layer: Layer, capacity: Capacity) -> list[int]:
    """Every layer has the core's shift, so its own is made up for in its scales."""
    return [scale << capacity.scale_shift >> layer.shift for scale in layer.scales]


def network_needs(cascade: Cascade, capacity: Capacity) -> dict[str, int]:
    """What the network needs of a core with this one's `scale_shift`, by `Capacity`'s fields."""
    needs: dict[str, int] = {}
    for stage in cascade.network.stages if cascade.network else ():
        for layer in stage.layers:
            for name, bits in _layer_needs(layer, capacity).items():
                needs[name] = max(needs.get(name, 0), bits)
    return needs


def _layer_needs(layer: Layer, capacity: Capacity) -> dict[str, int]:
    weights, shift = np.array(layer.weights), layer.shift
    lowest = 255 * weights.clip(max=0).sum(axis=1) + layer.biases
    highest = 255 * weights.clip(min=0).sum(axis=1) + layer.biases
    return {
        "weight_bits": 4 if np.isin(weights, _SMALL_WEIGHTS).all() else 8,
        "sum_bits": signed_shape(int(lowest.min()), int(highest.max())).width,
        "bias_bits": signed_shape(min(layer.biases), max(layer.biases)).width,
        "scale_shift": max(shift - trailing_zeros(scale, shift) for scale in layer.scales),
        "scale_bits": bits_for(max(_scales(layer, capacity))),
    }
