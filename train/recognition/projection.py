"""Linear discriminant analysis: the directions in which people differ more than their pictures."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from haarware.recognition.reference import Features, face_features
from haarware.recognition.tables import CHANNELS, DIMENSIONS, FEATURES, SIDE

Floats = NDArray[np.float64]

# Added to every feature's variance within people. Few pictures say little, and so get more.
RIDGE = 0.5
RIDGE_OF_ONE_PICTURE = 36.0
_BATCH = 4096


def scatter(people: Sequence[Features]) -> Floats:
    """The within-person scatter: each picture counts once, however many copies it has."""
    total = np.zeros((FEATURES, FEATURES))
    for rows in _deviations(people):
        total += rows.T @ rows / people[0].shape[1]
    return total


def _deviations(people: Sequence[Features]) -> Iterator[NDArray[np.float32]]:
    """Each copy less its person's mean, in batches: large for speed, and bounded for memory."""
    pending: list[NDArray[np.float32]] = []
    for person in people:
        rows = person.reshape(-1, FEATURES)
        mean = rows.mean(axis=0).astype(np.float32)
        for start in range(0, len(rows), _BATCH):
            pending.append(rows[start : start + _BATCH] - mean)
            if sum(map(len, pending)) >= _BATCH:
                yield np.concatenate(pending)
                pending = []
    if pending:
        yield np.concatenate(pending)


def learn_projection(
    centres: Floats, within: Floats, pictures: int
) -> tuple[NDArray[np.uint8], NDArray[np.int8]]:
    """Return the mean and the projection, from people's mean features and their `scatter`."""
    people = len(centres)
    # Angles are measured about the mean, so it must not coincide with a lone person.
    mean = (centres.sum(axis=0) + _blank(centres.mean(axis=0))) / (people + 1)
    ridge = RIDGE + RIDGE_OF_ONE_PICTURE / pictures
    whiten = np.linalg.inv(np.linalg.cholesky(within / pictures + ridge * np.eye(FEATURES)))
    directions = _main_directions((centres - mean) @ whiten.T, min(people, DIMENSIONS))
    if spare := DIMENSIONS - len(directions):
        # A few people span a few directions, in which many a stranger looks like one of them.
        # The spare ones measure how far a face lies outside that span.
        others = _generic_features() @ whiten.T
        others -= others @ directions.T @ directions
        directions = np.vstack([directions, _main_directions(others, spare) * spare / DIMENSIONS])
    projection = directions @ whiten
    projection *= 127 / np.abs(projection).max()
    return mean.round().astype(np.uint8), projection.round().astype(np.int8)


def _main_directions(rows: Floats, count: int) -> Floats:
    """The first right singular vectors, by the smaller Gram matrix: far quicker than an SVD."""
    if len(rows) > FEATURES:
        return np.asarray(np.linalg.eigh(rows.T @ rows)[1][:, : -count - 1 : -1].T, np.float64)
    mixes = np.linalg.eigh(rows @ rows.T)[1][:, : -count - 1 : -1]
    return np.asarray(np.linalg.qr(rows.T @ mixes)[0].T, np.float64)


def _blank(features: Floats) -> Floats:
    """The features of a picture with the same brightness and texture, but nothing in any place."""
    flat = face_features(np.full((1, SIDE, SIDE), 255, np.uint8)).reshape(-1, CHANNELS)[:, -1]
    return np.outer(flat / flat.mean(), features.reshape(-1, CHANNELS).mean(axis=0)).ravel()


@cache
def _generic_features() -> Floats:
    """How features vary over smooth random pictures, each together with its mirror image."""
    offsets = np.subtract.outer(np.arange(SIDE), np.arange(-4, SIDE + 4))
    blur = np.exp(-(offsets**2) / 8)
    noise = blur @ np.random.default_rng(0).normal(size=(256, SIDE + 8, SIDE + 8)) @ blur.T
    pictures = np.clip(128 + 40 * noise / noise.std(), 0, 255).astype(np.uint8)
    features = face_features(pictures).astype(np.float64) + face_features(pictures[..., ::-1])
    centred: Floats = features - features.mean(axis=0)
    return centred
