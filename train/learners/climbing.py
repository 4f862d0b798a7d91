"""Hill climbing on a feature's rectangles, judged by a weighted histogram of its values."""

import numpy as np
from numpy.typing import NDArray

from haarware.runtime.kernel import kernel
from haarware.train.learners.features import Features

BINS = 128
MAX_THRESHOLD = 2**12 - 1
_CHUNK = 2048  # Values stay in the first-level cache between passes.
_TRIES = 200

Feature = NDArray[np.int64]


@kernel
def climb(
    sums: NDArray[np.int16],
    classes: NDArray[np.uint8],
    weights: NDArray[np.int32],
    first: int,
    count: int,
    window: tuple[int, int],
    max_weight: int,
    coarse: bool,
    steps: int,
    features: Features,
    seeds: NDArray[np.int64],
    results: NDArray[np.float64],
) -> None:
    """Improve each feature in place over `count` windows, and note its gain and threshold.

    `classes` is BINS for an object and 0 otherwise. A `max_weight` of 0 keeps to the patterns and
    to the criterion of Viola and Jones. `coarse` thresholds have three significant bits.
    """
    values, bins = np.empty(_CHUNK, np.int16), np.empty(_CHUNK, np.uint8)
    histogram = np.empty((2, 2 * BINS), np.int32)
    trial = np.empty((3, 5), np.int64)
    for n in range(len(features)):
        if steps:
            np.random.seed(seeds[n])
        feature = features[n]
        best = -1.0
        for step in range(steps + 1):
            for _ in range(_TRIES):
                for k in range(15):
                    trial[k // 5, k % 5] = feature[k // 5, k % 5]
                if step == 0 or (_mutate(trial, window, max_weight) and _fits(trial, window)):
                    break
            else:
                continue
            lowest, shift = _count(
                sums, classes, weights, first, count, window[0] + 1, trial, values, bins, histogram
            )
            gain, threshold = _best_cut(histogram, lowest, shift, coarse, max_weight == 0)
            if gain > best:
                best = results[n, 0] = gain
                results[n, 1] = threshold
                for k in range(15):
                    feature[k // 5, k % 5] = trial[k // 5, k % 5]


@kernel
def _count(
    sums: NDArray[np.int16],
    classes: NDArray[np.uint8],
    weights: NDArray[np.int32],
    first: int,
    count: int,
    stride: int,
    feature: Feature,
    values: NDArray[np.int16],
    bins: NDArray[np.uint8],
    histogram: NDArray[np.int32],
) -> tuple[int, int]:
    """Fill the histogram, whose bin `k` starts at the value `(lowest + k) << shift`."""
    histogram[:] = 0
    lowest = shift = 0
    for chunk in range(first, first + count, _CHUNK):
        # Unsigned indices spare the test for negative ones, which would stop vectorisation.
        start, size = np.uint64(chunk), np.uint64(min(_CHUNK, first + count - chunk))
        values[:] = 0
        for k in range(3 if feature[2, 4] else 2):
            a = np.uint64(feature[k, 1] * stride + feature[k, 0])
            b, c = a + np.uint64(feature[k, 2]), a + np.uint64(feature[k, 3] * stride)
            d, weight = b + c - a, feature[k, 4]
            for i in range(size):
                j = start + i
                values[i] += weight * (sums[a, j] - sums[b, j] - sums[c, j] + sums[d, j])
        if chunk == first:
            sample = min(count, 256)
            total = spread = 0
            for i in range(sample):
                total += values[i]
            mean = total // sample
            for i in range(sample):
                spread += abs(values[i] - mean)
            while BINS * sample << shift < 5 * spread:
                shift += 1
            lowest = (mean >> shift) - BINS // 2
        low, high, drop = np.int16(lowest), np.int16(lowest + BINS - 1), np.int16(shift & 15)
        for i in range(size):
            bins[i] = min(max(np.int16(values[i] >> drop), low), high) - low + classes[start + i]
        # Two histograms, so that a run of equal bins does not wait on itself.
        half = size >> np.uint64(1)
        for i in range(half):
            histogram[0, bins[i]] += weights[start + i]
            histogram[1, bins[half + i]] += weights[start + half + i]
        if size & np.uint64(1):
            histogram[0, bins[half + half]] += weights[start + half + half]
    return lowest, shift


@kernel
def _best_cut(
    histogram: NDArray[np.int32], lowest: int, shift: int, coarse: bool, by_error: bool
) -> tuple[float, int]:
    """The threshold with the largest edge, or else the one that best parts the two classes."""
    negatives = positives = 0.0
    for k in range(BINS):
        negatives += histogram[0, k] + histogram[1, k]
        positives += histogram[0, BINS + k] + histogram[1, BINS + k]
    best, best_threshold = 0.0, 0
    negatives_below = positives_below = 0.0
    for k in range(BINS - 1):
        negatives_below += histogram[0, k] + histogram[1, k]
        positives_below += histogram[0, BINS + k] + histogram[1, BINS + k]
        if by_error:
            gain = abs(positives - negatives - 2 * (positives_below - negatives_below))
        else:
            below = negatives_below + positives_below
            covariance = positives_below * negatives - negatives_below * positives
            gain = covariance**2 / (below * (negatives + positives - below) + 1)
        if gain > best:
            threshold = lowest + k + 1 << shift
            magnitude = abs(threshold)
            is_coarse = magnitude <= 7 * (magnitude & -magnitude)
            if magnitude <= MAX_THRESHOLD and (is_coarse or not coarse):
                best, best_threshold = gain, threshold
    return best, best_threshold


@kernel
def _draw(count: int) -> int:
    return int(np.random.random() * count)


@kernel
def _mutate(feature: Feature, window: tuple[int, int], max_weight: int) -> bool:
    """Make one random change; say whether the feature still sums to zero."""
    used = 3 if feature[2, 4] else 2
    axis, k = _draw(2), _draw(used)
    step = (2 * _draw(2) - 1) * (1 + _draw(1 + window[axis] // 16) * _draw(2))
    move = _draw(16 if max_weight else 2)
    if move == 0:
        for j in range(used):
            feature[j, axis] += step
        return True
    if move == 1:
        _stretch(feature, used, axis, step)
        return True
    if move < 4:
        feature[k, axis] += step
        return True
    if move < 11:  # An edge of one rectangle, and at times of others.
        for j in range(used):
            if j == k or _draw(3) == 0:
                feature[j, axis] -= step * _draw(2)
                feature[j, 2 + axis] += step
                if _draw(3) == 0:
                    axis, step = _draw(2), 2 * _draw(2) - 1
    elif move < 15:  # A new third rectangle, or a new place for one.
        if used == 2:
            feature[2, 4] = feature[k, 4]
        j = 2 if used == 2 else _draw(3)
        for side in range(2):
            size = feature[k, 2 + side] if move < 13 else 1 + _draw(1 + _draw(window[side]))
            place = feature[k, side] if move == 11 else _draw(window[side] - size + 1)
            feature[j, side], feature[j, 2 + side] = place, size
        if move == 11:
            feature[j, 0] = window[0] - feature[j, 0] - feature[j, 2]
        if used == 2 and move > 11 and _draw(2):
            feature[2, 4] = -feature[2, 4]
    else:
        feature[k, 4] *= 2
    return _balance(feature, max_weight)


@kernel
def _stretch(feature: Feature, used: int, axis: int, step: int) -> None:
    """Resize every cell of the grid that the rectangles lie on."""
    origin, cell = feature[0, axis], feature[0, 2 + axis]
    for j in range(used):
        origin, cell = min(origin, feature[j, axis]), min(cell, feature[j, 2 + axis])
    for j in range(used):
        if (feature[j, axis] - origin) % cell or feature[j, 2 + axis] % cell:
            feature[0, 2] = 0
            return
    moved = origin - step * _draw(3)
    for j in range(used):
        feature[j, axis] = moved + (feature[j, axis] - origin) // cell * (cell + step)
        feature[j, 2 + axis] = feature[j, 2 + axis] // cell * (cell + step)


@kernel
def _balance(feature: Feature, max_weight: int) -> bool:
    """Choose the small whole weights, nearest to the present ones, that sum to zero."""
    a, b, c = (
        feature[0, 2] * feature[0, 3],
        feature[1, 2] * feature[1, 3],
        feature[2, 2] * feature[2, 3],
    )
    p, q, r = feature[0, 4], feature[1, 4], feature[2, 4]
    if a <= 0 or b <= 0 or (r != 0 and c <= 0):
        return False
    length, nearest = a * p * p + b * q * q + c * r * r, 0.8
    for u in range(1, max_weight + 1):
        for v in range(-max_weight, max_weight + 1):
            rest = -(a * u + b * v)
            w = rest // c if r else 0
            if v == 0 or w * c != rest or abs(w) > max_weight or (w == 0) != (r == 0):
                continue
            product = float(a * u * p + b * v * q + c * w * r)
            likeness = product**2 / length / (a * u * u + b * v * v + c * w * w)
            if likeness > nearest + 1e-9:
                nearest = likeness
                feature[0, 4], feature[1, 4], feature[2, 4] = u, v, w
    return nearest > 0.8


@kernel
def _fits(feature: Feature, window: tuple[int, int]) -> bool:
    """Whether every rectangle is in the window, and the feature's values fit 16 bits."""
    mass = 0
    for k in range(3 if feature[2, 4] else 2):
        mass += abs(feature[k, 4]) * feature[k, 2] * feature[k, 3]
        for axis in range(2):
            start, size = feature[k, axis], feature[k, 2 + axis]
            if start < 0 or size < 1 or start + size > window[axis]:
                return False
    return mass <= 3 * window[0] * window[1]
