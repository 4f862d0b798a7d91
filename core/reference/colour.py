"""The one channel that a model scans."""

import numpy as np
from numpy.typing import NDArray

from haarware.media.pictures import Grey, Picture, as_colour, as_grey
from haarware.model.cascade import Colour
from haarware.runtime.kernel import bare_kernel


def as_channel(picture: Picture, colour: Colour | None) -> Grey:
    """The picture's grey or, given a model's `colour`, that projection of red, green and blue."""
    if colour is None:
        return as_grey(picture)
    rgb = as_colour(picture)
    channel = np.empty(rgb.shape[:2], np.uint8)
    _project(rgb.reshape(-1), *colour.weights, colour.offset, channel.reshape(-1))
    return channel


@bare_kernel
def _project(
    rgb: NDArray[np.uint8], red: int, green: int, blue: int, offset: int, channel: Grey
) -> None:
    for pixel in range(len(channel)):
        total = red * rgb[3 * pixel] + green * rgb[3 * pixel + 1] + blue * rgb[3 * pixel + 2]
        channel[pixel] = min(max(int(total + offset) >> 8, 0), 255)
