"""Video as a stream of beats."""

from dataclasses import dataclass

from amaranth.lib import data

from haarware.geometry import Size


def video_beat(size: int) -> data.StructLayout:
    """A beat of `size` bytes. One with `lost` set holds none: it says that some were dropped."""
    return data.StructLayout({"data": 8 * size, "user": 1, "last": 1, "lost": 1})


@dataclass(frozen=True)
class Raster:
    """Frames of one size, which come `pixels_per_clock` at a time."""

    frame: Size
    pixels_per_clock: int = 1

    @property
    def beats_per_line(self) -> int:
        return self.frame.width // self.pixels_per_clock
