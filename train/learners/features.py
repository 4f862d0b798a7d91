"""Random Haar features: where the search for a stump starts."""

import numpy as np
from numpy.typing import NDArray

from haarware.geometry import Size

Features = NDArray[np.int64]
"""`[feature, rectangle, (x, y, width, height, weight)]`; an unused rectangle is all zeros."""

_UNUSED = (0, 0, 0, 0, 0)
# In cells of equal size: the five patterns of Viola and Jones, then a centre and its surround.
_PATTERNS = np.array(
    [
        [(0, 0, 1, 1, 1), (1, 0, 1, 1, -1), _UNUSED],
        [(0, 0, 1, 1, 1), (0, 1, 1, 1, -1), _UNUSED],
        [(0, 0, 3, 1, 1), (1, 0, 1, 1, -3), _UNUSED],
        [(0, 0, 1, 3, 1), (0, 1, 1, 1, -3), _UNUSED],
        [(0, 0, 2, 2, 1), (0, 0, 1, 1, -2), (1, 1, 1, 1, -2)],
        [(0, 0, 4, 4, 1), (1, 1, 2, 2, -4), _UNUSED],
    ]
)
_VIOLA_JONES = 5


def random_features(rng: np.random.Generator, count: int, window: Size, *, free: bool) -> Features:
    """Draw zero-sum features. With `free`, half have rectangles that need not touch."""
    if not free:
        return _patterns(rng, count, window, _VIOLA_JONES)
    patterns = _patterns(rng, count // 2, window, len(_PATTERNS))
    return np.concatenate([patterns, _scattered(rng, count - count // 2, window)])


def _patterns(rng: np.random.Generator, count: int, window: Size, kinds: int) -> Features:
    features: Features = _PATTERNS[rng.integers(kinds, size=count)]
    cells = (features[..., :2] + features[..., 2:4]).max(axis=1)
    cell = _log_uniform(rng, window // cells)
    features[..., :4] *= np.tile(cell, 2)[:, None]
    features[..., :2] += rng.integers(window - cells * cell + 1)[:, None]
    features[features[..., 4] == 0] = 0
    return features


def _scattered(rng: np.random.Generator, count: int, window: Size) -> Features:
    """One rectangle against another, or against another and that one's mirror image."""
    size = _log_uniform(rng, np.tile(np.array(window) // 2, (count, 1)))
    features = np.empty((count, 3, 5), np.int64)
    features[..., 2:4] = size[:, None]
    features[..., :2] = rng.integers((window - size + 1)[:, None], size=(count, 3, 2))
    features[:, 2, 0] = window.width - size[:, 0] - features[:, 1, 0]
    features[:, 2, 1] = features[:, 1, 1]
    features[..., 4] = 2, -1, -1
    features[::2, :, 4] = 1, -1, 0
    features[::2, 2] = 0
    return features


def _log_uniform(rng: np.random.Generator, largest: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.minimum(((largest + 1) ** rng.random(largest.shape)).astype(np.int64), largest)
