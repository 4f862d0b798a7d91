"""An *image* is all that a compact core needs to find one model's objects in one size of frame."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from haarware.errors import InputError
from haarware.geometry import Size
from haarware.hdl.detector.compact.capacity import LIMITS, WORD_BITS, Capacity
from haarware.hdl.detector.compact.compiler.layers import PlacedLayer, layer_words, network_needs
from haarware.hdl.detector.compact.compiler.scanning import ScanProgram
from haarware.hdl.detector.compact.compiler.stumps import stump_needs, stump_words
from haarware.hdl.detector.compact.ports import IMAGE_HEADER
from haarware.hdl.detector.options import CoreOptions
from haarware.hdl.detector.steps import StumpStep, cascade_steps
from haarware.model.cascade import Cascade
from haarware.model.circuits import check_circuit_can_run
from haarware.model.file import model_hash

_ALL_ONES = (1 << WORD_BITS) - 1
# The framer counts to a side less two.
LEAST_SIDE = 2


@dataclass(frozen=True)
class ModelImage:
    """Its bytes are the header, the `program`, the `model` and a CRC-32, in little-endian words."""

    capacity: Capacity
    header: dict[str, object]
    # With no padding.
    instructions: list[int]
    model: list[int]
    stages: list[list[PlacedLayer]]

    @classmethod
    def of(
        cls, cascade: Cascade, steps: Sequence[StumpStep], options: CoreOptions, capacity: Capacity
    ) -> Self:
        """The capacity's widths must suffice; its memories need not. See `memory_needs`."""
        stumps = stump_words(cascade, steps, capacity)
        weights, stages = layer_words(cascade, capacity, len(stumps))
        header = {
            "model_hash": model_hash(cascade),
            "frame": options.frame._asdict(),
            "window": cascade.window._asdict(),
            "model_words": len(stumps) + len(weights),
        }
        program = ScanProgram(cascade, options.levels(cascade), capacity, stages).words()
        return cls(capacity, header, program, stumps + weights, stages)

    @property
    def memory_needs(self) -> dict[str, int]:
        spans = (placed.span for stage in self.stages for placed in stage)
        return {
            "model_words": len(self.model),
            "program_words": len(self.instructions),
            "value_words": max(spans, default=1),
        }

    @property
    def program(self) -> list[int]:
        return self.instructions + [0] * (self.capacity.program_words - len(self.instructions))

    @cached_property
    def _body(self) -> bytes:
        header: bytes = (
            IMAGE_HEADER.const(self.header).as_bits().to_bytes(IMAGE_HEADER.size // 8, "little")
        )
        return header + np.array(self.program + self.model, "<u4").tobytes()

    @property
    def checksum(self) -> int:
        # zlib inverts the CRC on the way in and out, and the loader does not.
        return zlib.crc32(self._body, self.capacity.signature ^ _ALL_ONES) ^ _ALL_ONES

    def __bytes__(self) -> bytes:
        return self._body + self.checksum.to_bytes(WORD_BITS // 8, "little")


def width_needs(cascade: Cascade, steps: Sequence[StumpStep], capacity: Capacity) -> dict[str, int]:
    """What a model needs but for `ModelImage.memory_needs`, given the capacity's two shifts."""
    return stump_needs(cascade, steps, capacity) | network_needs(cascade, capacity)


def check_needs(needs: dict[str, int], limits: dict[str, int]) -> None:
    for name, words in LIMITS.items():
        if name in limits and needs.get(name, 0) > limits[name]:
            raise InputError(
                f"the model needs {needs[name]:,} {words}, and the compact core's limit is"
                f" {limits[name]:,}"
            )


def _check_frame(frame: Size, largest: Size) -> None:
    if not all(LEAST_SIDE <= side <= most for side, most in zip(frame, largest, strict=True)):
        raise InputError(
            f"the frame is {frame}, and the compact core's limits are {LEAST_SIDE}x{LEAST_SIDE}"
            f" and {largest}"
        )


def model_image(
    cascade: Cascade,
    frame: Size,
    capacity: Capacity,
    *,
    min_size: int | None = None,
    max_size: int | None = None,
) -> bytes:
    """The bytes to load, or an InputError that names the limit which the model passes."""
    check_circuit_can_run(cascade)
    _check_frame(frame, capacity.frame)
    if cascade.colour and not capacity.rgb:
        raise InputError("this model looks at colour, and the circuit takes grey video")
    steps = cascade_steps(cascade)
    check_needs(width_needs(cascade, steps, capacity), vars(capacity))
    options = CoreOptions(frame=frame, min_size=min_size, max_size=max_size)
    image = ModelImage.of(cascade, steps, options, capacity)
    check_needs(image.memory_needs, vars(capacity))
    return bytes(image)
