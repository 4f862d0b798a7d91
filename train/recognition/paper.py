"""Guo and Zhang, "Boosting for Fast Face Recognition" (2001), in floating point and in its terms.

Galleries do not use it: `benchmarks/recognition_paper.py` compares it with what they do use.
Throughout, `people[p]` holds person p's training examples, one a row.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from haarware.runtime.kernel import kernel
from haarware.train.learners.boosting import Signs, WeakLearner, Weights
from haarware.train.recognition.pairs import FeatureChooser, Floats, boost_pair, pair_labels

Indices = NDArray[np.intp]


class Variant(NamedTuple):
    # Stands in for beta where the error is zero.
    beta: float
    # Whether the distribution w_t weights the examples in a weak learner's two centres.
    weighted: bool
    all_features: bool = False


VARIANTS = {
    "Boost.0": Variant(0.1, weighted=True, all_features=True),
    "Boost.1": Variant(0.01, weighted=False),
    "Boost.2": Variant(0.1, weighted=False),
    "Boost.3": Variant(0.1, weighted=True),
}


class Eigenfaces:
    """The first `count` principal components of the training faces."""

    def __init__(self, faces: NDArray[np.uint8], count: int) -> None:
        rows = faces.reshape(len(faces), -1).astype(np.float64)
        self.mean = rows.mean(axis=0)
        self.components = np.linalg.svd(rows - self.mean, full_matrices=False)[2][:count]

    def features(self, faces: NDArray[np.uint8]) -> Floats:
        features: Floats = (faces.reshape(len(faces), -1) - self.mean) @ self.components.T
        return features


class NearestCentre:
    """Ranks people by distance to their centres.

    With `prm`, each feature is first divided by its deviation within people: the probabilistic
    reasoning model, which is the Bayes rule for one shared, diagonal covariance.
    """

    def __init__(self, people: Sequence[Floats], *, prm: bool = False) -> None:
        self.centres = np.array([examples.mean(axis=0) for examples in people])
        variances = np.mean([examples.var(axis=0) for examples in people], axis=0)
        self.weights = 1 / variances if prm else np.ones_like(variances)

    def rank(self, query: Floats) -> Indices:
        """Everyone, the nearest first. The query may have fewer features than the examples."""
        count = len(query)
        return np.argsort((self.centres[:, :count] - query) ** 2 @ self.weights[:count])


class Hypothesis(NamedTuple):
    """Nearest centre on some features: the first person if `normal . x[features] >= offset`."""

    features: Indices
    normal: Floats
    offset: float


def nearest_centre_learner(
    examples: Floats, labels: Signs, variant: Variant
) -> WeakLearner[Hypothesis]:
    """The paper's weak learner, on the best single feature or, in Boost.0, on all of them."""
    by_feature, everything = np.ascontiguousarray(examples.T), np.arange(examples.shape[1])
    chooser, uniform = FeatureChooser(labels, len(by_feature)), np.ones(len(labels))

    def learn(weights: Weights) -> tuple[Hypothesis, Signs] | None:
        normals, offsets, values = _bisect(
            by_feature, labels, weights if variant.weighted else uniform
        )
        if variant.all_features:
            outputs = np.where(values.sum(axis=0) >= 0, np.int8(1), np.int8(-1))
            return Hypothesis(everything, normals, offsets.sum()), outputs
        if not (found := chooser.choose(values, weights)):
            return None
        j, outputs = found
        return Hypothesis(everything[j : j + 1], normals[j : j + 1], offsets[j]), outputs

    return learn


@dataclass(frozen=True)
class PairwiseBoost:
    """Every pair's boosted classifier. Arrays are indexed by pair and then by round."""

    feature_count: int
    pair_of: Indices
    features: NDArray[np.uint16]
    normals: NDArray[np.float32]
    offsets: NDArray[np.float32]
    alphas: NDArray[np.float32]

    @classmethod
    def learn(cls, people: Sequence[Floats], variant: Variant, rounds: int) -> "PairwiseBoost":
        pairs = list(combinations(range(len(people)), 2))
        shape = len(pairs), rounds, people[0].shape[1] if variant.all_features else 1
        learnt = cls(
            people[0].shape[1],
            np.zeros((len(people), len(people)), np.intp),
            np.zeros(shape, np.uint16),
            np.zeros(shape, np.float32),
            np.zeros(shape[:2], np.float32),
            np.zeros(shape[:2], np.float32),
        )
        for pair, (a, b) in enumerate(pairs):
            labels = pair_labels(len(people[a]), len(people[b]))
            learner = nearest_centre_learner(np.vstack([people[a], people[b]]), labels, variant)
            ensemble = boost_pair(labels, learner, rounds, variant.beta)
            learnt.pair_of[a, b] = pair
            if taken := len(ensemble.alphas):
                columns = *zip(*ensemble.hypotheses, strict=True), ensemble.alphas
                for array, column in zip(learnt._arrays, columns, strict=True):
                    array[pair, :taken] = column
        return learnt

    @property
    def _arrays(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any], NDArray[Any]]:
        return self.features, self.normals, self.offsets, self.alphas

    def vote(self, query: Floats, candidates: Indices, rounds: int) -> Indices:
        """The majority's choice after each of the first `rounds`; a tie goes to the earlier.

        With everyone as `candidates` this is MV; with the few nearest centres it is CMV.
        """
        people = np.arange(len(self.pair_of))[candidates]
        if len(query) < self.feature_count:
            raise ValueError(f"a query needs {self.feature_count} features, not {len(query)}")
        wins = np.zeros((len(people), min(rounds, self.alphas.shape[1])), np.int32)
        _count_wins(query.astype(np.float32), people, self.pair_of, *self._arrays, wins)
        winners: Indices = people[wins.argmax(axis=0)]
        return winners


@kernel
def _bisect(by_feature: Floats, labels: Signs, weights: Weights) -> tuple[Floats, Floats, Floats]:
    """For each feature, the boundary midway between the two centres, and each example's side."""
    normals, offsets = np.empty(len(by_feature)), np.empty(len(by_feature))
    values = np.empty(by_feature.shape)
    for j in range(len(by_feature)):
        first = second = first_weight = second_weight = 1e-300
        for i in range(len(labels)):
            if labels[i] > 0:
                first += weights[i] * by_feature[j, i]
                first_weight += weights[i]
            else:
                second += weights[i] * by_feature[j, i]
                second_weight += weights[i]
        first, second = first / first_weight, second / second_weight
        normals[j], offsets[j] = first - second, (first - second) * (first + second) / 2
        for i in range(len(labels)):
            values[j, i] = normals[j] * by_feature[j, i] - offsets[j]
    return normals, offsets, values


@kernel
def _count_wins(
    query: NDArray[np.float32],
    people: Indices,
    pair_of: Indices,
    features: NDArray[np.uint16],
    normals: NDArray[np.float32],
    offsets: NDArray[np.float32],
    alphas: NDArray[np.float32],
    wins: NDArray[np.int32],
) -> None:
    for a in range(len(people)):
        for b in range(len(people)):
            if people[a] < people[b]:
                pair, total = pair_of[people[a], people[b]], 0.0
                for t in range(wins.shape[1]):
                    side = -offsets[pair, t]
                    for k in range(features.shape[2]):
                        side += normals[pair, t, k] * query[features[pair, t, k]]
                    total += alphas[pair, t] if side >= 0 else -alphas[pair, t]
                    wins[a if total >= 0 else b, t] += 1
