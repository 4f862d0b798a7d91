"""A model as version 0.1.0 saved it. Neither the file nor these values may ever change."""

from pathlib import Path

import numpy as np

from haarware import Detector, load_model
from haarware.model.file import model_hash

FILE = Path(__file__).parent / "fixtures" / "format-1.json"


def test_it_opens_whole():
    cascade = load_model(FILE)
    assert cascade.notes == {"origin": 'A fixture by "Zoë"'}
    assert (cascade.window, cascade.scale_step) == ((8, 6), 1.25)
    assert (cascade.contrast_shift, cascade.min_contrast, cascade.threshold_shift) == (1, 700, 6)
    assert (cascade.score_shift, cascade.score_base, cascade.min_score) == (2, 3, 20)
    stages = [(stage.carry, len(stage.stumps)) for stage in cascade.stages]
    assert stages == [(False, 2), (True, 2), (False, 2)]
    assert [(s.rects, s.threshold, s.votes, s.floor) for s in cascade.stumps] == [
        (((0, 0, 8, 6, -1), (0, 0, 4, 6, 2)), 9, (-7, 12), None),
        (((1, 1, 6, 2, 1), (1, 3, 6, 2, -1)), 6, (9, -4), 8),
        (((0, 0, 6, 6, -1), (2, 2, 2, 2, 9)), 8, (-3, 15), 17),
        (((3, 0, 1, 1, 16),), 190, (2, -6), 19),
        (((0, 0, 8, 6, -1), (0, 0, 4, 3, 2), (4, 3, 4, 3, 2)), 0, (-20, 31), -25),
        (((0, 4, 8, 2, -3), (0, 0, 8, 6, 1)), 5, (6, -11), -14),
    ]


def test_it_keeps_the_hash_that_boards_know_it_by():
    assert model_hash(load_model(FILE)) == 0x93CF1739


def test_it_finds_what_it_found():
    y, x = np.mgrid[:20, :26]
    picture = ((x * x + 3 * y * y + x * y) // 2 % 256).astype(np.uint8)
    detector = Detector(FILE)
    assert detector.hits(picture).tolist() == [
        [0, 16, 2, 11],
        [0, 15, 3, 11],
        [0, 13, 4, 11],
        [0, 12, 5, 11],
        [0, 10, 6, 11],
        [0, 8, 7, 11],
        [0, 17, 7, 3],
        [0, 16, 8, 3],
        [0, 17, 9, 11],
        [0, 1, 10, 11],
        [0, 4, 12, 3],
        [1, 7, 7, 15],
    ]
    assert detector.detect(picture) == [(16, 3, 8, 6, 22)]
