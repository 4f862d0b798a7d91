"""AdaBoost between two people, after section 2 of Guo and Zhang (2001)."""

from itertools import islice

import numpy as np
from numpy.typing import NDArray

from haarware.runtime.kernel import bare_kernel
from haarware.train.learners.boosting import Ensemble, H, Signs, WeakLearner, Weights, boost

Floats = NDArray[np.float64]


def pair_labels(first: int, second: int) -> Signs:
    """+1 for each of the first person's examples, then -1 for each of the second's."""
    return np.repeat(np.array([1, -1], np.int8), [first, second])


def boost_pair(
    labels: Signs, weak_learner: WeakLearner[H], rounds: int, beta: float
) -> Ensemble[H]:
    """Each person starts with half the weight. `beta` stands in where the error is zero."""
    counts = np.where(labels > 0, (labels > 0).sum(), (labels < 0).sum())
    ensemble = Ensemble[H](labels, 1 / counts, zero_error=beta / (1 + beta))
    for _ in islice(boost(ensemble, weak_learner), rounds):
        pass
    return ensemble


class FeatureChooser:
    """Steps 1 and 2 of a round: the feature whose hypothesis has the least weighted error.

    Many features split most pairs without error, and the weights then stay as they are. So each
    feature serves once, and the wider margin breaks a tie.
    """

    def __init__(self, labels: Signs, features: int) -> None:
        self._labels = labels
        self._used = np.zeros(features, np.bool_)

    def choose(self, values: Floats, weights: Weights) -> tuple[int, Signs] | None:
        """`values[j, i]` is at least 0 if hypothesis j gives example i to the first person."""
        outputs = np.empty(len(self._labels), np.int8)
        feature = _least_error(values, self._labels, weights, self._used, outputs)
        return (feature, outputs) if feature >= 0 else None


@bare_kernel
def _least_error(
    values: Floats, labels: Signs, weights: Weights, used: NDArray[np.bool_], outputs: Signs
) -> int:
    best, least = -1, np.inf
    for j in range(len(values)):
        if used[j]:
            continue
        error = mean = square = 0.0
        for i in range(len(labels)):
            error += weights[i] if (values[j, i] >= 0) != (labels[i] > 0) else 0.0
            mean += weights[i] * values[j, i] * labels[i]
            square += weights[i] * values[j, i] ** 2
        cost = error - 1e-9 * mean / np.sqrt(square + 1e-30)
        if cost < least:
            best, least = j, cost
    if best >= 0:
        used[best] = True
        for i in range(len(labels)):
            outputs[i] = 1 if values[best, i] >= 0 else -1
    return best
