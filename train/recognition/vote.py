"""The boosted vote: a few stumps for each pair of look-alikes."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from haarware.recognition.reference import Features, Vectors, embed, measure
from haarware.recognition.tables import FEATURES, MAX_ALPHA, Tables
from haarware.runtime.progress import Progress
from haarware.train.recognition.pairs import FeatureChooser, boost_pair, pair_labels

RIVALS = 10
ROUNDS = 3
BETA = 0.01
MAX_EXAMPLES = 256


def learn_vote(
    people: Sequence[Features], tables: Tables, progress: Progress
) -> NDArray[np.uint16]:
    """Return each person's stumps against their rivals, from the features of everyone's copies."""
    templates = tables.templates
    rivals = _look_alikes(templates[:, 0])
    stumps = np.zeros((*rivals.shape, ROUNDS, 4), np.uint16)
    stumps[..., 0] = rivals[..., None]
    examples = [_examples(features, tables) for features in people]
    for person in range(len(people)):
        progress("Boosting pairs of look-alikes", person, len(people))
        for place, rival in enumerate(rivals[person]):
            rows = _learn_pair(
                examples[person], examples[rival], templates[person], templates[rival]
            )
            stumps[person, place, : len(rows), 1:] = rows
    return stumps.reshape(len(people), rivals.shape[1] * ROUNDS, 4)


def _examples(features: Features, tables: Tables) -> Vectors:
    rows = features.reshape(-1, FEATURES)
    chosen = np.random.default_rng(0).permutation(len(rows))[:MAX_EXAMPLES]
    return embed(rows[chosen], tables.mean, tables.projection)


def _look_alikes(centres: Vectors) -> NDArray[np.uint16]:
    """The others with the nearest centres."""
    vectors, count = centres.astype(np.float32), min(len(centres) - 1, RIVALS)
    rivals = np.empty((len(centres), count), np.uint16)
    for person, vector in enumerate(vectors):
        similarity = vectors @ vector
        similarity[person] = -np.inf
        near = np.flatnonzero(similarity >= np.partition(similarity, -count)[-count])
        rivals[person] = near[np.argsort(-similarity[near], kind="stable")[:count]]
    return rivals


def _learn_pair(
    ours: Vectors, theirs: Vectors, our_templates: Vectors, their_templates: Vectors
) -> NDArray[np.uint8]:
    vectors = np.concatenate([ours, theirs])
    first, second = measure(vectors, our_templates).T, measure(vectors, their_templates).T
    leads = np.subtract(first[:, None], second, dtype=np.float64, order="C")
    labels = pair_labels(len(ours), len(theirs))
    chooser = FeatureChooser(labels, len(first) * len(second))
    learner = partial(chooser.choose, leads.reshape(-1, len(vectors)))
    ensemble = boost_pair(labels, learner, ROUNDS, BETA)
    alphas = np.array(ensemble.alphas)
    alphas *= MAX_ALPHA / alphas.max(initial=1e-9)
    measures = np.divmod(ensemble.hypotheses, len(second))
    return np.column_stack([*measures, alphas.round()]).astype(np.uint8)
