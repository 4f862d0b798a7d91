"""Copies of a face as another box might have cropped it: shifted, scaled, turned and mirrored."""

import numpy as np
from numpy.typing import NDArray

from haarware.recognition.reference import Faces, Features, face_features
from haarware.recognition.tables import FEATURES, SIDE
from haarware.runtime.kernel import bare_kernel

COPIES = 24
# Standard deviations of the shifts in x and y (pixels), log scale, and turn (radians).
WOBBLE = np.array([0.8, 0.8, 0.04, 0.06])
_BATCH = 64


def copy_features(faces: Faces) -> Features:
    """The features of `COPIES` copies of each face. Copy 0 is the face itself."""
    half = np.random.default_rng(0).normal(size=(COPIES // 4 - 1, 4))
    half *= WOBBLE / np.sqrt((half**2).mean(axis=0))
    # Opposite moves keep the copies centred on the face.
    moves = np.vstack([np.zeros(4), half, -half, np.zeros(4)])
    features = np.empty((len(faces), COPIES, FEATURES), np.uint8)
    for start in range(0, len(faces), _BATCH):
        batch = faces[start : start + _BATCH]
        moved = np.empty((len(batch), len(moves), SIDE, SIDE), np.uint8)
        _move(batch, moves, moved)
        both = np.concatenate([moved, moved[..., ::-1]], axis=1).reshape(-1, SIDE, SIDE)
        features[start : start + _BATCH] = face_features(both).reshape(-1, COPIES, FEATURES)
    return features


@bare_kernel
def _move(faces: Faces, moves: NDArray[np.float64], moved: Faces) -> None:
    """Bilinear sampling; beyond its edge, a face repeats its edge."""
    middle = (SIDE - 1) / 2
    for m in range(len(moves)):
        scale = np.exp(moves[m, 2])
        cos, sin = scale * np.cos(moves[m, 3]), scale * np.sin(moves[m, 3])
        for row in range(SIDE):
            for column in range(SIDE):
                u, v = column - middle, row - middle
                x = min(max(cos * u - sin * v + middle + moves[m, 0], 0), SIDE - 1.001)
                y = min(max(sin * u + cos * v + middle + moves[m, 1], 0), SIDE - 1.001)
                i, j = int(y), int(x)
                right, down = x - j, y - i
                for n in range(len(faces)):
                    above = faces[n, i, j] * (1 - right) + faces[n, i, j + 1] * right
                    below = faces[n, i + 1, j] * (1 - right) + faces[n, i + 1, j + 1] * right
                    moved[n, m, row, column] = above * (1 - down) + below * down + 0.5
