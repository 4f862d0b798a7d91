"""What enters and leaves the network."""

from dataclasses import dataclass

from amaranth import Shape, signed
from amaranth.lib import data

from haarware.hdl.lib.pipeline import bits_for


@dataclass(frozen=True)
class HitRange:
    """What the cascade's hits can be. A frame's end carries a `mark`, which passes unchanged."""

    levels: int
    x: range
    y: range
    score_bits: int
    contrast_bits: int
    mark_bits: int

    @property
    def header(self) -> data.StructLayout:
        """A hit or, with `end`, the end of a frame."""
        return data.StructLayout(
            {
                "end": 1,
                "mark": self.mark_bits,
                "level": bits_for(self.levels - 1),
                "x": Shape.cast(self.x),
                "y": Shape.cast(self.y),
                "score": self.score_bits,
            }
        )

    @property
    def proposal(self) -> data.StructLayout:
        return data.StructLayout({**self.header.members, "contrast": self.contrast_bits})

    @property
    def result(self) -> data.StructLayout:
        """As wide as in a hit word. Of an end, only the mark has a meaning."""
        hit = {"level": 8, "x": signed(16), "y": signed(16), "score": 16, "class_index": 8}
        return data.StructLayout({"end": 1, "mark": self.mark_bits, **hit})


def pixel_beat(pixels: int) -> data.StructLayout:
    """Part of a window's column, the top pixel first."""
    return data.StructLayout({"valid": 1, "column": data.ArrayLayout(8, pixels)})
