"""Finding faces to recognise, close-ups included."""

import numpy as np
from PIL import Image

from haarware.detector import Detector
from haarware.grouping import Box
from haarware.media.pictures import Grey

# A close-up is searched with its shorter side at this size, inside this margin.
_SIDE, _MARGIN = 64, 16
_LONGEST = 4 * _SIDE


def framing_detector(threads: int | None = None) -> Detector:
    """The detector whose boxes galleries measure their framings from, whatever `face` is."""
    return Detector("face-cascade", threads=threads)


def find_faces(detector: Detector, grey: Grey) -> list[Box]:
    """The detector's boxes, but with a close-up's measured as if the picture had a margin.

    The detector's windows stay inside the picture, so it misses such a face or clips it.
    """
    boxes = detector.detect(grey)
    if len(boxes) > 1 or not all(_fills(box, grey) for box in boxes):
        return boxes
    return find_close_ups(detector, grey) or boxes


def find_close_ups(detector: Detector, grey: Grey) -> list[Box]:
    """Faces over half as wide as the picture's shorter side. Their boxes may reach outside it."""
    if not 0 < max(grey.shape) * _SIDE <= _LONGEST * min(grey.shape):
        return []
    scale = min(grey.shape) / _SIDE
    size = round(grey.shape[1] / scale), round(grey.shape[0] / scale)
    small = Image.fromarray(grey).resize(size, Image.Resampling.BILINEAR, reducing_gap=4)
    padded = np.pad(np.asarray(small), _MARGIN, mode="edge")
    boxes = []
    for x, y, width, height, score in detector.detect(padded):
        sides = (round(scale * side) for side in (x - _MARGIN, y - _MARGIN, width, height))
        boxes.append(Box._make((*sides, score)))
    return [box for box in boxes if _fills(box, grey)]


def _fills(box: Box, grey: Grey) -> bool:
    return bool(2 * box.width > min(grey.shape))
