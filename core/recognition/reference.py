"""The recogniser's integer arithmetic, as docs/recognition.md defines it."""

import math

import numpy as np
from numpy.typing import NDArray

from haarware.recognition.tables import (
    CELLS,
    CHANNELS,
    DIMENSIONS,
    FEATURES,
    POOL_SHIFT,
    PROJECTION_SHIFT,
    SHORTLIST,
    SIDE,
    SIMILARITY_SHIFT,
    TENT,
    UNIT_SHIFT,
    Tables,
    check_array,
)
from haarware.runtime.kernel import bare_kernel, inlined

Faces = NDArray[np.uint8]
Features = NDArray[np.uint8]
Vectors = NDArray[np.int8]
Integers = NDArray[np.int32]

# A plane has a margin of two pixels for the outer tents, and channels padded to fill SIMD lanes.
_PLANE = SIDE + 4
_LANES = 16


def recognise(tables: Tables, faces: Faces) -> Integers:
    """Rows of (person, score), one for each 32x32 face. The threshold is not applied."""
    return match(tables, embed(face_features(faces), tables.mean, tables.projection))


def face_features(faces: Faces) -> Features:
    """The roots of gradients and brightness, pooled over overlapping cells."""
    check_array("faces", faces, np.uint8, len(faces), SIDE, SIDE)
    features = np.empty((len(faces), FEATURES), np.uint8)
    planes = np.zeros((_PLANE, _PLANE * _LANES), np.int16)
    rows = np.empty(_PLANE * _LANES, np.int16)
    _features(np.ascontiguousarray(faces), planes, rows, features)
    return features


def embed(features: Features, mean: NDArray[np.uint8], projection: NDArray[np.int8]) -> Vectors:
    """Project features, and scale each result to a length just under 128."""
    check_array("features", features, np.uint8, len(features), FEATURES)
    vectors = np.empty((len(features), DIMENSIONS), np.int8)
    centred = features.astype(np.int16) - mean
    _embed(centred, projection, np.empty(DIMENSIONS, np.int64), vectors)
    return vectors


def match(tables: Tables, vectors: Vectors) -> Integers:
    """Shortlist by nearest centre, let the pairs vote, and score the winner."""
    check_array("vectors", vectors, np.int8, len(vectors), DIMENSIONS)
    results = np.empty((len(vectors), 2), np.int32)
    size = min(SHORTLIST, tables.people)
    shortlist = np.empty((size + 1, 2), np.int32)
    measures = np.empty((size, tables.templates.shape[1] + 1), np.int32)
    wins = np.empty(size, np.int32)
    _match(vectors, tables.templates, tables.stumps, shortlist, measures, wins, results)
    return results


def measure(vectors: Vectors, templates: NDArray[np.int8]) -> Integers:
    """What stumps compare: the measures of each vector against one person's templates."""
    measures = np.empty((len(vectors), len(templates) + 1), np.int32)
    _measure_each(vectors, templates, measures)
    return measures


@bare_kernel
def _features(
    faces: Faces, planes: NDArray[np.int16], rows: NDArray[np.int16], features: Features
) -> None:
    for n in range(len(faces)):
        _split_into_channels(faces[n], planes)
        for i in range(CELLS):
            for x in range(_PLANE * _LANES):
                column = 0
                for k in range(len(TENT)):
                    column += TENT[k] * planes[4 * i + k, x]
                rows[x] = column
            for j in range(CELLS):
                for channel in range(CHANNELS):
                    total = 0
                    for k in range(len(TENT)):
                        total += TENT[k] * rows[(4 * j + k) * _LANES + channel]
                    root = math.sqrt(np.float32(total >> POOL_SHIFT))
                    features[n, (i * CELLS + j) * CHANNELS + channel] = int(root)


@inlined
def _split_into_channels(face: Faces, planes: NDArray[np.int16]) -> None:
    for y in range(1, SIDE - 1):
        for x in range(1, SIDE - 1):
            gx = np.int32(face[y, x + 1]) - np.int32(face[y, x - 1])
            gy = np.int32(face[y + 1, x]) - np.int32(face[y - 1, x])
            axis = int(gx < 0) if abs(gx) > abs(gy) else 2 + int(gy < 0)
            at = (x + 2) * _LANES
            for channel in range(8):
                planes[y + 2, at + channel] = 0
            planes[y + 2, at + axis] = abs(abs(gx) - abs(gy))
            planes[y + 2, at + 4 + int(gx < 0) + 2 * int(gy < 0)] = min(abs(gx), abs(gy))
            planes[y + 2, at + 8] = face[y, x]


