"""OpenCV's `.vec` files: crops of one size, as `opencv_createsamples` writes them."""

import struct
from pathlib import Path

import numpy as np

from haarware.errors import InputError
from haarware.geometry import Size
from haarware.labels.fields import read_label_bytes
from haarware.media.pictures import Grey
from haarware.model.cascade import MIN_WINDOW

_HEADER = struct.Struct("<ii4x")
MAX_AREA = 1 << 20


def read_vec(path: Path, size: Size | None = None) -> Grey:
    """Return `[crop, y, x]`.

    The file records a crop's area but not its shape. Unless `size` has that area, the width is
    the one at which each row most resembles the next.
    """
    content = read_label_bytes(path)
    count, area = _HEADER.unpack_from(content.ljust(_HEADER.size, b"\0"))
    shapes = range(MIN_WINDOW, min(area, MAX_AREA) // MIN_WINDOW + 1)
    widths = [width for width in shapes if area % width == 0]
    if count < 1 or not widths or len(content) != _HEADER.size + count * (1 + 2 * area):
        raise InputError(f"{path} is not a .vec file, or is cut short")
    if area > MAX_AREA:
        raise InputError(f"{path} has crops of {area} pixels, over the limit of {MAX_AREA}")
    record = np.dtype([("gap", "u1"), ("pixels", "<i2", (area,))])
    pixels = np.frombuffer(content, record, offset=_HEADER.size)["pixels"]
    if pixels.min() < 0 or pixels.max() > 255:
        raise InputError(f"{path} is damaged: it has pixels outside 0 to 255")
    crops: Grey = pixels.astype(np.uint8)
    if size and size.width * size.height == area:
        width = size.width
    else:
        some = crops[: MAX_AREA // area].astype(np.int16)
        width = min(widths, key=lambda width: np.abs(some[:, width:] - some[:, :-width]).mean())
    return crops.reshape(count, -1, width)
