"""The integer network that judges a cascade's hits. `docs/arithmetic.md` defines every field."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple, Self

from pydantic import FailFast, Field, StrictBool, StrictInt, model_validator

from haarware.geometry import Size
from haarware.model.record import Record

MAX_STAGES = 3
MAX_LAYERS = 16
MAX_CHANNELS = 1024
MAX_LAYER_VALUES = 2**18
MAX_WEIGHTS = 1_000_000
MAX_MULTIPLICATIONS = 100_000_000
MAX_LAYER_WEIGHT = 127
MAX_PIXEL_GAIN = 2**14 - 1
BONUS_LEVELS = 6
MIN_OUTPUT, MAX_OUTPUT = -(2**15), 2**15 - 1

# The outputs dx, dy and dz of a network that corrects its hits.
CORRECTIONS = 3
CORRECTION_BITS = 4
MAX_NUDGE = 4
# 4/5 and 5/4, with this many fraction bits.
RATIO_BITS = 16
TO_NEXT_LEVEL, TO_PREVIOUS_LEVEL = 52429, 81920
# A stage's `carry` is in 256ths.
CARRY_SHIFT = 8

Side = Annotated[StrictInt, Field(ge=1, le=128)]
Weight = Annotated[StrictInt, Field(ge=-MAX_LAYER_WEIGHT, le=MAX_LAYER_WEIGHT)]


class Shape(NamedTuple):
    """The values that enter or leave a layer."""

    width: int
    height: int
    channels: int


class Layer(Record):
    """A convolution with no padding. `weights[output]` runs by row, column and input channel."""

    kernel: tuple[Side, Side]
    stride: Side = 1
    shift: Annotated[StrictInt, Field(ge=0, le=31)]
    biases: Annotated[tuple[Annotated[StrictInt, Field(gt=-(2**31), lt=2**31)], ...], FailFast()]
    scales: Annotated[tuple[Annotated[StrictInt, Field(ge=0, le=255)], ...], FailFast()]
    weights: Annotated[
        tuple[Annotated[tuple[Weight, ...], FailFast()], ...],
        Field(min_length=1, max_length=MAX_CHANNELS),
        FailFast(),
    ]

    @property
    def outputs(self) -> int:
        return len(self.weights)

    @property
    def weight_count(self) -> int:
        return self.outputs * len(self.weights[0])

    def output_shape(self, source: Shape) -> Shape:
        width, height = self.kernel
        if width > source.width or height > source.height:
            raise ValueError(f"a {width}x{height} kernel exceeds its {Size(*source[:2])} input")
        if len(self.weights[0]) != (needed := width * height * source.channels):
            raise ValueError(
                f"a {width}x{height} kernel on {source.channels} channel(s) needs {needed} weights "
                f"for each output, not {len(self.weights[0])}"
            )
        across, down = (
            (source.width - width) // self.stride,
            (source.height - height) // self.stride,
        )
        if (values := (across + 1) * (down + 1) * self.outputs) > MAX_LAYER_VALUES:
            raise ValueError(f"a layer's {values} values exceed the limit of {MAX_LAYER_VALUES}")
        return Shape(across + 1, down + 1, self.outputs)

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if not len(self.biases) == len(self.scales) == self.outputs:
            raise ValueError("a layer needs one bias, scale and list of weights for each output")
        if len(set(map(len, self.weights))) > 1:
            raise ValueError("a layer's outputs must have equally many weights")
        for output, weights in enumerate(self.weights):
            largest = abs(self.biases[output]) + 255 * sum(map(abs, weights))
            if largest * self.scales[output] >= 2**31:
                raise ValueError(f"output {output}, once scaled, can exceed 32 bits")
        return self


class NetworkStage(Record):
    """Adds its output to `carry` 256ths of the score so far, and rejects a sum below `floor`.

    Coarse levels have fewer windows, each likelier to be an object, so each level up to
    `BONUS_LEVELS` also adds `level_bonus`.
    """

    carry: Annotated[StrictInt, Field(ge=0, le=1023)]
    level_bonus: Annotated[StrictInt, Field(ge=0, le=255)] = 0
    floor: Annotated[StrictInt, Field(ge=MIN_OUTPUT, le=MAX_OUTPUT)]
    layers: Annotated[tuple[Layer, ...], Field(min_length=1, max_length=MAX_LAYERS), FailFast()]

    @property
    def outputs(self) -> int:
        return self.layers[-1].outputs

    @property
    def weight_count(self) -> int:
        return sum(layer.weight_count for layer in self.layers)

    def shapes(self, window: Size) -> Iterator[Shape]:
        """Yield the shape of the input, and then of each layer's output."""
        shape = Shape(*window, 1)
        yield shape
        for layer in self.layers:
            shape = layer.output_shape(shape)
            yield shape

    def multiplications(self, window: Size) -> int:
        """The products of a weight and an input that one window takes."""
        _, *shapes = self.shapes(window)
        return sum(
            shape.width * shape.height * layer.weight_count
            for layer, shape in zip(self.layers, shapes, strict=True)
        )


class Network(Record):
    """Stages that each see a window's pixels, less their mean and over their contrast."""

    gain: Annotated[StrictInt, Field(ge=0, lt=2**31)]
    damping: Annotated[StrictInt, Field(ge=1, lt=2**21)]
    corrects: StrictBool = False
    score_shift: Annotated[StrictInt, Field(ge=0, le=31)] = 0
    stages: Annotated[
        tuple[NetworkStage, ...], Field(min_length=1, max_length=MAX_STAGES), FailFast()
    ]

    @property
    def weight_count(self) -> int:
        return sum(stage.weight_count for stage in self.stages)

    def multiplications(self, window: Size) -> int:
        """The products that one window takes, if it passes through every stage."""
        return sum(stage.multiplications(window) for stage in self.stages)

    def check_fit(self, window: Size, classes: int) -> None:
        """Raise ValueError unless the layers lead from this window to these classes."""
        last = classes + CORRECTIONS * self.corrects
        for number, stage in enumerate(self.stages):
            *_, shape = stage.shapes(window)
            wanted = last if number == len(self.stages) - 1 else 1
            if shape != (1, 1, wanted):
                raise ValueError(
                    f"network stage {number} must end in 1x1 with {wanted} output(s), "
                    f"not {Size(*shape[:2])} with {shape.channels}"
                )
        if self.weight_count > MAX_WEIGHTS:
            raise ValueError(f"{self.weight_count} weights exceed the limit of {MAX_WEIGHTS}")
        if (count := self.multiplications(window)) > MAX_MULTIPLICATIONS:
            raise ValueError(
                f"{count} multiplications a window exceed the limit of {MAX_MULTIPLICATIONS}"
            )
