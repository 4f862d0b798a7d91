"""The sizes that all blocks of `--boxes` share."""

from dataclasses import dataclass
from math import prod

from amaranth.lib import data

from haarware.geometry import Size
from haarware.hdl.lib.pipeline import bits_for
from haarware.hdl.video.words import Flag


@dataclass(frozen=True)
class Grouping:
    """Up to `capacity` hits from `levels` levels, which score at most `max_score`."""

    frame: Size
    window: Size
    levels: int
    max_score: int
    capacity: int

    @property
    def hit(self) -> data.StructLayout:
        return data.StructLayout(
            {
                "x": bits_for(self.frame.width - self.window.width),
                "y": bits_for(self.frame.height - self.window.height),
                "level": bits_for(self.levels - 1),
                "score": bits_for(self.max_score),
            }
        )

    def edges(self, extra_bits: int = 0) -> data.StructLayout:
        """`right` and `bottom` are just outside the box."""
        across, down = (bits_for(side) + extra_bits for side in self.frame)
        return data.StructLayout({"left": across, "top": down, "right": across, "bottom": down})

    @property
    def total_bits(self) -> int:
        return bits_for(self.capacity * self.max_score)

    @property
    def result(self) -> data.StructLayout:
        """A box, or with `end` set, the end of a frame and its flags."""
        return data.StructLayout(
            {"edges": self.edges(), "score": self.total_bits, "end": 1, "flags": len(Flag)}
        )

    @property
    def most_seeds(self) -> int:
        """Each seed's centre lies outside the seeds before it, so only so many fit in a frame."""
        sides = zip(self.frame, self.window, strict=True)
        return prod(2 * (frame - window) // (window + 1) + 1 for frame, window in sides)
