"""The weak learner: finds the Haar stump that best parts weighted windows."""

from typing import NamedTuple

import numpy as np

from haarware.model.cascade import Rect
from haarware.runtime.parallel import map_in_order, thread_count
from haarware.train.learners.boosting import Signs, Weights
from haarware.train.learners.climbing import BINS, climb
from haarware.train.learners.features import Features, random_features
from haarware.train.learners.windows import Split, Windows

# The circuit unrolls early stumps; a threshold of three significant bits needs no multiplier.
COARSE_STUMPS = 64
MAX_WEIGHT = 4


class Heat(NamedTuple):
    """One round of a knockout: how many features run, on what share of the windows, how far."""

    features: int
    share: float
    steps: int


HEATS = (
    Heat(3000, 0.03, 0),
    Heat(400, 0.1, 0),
    Heat(48, 0.1, 100),
    Heat(12, 0.33, 150),
    Heat(4, 1.0, 100),
)
MIN_WINDOWS = 1000


class StumpSearch:
    """Screens random features on a few windows, and climbs from the best on more and more.

    The windows must be in random order. Without `free`, features keep to the patterns of Viola and
    Jones and are judged by their weighted error.
    """

    def __init__(
        self,
        windows: Windows,
        labels: Signs,
        rng: np.random.Generator,
        *,
        free: bool,
        effort: float,
        threads: int | None,
    ) -> None:
        self.windows, self.labels, self.rng = windows, labels, rng
        self.free, self.threads = free, thread_count(threads)
        self.heats = [
            Heat(max(round(features * min(effort, 1)), 2), share, round(steps * effort**0.5))
            for features, share, steps in HEATS
        ]
        self._classes = np.where(labels > 0, BINS, 0).astype(np.uint8)
        self._runners_up: Features = np.empty((0, 3, 5), np.int64)

    def find(self, weights: Weights, position: int) -> tuple[Split, Signs]:
        """The best stump for this `position` in the cascade."""
        counts = np.rint(weights * 2**30).astype(np.int32)
        features = random_features(
            self.rng, self.heats[0].features, self.windows.size, free=self.free
        )
        for number, heat in enumerate(self.heats):
            if number == 1:  # What nearly won an earlier round skips the first heat.
                features = np.concatenate([self._runners_up, features])
            features = features[: heat.features]
            features, threshold = self._run(features, heat, counts, position < COARSE_STUMPS)
            if heat.steps:
                self._runners_up = np.concatenate([features, self._runners_up])
        self._runners_up = self._runners_up[: self.heats[1].features // 2]
        split = _split(features[0], threshold)
        [outputs] = self.windows.outputs([split])
        if (weights * (outputs * self.labels)).sum() < 0:
            split = _split(features[0] * (1, 1, 1, 1, -1), -threshold)
            [outputs] = self.windows.outputs([split])
        return split, outputs

    def _run(
        self, features: Features, heat: Heat, counts: np.typing.NDArray[np.int32], coarse: bool
    ) -> tuple[Features, int]:
        """Return the features, improved and best first, and the threshold of the best."""
        total = len(self.windows)
        count = min(max(round(total * heat.share), MIN_WINDOWS), total)
        first = int(self.rng.integers(total - count + 1))
        # A seed for each feature makes the result independent of the number of threads.
        seeds = self.rng.integers(2**31, size=len(features))
        results = np.empty((len(features), 2))
        width, height = self.windows.size
        size = -(-len(features) // self.threads)

        def run_part(start: int) -> None:
            part = slice(start, start + size)
            climb(
                *(self.windows.sums, self._classes, counts, first, count, (width, height)),
                *(MAX_WEIGHT if self.free else 0, coarse, heat.steps),
                *(features[part], seeds[part], results[part]),
            )

        list(map_in_order(run_part, range(0, len(features), size), self.threads))
        order = np.argsort(-results[:, 0], kind="stable")
        return features[order], int(results[order[0], 1])


def _split(feature: Features, threshold: int) -> Split:
    return Split(tuple(Rect(*rect) for rect in feature.tolist() if rect[4]), threshold)
