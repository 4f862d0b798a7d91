"""Frames to estimate and test with when the user gives none."""

from collections.abc import Iterator
from itertools import cycle, product

import numpy as np
from PIL import Image, ImageOps

from haarware.geometry import Size
from haarware.hdl.tools import package_folder
from haarware.media.pictures import Grey, read_picture

CELL = Size(320, 240)
# Like a team's photograph: rows of six faces across a VGA frame.
CROWD_CELL = Size(107, 120)


def portrait() -> Grey:
    """The US Navy's public-domain photograph of Grace Hopper, which matplotlib ships."""
    return read_picture(package_folder("matplotlib") / "mpl-data/sample_data/grace_hopper.jpg")


def fit(picture: Grey, size: Size) -> Grey:
    """Scale the picture to cover the frame, and crop it about its centre."""
    return np.asarray(ImageOps.fit(Image.fromarray(picture), size))


def mosaic(pictures: Iterator[Grey], frame: Size, cell: Size = CELL) -> Grey:
    """Fill a frame with cells, each fitted with the next picture; the frame's edge cuts them."""
    canvas = Image.new("L", frame)
    for y, x in product(range(0, frame.height, cell.height), range(0, frame.width, cell.width)):
        canvas.paste(Image.fromarray(fit(next(pictures), cell)), (x, y))
    return np.asarray(canvas)


def busy_scene(frame: Size, cell: Size = CELL) -> Grey:
    """A face in every cell: the portrait, cropped in two ways and both ways round."""
    face = portrait()
    views = [face[:rows, ::direction] for rows, direction in product((384, 450), (1, -1))]
    if frame.width < cell.width or frame.height < cell.height:
        return fit(views[0], frame)
    return mosaic(cycle(views), frame, cell)
