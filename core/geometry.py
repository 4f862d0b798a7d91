"""Sizes, pyramid levels and hits: the coordinates that software and circuit share."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from haarware.errors import InputError

# More than the largest picture has.
MAX_LEVEL = 47


class Size(NamedTuple):
    width: int
    height: int

    @classmethod
    def parse(cls, text: str) -> "Size":
        """Read `640x480`."""
        match = re.fullmatch(r"\s*(\d{1,9})\s*[xX\u00d7]\s*(\d{1,9})\s*", text)
        if not match:
            raise InputError(f"a size is WIDTHxHEIGHT, such as 640x480, not {text!r}")
        return cls(int(match[1]), int(match[2]))

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"


class Level(NamedTuple):
    """One picture of the pyramid. One that is not `scanned` only serves to make the next."""

    number: int
    width: int
    height: int
    scanned: bool

    @property
    def size(self) -> Size:
        return Size(self.width, self.height)


class Hit(NamedTuple):
    """A window that the model accepts, by its top left corner in its level."""

    level: int
    x: int
    y: int
    score: int


def pyramid_levels(
    frame: Size,
    window: Size,
    *,
    min_size: int | None = None,
    max_size: int | None = None,
    border: int = 0,
    widths: Sequence[int] = (),
) -> list[Level]:
    """List the levels from the frame itself down to the last scanned one, or none.

    `min_size` and `max_size` bound an object's width in frame pixels. `widths` are those of the
    model's objects in the window; by default they fill it.
    """
    for name, size in (("smallest", min_size), ("largest", max_size)):
        if size is not None and size < 1:
            raise InputError(f"the {name} object size must be positive, not {size}")
    if min_size and max_size and min_size > max_size:
        raise InputError(f"the smallest object size, {min_size}, exceeds the largest, {max_size}")
    levels: list[Level] = []
    width, height = frame
    narrowest, widest = min(widths, default=window.width), max(widths, default=window.width)
    # The level's scale is numerator / denominator.
    numerator = denominator = 1
    while all(window_grid(Size(width, height), window, 1, border)):
        if max_size and narrowest * numerator > max_size * denominator:
            break
        scanned = widest * numerator >= (min_size or 0) * denominator
        levels.append(Level(len(levels), width, height, scanned))
        width, height = width * 4 // 5, height * 4 // 5
        numerator, denominator = numerator * 5, denominator * 4
    return levels if levels and levels[-1].scanned else []


def window_grid(level: Size, window: Size, stride: int, border: int) -> Size:
    """How many windows a level has, across and down."""
    across, down = (
        max((side + 2 * border - own) // stride + 1, 0) if side else 0
        for side, own in zip(level, window, strict=True)
    )
    return Size(across, down)
