"""From people's faces to a gallery. Nothing else goes in, so nothing else can be left in it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from haarware.recognition.gallery import Gallery, Person, check_people
from haarware.recognition.reference import embed, match
from haarware.recognition.tables import Tables
from haarware.runtime.progress import Progress, silent
from haarware.train.recognition.copies import copy_features
from haarware.train.recognition.projection import Floats, learn_projection, scatter
from haarware.train.recognition.templates import learn_templates
from haarware.train.recognition.threshold import choose_threshold
from haarware.train.recognition.vote import learn_vote

FOLDS = 8


def learn_gallery(people: Iterable[Person], progress: Progress = silent) -> Gallery:
    """Learn the tables for these people, who are numbered in the order of their names."""
    ordered = tuple(sorted(people, key=lambda person: person.name))
    check_people(ordered)
    # BLAS threads gain little on matrices this small, spin for each other on a busy machine, and
    # round differently by their number.
    with threadpool_limits(1, user_api="blas"):
        return Gallery(ordered, _learn_tables(ordered, progress))


def _learn_tables(ordered: Sequence[Person], progress: Progress) -> Tables:
    copies = []
    for done, person in enumerate(ordered):
        progress("Measuring faces", done, len(ordered))
        copies.append(copy_features(person.faces))
    pictures = [features.mean(axis=1, dtype=np.float32) for features in copies]
    folds = min(FOLDS, len(ordered))
    scatters = [scatter(copies[fold::folds]) for fold in range(folds)]
    within = np.sum(scatters, axis=0)

    # Each fold's people play strangers to a gallery that was learnt without them.
    strangers: list[int] = []
    for fold in range(folds if folds > 1 else 0):
        progress("Calibrating against strangers", fold, folds)
        kept = [own for person, own in enumerate(pictures) if person % folds != fold]
        without = _tables_without_vote(kept, within - scatters[fold])
        queries = np.concatenate([features[:, 0] for features in copies[fold::folds]])
        strangers += match(without, embed(queries, without.mean, without.projection))[:, 1].tolist()

    tables = _tables_without_vote(pictures, within)
    stumps = learn_vote(copies, tables, progress)
    threshold = choose_threshold(strangers, len(ordered))
    return replace(tables, stumps=stumps, threshold=threshold)


def _tables_without_vote(pictures: Sequence[NDArray[np.float32]], within: Floats) -> Tables:
    """The greatest likeness wins here, and no vote can give a higher score than that."""
    centres = np.array([own.mean(axis=0) for own in pictures], np.float64)
    mean, projection = learn_projection(centres, within, sum(map(len, pictures)))
    no_stumps = np.zeros((len(pictures), 0, 4), np.uint16)
    templates = learn_templates(pictures, mean, projection)
    return Tables(mean, projection, templates, no_stumps, threshold=0)
