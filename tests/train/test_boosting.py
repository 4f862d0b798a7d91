"""The paper's theory, checked against sums worked out from scratch."""

import math
from itertools import islice, pairwise

import numpy as np
import pytest

from haarware.train.learners.boosting import Correction, Ensemble, boost

RNG = np.random.default_rng(0)
POOL = np.where(RNG.normal(size=(60, 800)) + RNG.normal(size=800) > -0.3, 1, -1).astype(np.int8)
LABELS = np.where(POOL[:15].sum(axis=0) + RNG.normal(0, 4, 800) > 2, 1, -1)
TIGHT = Correction(tolerance=1e-3, max_steps=10_000)


def best_in_pool(weights):
    best = int((POOL @ (weights * LABELS)).argmax())
    return best, POOL[best]


def margins(ensemble):
    return LABELS * (ensemble.bias + np.array(ensemble.alphas) @ POOL[ensemble.hypotheses])


def true_errors(ensemble):
    weights = np.exp(-margins(ensemble))
    return (POOL[ensemble.hypotheses] != LABELS) @ weights / weights.sum()


@pytest.mark.parametrize("fit_bias", [False, True])
@pytest.mark.parametrize("correction", [None, TIGHT])
def test_the_bound_never_rises_and_bounds_the_training_error(correction, fit_bias):
    ensemble = Ensemble(LABELS, fit_bias=fit_bias)
    bounds = [1.0]
    for _ in islice(boost(ensemble, best_in_pool, correction), 12):
        assert ensemble.bound == pytest.approx(np.exp(-margins(ensemble)).mean())
        assert (margins(ensemble) <= 0).mean() <= ensemble.bound
        bounds.append(ensemble.bound)
    assert len(bounds) == 13
    assert all(later < earlier for earlier, later in pairwise(bounds))


@pytest.mark.parametrize("fit_bias", [False, True])
def test_the_corrective_step_leaves_every_error_at_one_half(fit_bias):
    ensemble = Ensemble(LABELS, fit_bias=fit_bias)
    for _ in islice(boost(ensemble, best_in_pool, TIGHT), 10):
        assert np.abs(true_errors(ensemble) - 0.5).max() < TIGHT.tolerance + 1e-6


def test_adaboost_leaves_only_the_last_error_at_one_half():
    ensemble = Ensemble(LABELS)
    errors = list(islice(boost(ensemble, best_in_pool), 10))
    assert ensemble.alphas == pytest.approx([math.log((1 - e) / e) / 2 for e in errors])
    assert true_errors(ensemble)[-1] == pytest.approx(0.5)
    assert np.abs(true_errors(ensemble) - 0.5).max() > 0.02


def test_zero_error_takes_the_stated_value_and_a_guess_stops_the_loop():
    labels = np.array([1, 1, -1, -1], np.int8)
    ensemble = Ensemble(labels, zero_error=0.1)
    assert next(boost(ensemble, lambda _: ("perfect", labels))) == 0
    assert ensemble.alphas == pytest.approx([math.log(9) / 2])
    assert list(boost(ensemble, lambda _: ("guess", np.ones(4, np.int8)))) == []