@bare_kernel
def _embed(
    centred: NDArray[np.int16], projection: NDArray[np.int8], v: NDArray[np.int64], vectors: Vectors
) -> None:
    for n in range(len(centred)):
        squares = 0
        for d in range(DIMENSIONS):
            total = np.int32(0)  # numba widens sums to 64 bits, at half the SIMD speed.
            for k in range(FEATURES):
                total = np.int32(total + centred[n, k] * projection[d, k])
            v[d] = total >> PROJECTION_SHIFT
            squares += v[d] * v[d]
        length = int(math.sqrt(squares)) + 1  # Exact: `squares` is below 2^40.
        for d in range(DIMENSIONS):
            magnitude = (abs(v[d]) << UNIT_SHIFT) // length
            vectors[n, d] = -magnitude if v[d] < 0 else magnitude


@inlined
def _similarity(vector: Vectors, template: NDArray[np.int8]) -> int:
    total = np.int32(0)
    for d in range(DIMENSIONS):
        total = np.int32(total + vector[d] * template[d])
    return int(total >> SIMILARITY_SHIFT)


@inlined
def _measure(vector: Vectors, templates: NDArray[np.int8], measures: Integers) -> None:
    centre = _similarity(vector, templates[0])
    likeness = measures[0] = 2 * centre
    for k in range(1, len(templates)):
        measures[k] = centre + _similarity(vector, templates[k])
        likeness = max(likeness, measures[k])
    measures[len(templates)] = likeness


@bare_kernel
def _measure_each(vectors: Vectors, templates: NDArray[np.int8], measures: Integers) -> None:
    for n in range(len(vectors)):
        _measure(vectors[n], templates, measures[n])


@inlined
def _rank_centres(vector: Vectors, templates: NDArray[np.int8], shortlist: Integers) -> None:
    """Fill rows of (person, similarity), the most similar first; the last row is a spare."""
    for person in range(len(templates)):
        similarity = _similarity(vector, templates[person, 0])
        place = min(person, len(shortlist) - 1)
        while place and similarity > shortlist[place - 1, 1]:
            shortlist[place, 0] = shortlist[place - 1, 0]
            shortlist[place, 1] = shortlist[place - 1, 1]
            place -= 1
        shortlist[place, 0] = person
        shortlist[place, 1] = similarity


@inlined
def _beats(ours: Integers, theirs: Integers, rival: int, stumps: NDArray[np.uint16]) -> bool:
    """One pair's verdict. Likeness decides where the stumps tie, or there are none."""
    vote = 0
    for s in range(len(stumps)):
        if stumps[s, 0] == rival:
            alpha = np.int32(stumps[s, 3])
            vote += int(alpha if ours[stumps[s, 1]] >= theirs[stumps[s, 2]] else -alpha)
    return vote > 0 if vote else bool(ours[-1] >= theirs[-1])


@bare_kernel
def _match(
    vectors: Vectors,
    templates: NDArray[np.int8],
    stumps: NDArray[np.uint16],
    shortlist: Integers,
    measures: Integers,
    wins: Integers,
    results: Integers,
) -> None:
    size = len(wins)
    for n in range(len(vectors)):
        _rank_centres(vectors[n], templates, shortlist)
        for a in range(size):
            _measure(vectors[n], templates[shortlist[a, 0]], measures[a])
            wins[a] = 0
        for a in range(size):
            for b in range(a + 1, size):
                won = _beats(measures[a], measures[b], shortlist[b, 0], stumps[shortlist[a, 0]])
                wins[a if won else b] += 1
        winner = 0
        for a in range(size):
            if wins[a] > wins[winner]:
                winner = a
        others = 0
        for a in range(size):
            if a != winner:
                others += max(measures[a, -1], 0)
        results[n, 0] = shortlist[winner, 0]
        results[n, 1] = measures[winner, -1] - (3 * others >> 4)
