"""The sizes that all blocks of `--boxes` share."""

from dataclasses import dataclass
from math import prod
from typing import Self

from amaranth.lib import data

from haarware.geometry import Size
from haarware.grouping import LEVEL_SCALES, SCALE_BITS
from haarware.hdl.lib.pipeline import bits_for
from haarware.hdl.lib.words import END_WORD
from haarware.model.cascade import Cascade
from haarware.model.network import MAX_NUDGE


@dataclass(frozen=True)
class Grouping:
    """Up to `capacity` hits from `levels` levels, which score at most `max_score`.

    `sizes` has each class's box, in the window's pixels. A window may lie outside its level by
    `overhang` pixels. So that nothing need be signed, positions are stored plus that, and edges
    plus the `margin`.
    """

    frame: Size
    window: Size
    levels: int
    max_score: int
    capacity: int
    sizes: tuple[Size, ...]
    overhang: int

    @classmethod
    def of(cls, cascade: Cascade, frame: Size, levels: int, capacity: int) -> Self:
        """For the hits that a model finds in the first `levels` levels of a frame."""
        window, overhang = cascade.window, cascade.border
        if cascade.network and cascade.network.corrects:
            # A level down, the overhang grows by a quarter. A level up, the window gains a tenth
            # on each side. Each rounds by under a pixel, and so does the level's size.
            overhang = (overhang + MAX_NUDGE) * 5 // 4 + max(window) // 10 + 3
            levels += 1
        sizes = cascade.object_sizes
        return cls(frame, window, levels, cascade.max_hit_score, capacity, sizes, overhang)

    @property
    def margin(self) -> int:
        """How far outside the frame an edge can lie before it is clipped."""
        larger = (
            own - side for size in self.sizes for own, side in zip(size, self.window, strict=True)
        )
        half_pixels = 2 * self.overhang + max(0, *larger)
        scale: int = LEVEL_SCALES[self.levels - 1]
        return -(-half_pixels * scale >> SCALE_BITS + 1)

    @property
    def class_field(self) -> dict[str, int]:
        """Of a hit or a box; none if there is one class."""
        return {"class_index": bits_for(len(self.sizes) - 1)} if len(self.sizes) > 1 else {}

    @property
    def hit(self) -> data.StructLayout:
        return data.StructLayout(
            {
                "x": bits_for(self.frame.width - self.window.width + 2 * self.overhang),
                "y": bits_for(self.frame.height - self.window.height + 2 * self.overhang),
                "level": bits_for(self.levels - 1),
                "score": bits_for(self.max_score),
                **self.class_field,
            }
        )

    @property
    def edges(self) -> data.StructLayout:
        """Inside the frame. `right` and `bottom` are just outside the box."""
        return _edge_layout(*map(bits_for, self.frame))

    @property
    def loose_bits(self) -> tuple[int, int]:
        """Of an edge that is not yet clipped, across and down."""
        across, down = (bits_for(side + 2 * self.margin) for side in self.frame)
        return across, down

    @property
    def total_bits(self) -> int:
        return bits_for(self.capacity * self.max_score)

    @property
    def sums(self) -> data.StructLayout:
        """Of each member's edges times its score."""
        return _edge_layout(*(bits + self.total_bits for bits in self.loose_bits))

    @property
    def result(self) -> data.StructLayout:
        """A box, or with `end` set, the end of a frame and its flags."""
        box = {"edges": self.edges, "score": self.total_bits, **self.class_field}
        return data.StructLayout({**box, "end": 1, "flags": END_WORD["faults"].width})

    @property
    def most_seeds(self) -> int:
        """Each seed's centre lies outside earlier seeds of its class, so only so many fit."""
        sides = zip(self.frame, self.window, strict=True)
        spans = [frame - window + 2 * self.margin for frame, window in sides]
        return sum(
            prod(2 * span // (own + 1) + 1 for span, own in zip(spans, size, strict=True))
            for size in self.sizes
        )


def _edge_layout(across: int, down: int) -> data.StructLayout:
    return data.StructLayout({"left": across, "top": down, "right": across, "bottom": down})
