"""Discrete AdaBoost and its totally corrective form, TCAcu.

Algorithms 1 and 2 of Sochman and Matas, "AdaBoost with Totally Corrective Updates for Fast Face
Detection" (2004), in their terms. Nothing here knows what a weak classifier looks at.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

from haarware.runtime.kernel import kernel

H = TypeVar("H")
Signs = NDArray[np.int8]
Weights = NDArray[np.float64]
WeakLearner = Callable[[Weights], tuple[H, Signs] | None]
"""Given D_t, returns h_t and its +1 or -1 on each example, or None if it has nothing left."""

# An error this close to one half is a guess; the margin absorbs rounding.
_GUESS = 0.5 - 1e-9


@dataclass(frozen=True)
class Correction:
    """When the totally corrective step stops: the paper's Delta_min and J_max."""

    tolerance: float = 1e-3
    max_steps: int = 100


class Ensemble(Generic[H]):
    """The classifier `sign(bias + sum of alpha_t h_t(x))`, and its distribution D over examples.

    `labels` are +1 or -1. `weights` is D_1, uniform by default; `exp(-margin)` continues from a
    carried score. `zero_error` stands in for an error of zero, whose alpha would be infinite.
    With `fit_bias`, each step fits the bias too, which gives each outcome of h_t its own vote.
    """

    def __init__(
        self,
        labels: ArrayLike,
        weights: ArrayLike | None = None,
        *,
        zero_error: float = 1e-4,
        fit_bias: bool = False,
    ) -> None:
        self.labels: Signs = np.asarray(labels, np.int8)
        start = np.ones(len(self.labels)) if weights is None else np.asarray(weights, np.float64)
        self.weights: Weights = start / start.sum()
        self.zero_error = zero_error
        self.fit_bias = fit_bias
        self.hypotheses: list[H] = []
        self.alphas: list[float] = []
        self.bias = 0.0
        self.bound = 1.0
        """The product of every Z so far: an upper bound on the training error under D_1."""
        self._u: Signs = np.empty((16, len(self.labels)), np.int8)

    @property
    def u(self) -> Signs:
        """`u[q, i] = h_q(x_i) y_i`."""
        return self._u[: len(self.hypotheses)]

    def errors(self) -> Weights:
        """The weighted error of every weak classifier so far, under the present distribution."""
        errors: Weights = (1 - _edges(self.u, self.weights.astype(np.float32))) / 2
        return errors

    def include(self, hypothesis: H, outputs: Signs, alpha: float = 0.0) -> int:
        """List a weak classifier whose `alpha` the weights already reflect; return its index."""
        q = len(self.hypotheses)
        if q == len(self._u):
            self._u = np.concatenate([self._u, np.empty_like(self._u)])
        self._u[q] = outputs * self.labels
        self.hypotheses.append(hypothesis)
        self.alphas.append(alpha)
        return q

    def step(self, q: int) -> None:
        """Steps 3 and 4 of both algorithms: add to alpha_q what lowers the bound most."""
        cells = _cells(self._u[q], self.labels, self.weights)
        if not self.fit_bias:
            wrong, right = cells.sum(axis=1)
            self._reweight(q, self._half_log_odds(right, wrong), 0.0)
            return
        above = self._half_log_odds(cells[1, 1], cells[0, 0])
        below = self._half_log_odds(cells[0, 1], cells[1, 0])
        self._reweight(q, (above - below) / 2, (above + below) / 2)

    def _half_log_odds(self, right: float, wrong: float) -> float:
        error = wrong / (right + wrong) if right + wrong else 0.5
        if not 0 < error < 1:
            error = abs(error - self.zero_error)
        return math.log((1 - error) / error) / 2

    def _reweight(self, q: int, alpha: float, bias: float) -> None:
        self.weights = _reweighted(self._u[q], self.labels, self.weights, alpha, bias)
        z = float(self.weights.sum())
        self.weights /= z
        self.bound *= z
        self.alphas[q] += alpha
        self.bias += bias


def boost(
    ensemble: Ensemble[H], weak_learner: WeakLearner[H], correction: Correction | None = None
) -> Iterator[float]:
    """Algorithm 1: TCAcu, or AdaBoost without `correction`.

    Each round adds a weak classifier to `ensemble` and yields the error that it was chosen with.
    The caller decides how many rounds to take.
    """
    while found := weak_learner(ensemble.weights):
        hypothesis, outputs = found
        error = float(_cells(outputs * ensemble.labels, ensemble.labels, ensemble.weights)[0].sum())
        if error >= _GUESS:
            return
        ensemble.step(ensemble.include(hypothesis, outputs))
        if correction:
            correct(ensemble, correction)
        yield error


def correct(ensemble: Ensemble[H], correction: Correction) -> None:
    """Algorithm 2: refit the weak classifier whose error is furthest from one half, and repeat."""
    for _ in range(correction.max_steps if ensemble.hypotheses else 0):
        distances = np.abs(ensemble.errors() - 0.5)
        q = int(distances.argmax())
        if distances[q] < correction.tolerance:
            return
        ensemble.step(q)


@kernel
def _edges(u: Signs, weights: NDArray[np.float32]) -> Weights:
    edges = np.empty(len(u))
    for q in range(len(u)):
        edges[q] = _edge(u[q], weights)
    return edges


@numba.njit(fastmath=True)  # A sum is vectorised only if its terms may change places.
def _edge(u: Signs, weights: NDArray[np.float32]) -> np.float32:
    edge = np.float32(0)
    for i in range(len(weights)):
        edge += np.float32(u[i]) * weights[i]
    return edge


@kernel
def _cells(u: Signs, labels: Signs, weights: Weights) -> Weights:
    """The weight of the examples, by `[classified rightly, positive]`."""
    return np.array(_cell_sums(u, labels, weights))


@numba.njit(fastmath=True)
def _cell_sums(u: Signs, labels: Signs, weights: Weights) -> tuple[tuple[float, float], ...]:
    missed = found = accepted = rejected = 0.0
    for i in range(len(u)):
        right, positive, weight = u[i] > 0, labels[i] > 0, weights[i]
        found += weight if right & positive else 0.0
        missed += weight if (not right) & positive else 0.0
        rejected += weight if right & (not positive) else 0.0
        accepted += weight if (not right) & (not positive) else 0.0
    return (accepted, missed), (rejected, found)


@kernel
def _reweighted(u: Signs, labels: Signs, weights: Weights, alpha: float, bias: float) -> Weights:
    right, wrong = math.exp(-alpha), math.exp(alpha)
    positive, negative = math.exp(-bias), math.exp(bias)
    result = np.empty_like(weights)
    for i in range(len(u)):
        factor = (right if u[i] > 0 else wrong) * (positive if labels[i] > 0 else negative)
        result[i] = weights[i] * factor
    return result
