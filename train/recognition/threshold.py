"""The least score that earns a name."""

from collections.abc import Sequence

import numpy as np

from haarware.recognition.gallery import Gallery

# The promise is 5%. One stranger's pictures pass or fail together, so a sample can be well off.
STRANGERS_NAMED = 0.015

# A few people are too few strangers to each other, and may have come from different cameras while
# the real strangers come from the same one. These bounds, by the number of people, hold for
# strangers from the same collection: see benchmarks/recognition_strangers.py.
FLOORS = {1: 1480, 2: 1600, 5: 1520, 8: 1420, 14: 1250, 25: 1140, 45: 1060, 100: 1000, 300: 800}
# Different people seldom lift the threshold this far above its floor.
UNUSUAL_LIFT = 200


def choose_threshold(stranger_scores: Sequence[int], people: int) -> int:
    floor = _floor(people)
    if not stranger_scores:
        return round(floor)
    measured = np.quantile(stranger_scores, 1 - STRANGERS_NAMED, method="higher") + 1
    return round(max(floor, measured))


def too_alike(gallery: Gallery) -> tuple[str, str] | None:
    """If the threshold is unusually high, the two most alike people: often one, in two folders."""
    if gallery.tables.threshold < _floor(len(gallery.people)) + UNUSUAL_LIFT:
        return None
    templates = gallery.tables.templates.astype(np.float32)
    centres, pairs = templates[:, 0].T.copy(), []
    for person, own in enumerate(templates):
        similarity = (own @ centres).max(axis=0)
        similarity[person] = -np.inf
        pairs.append((similarity.max(), person, similarity.argmax()))
    first, second = sorted(max(pairs)[1:])
    return gallery.people[first].name, gallery.people[second].name


def _floor(people: int) -> float:
    return float(np.interp(np.log(people), np.log(list(FLOORS)), list(FLOORS.values())))
