import numpy as np
import pytest

from haarware.grouping import Box
from haarware.labels import Label
from haarware.scoring import match_boxes, overlap, score_boxes

LABEL = Label(0, 0, 10, 10)


def right(score):
    return [Box(0, 0, 10, 10, score)], [LABEL]


def false(score):
    return [Box(0, 0, 10, 10, score)], []


def test_half_an_overlap_is_enough():
    assert overlap(Label(5, 0, 10, 10), LABEL) == pytest.approx(1 / 3)
    assert overlap(Label(20, 20, 5, 5), LABEL) == 0
    assert match_boxes([Box(0, 0, 20, 10, 1)], [LABEL]) == [True]
    assert match_boxes([Box(0, 0, 21, 10, 1)], [LABEL]) == [False]


def test_a_label_goes_to_the_higher_score_and_a_box_to_the_nearer_label():
    assert match_boxes([Box(0, 0, 10, 10, 1), Box(1, 0, 10, 10, 2)], [LABEL]) == [False, True]
    boxes = [Box(3, 0, 10, 10, 2), Box(-2, 0, 10, 10, 1)]
    assert match_boxes(boxes, [LABEL, Label(3, 0, 10, 10)]) == [True, True]


def test_a_crowd_is_matched_as_if_every_pair_were_tried():
    rng = np.random.default_rng(0)
    regions = np.hstack([rng.integers(0, 12, (600, 2)) * 4, rng.integers(1, 6, (600, 2)) * 4])
    boxes = [Box(*region, 300 - n) for n, region in enumerate(regions[:300].tolist())]
    labels = [Label(*region) for region in regions[300:].tolist()]
    unmatched, expected = list(labels), []
    for box in boxes:
        best = max(unmatched, key=lambda label: overlap(box, label))
        expected.append(overlap(box, best) >= 0.5)
        if expected[-1]:
            unmatched.remove(best)
    assert 100 < sum(expected) < 250
    assert match_boxes(boxes, labels) == expected


def test_recall_counts_labels_found_before_the_next_false_detection():
    curve = score_boxes([right(9), false(8), right(7), false(6), right(5), ([], [LABEL])])
    assert [curve.recall_at(count) for count in range(4)] == [0.25, 0.5, 0.75, 0.75]
    assert [curve.min_score_at(count) for count in range(3)] == [9, 7, 0]
    assert curve.at_score(7) == (0.5, 1)


def test_ties_count_against_the_detector():
    assert score_boxes([right(5), false(5)]).recall_at(0) == 0


def test_no_boxes_find_nothing():
    assert score_boxes([([], [LABEL])]).recall_at(10) == 0
