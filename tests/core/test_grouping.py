import pickle

import numpy as np
import pytest

from haarware.errors import InputError
from haarware.geometry import Hit, Size
from haarware.grouping import Box, group_hits
from haarware.reference import Scanner
from support.cascades import accept_all, random_picture
from support.grouping_oracle import boxes

WINDOW = Size(20, 20)


@pytest.mark.parametrize("seed", range(24))
def test_any_order_of_hits_gives_the_oracles_boxes(seed):
    rng = np.random.default_rng(seed)
    window = Size(*rng.choice([4, 5, 20, 31, 128], 2).tolist())
    levels = rng.integers(0, [3, 12, 25][seed % 3], 400)
    places = rng.random((400, 2)) * rng.choice([3, 12]) * window / 1.25 ** levels[:, None]
    scores = rng.integers(1, rng.choice([3, 2**15]), 400)
    hits = np.column_stack([levels, places, scores]).astype(int)
    expected = boxes(hits.tolist(), window)
    assert group_hits(hits, window) == group_hits(rng.permutation(hits), window) == expected


@pytest.mark.parametrize("seed", range(12))
def test_classes_boxes_and_hits_outside_the_frame_give_the_oracles_boxes(seed):
    rng = np.random.default_rng(seed)
    window, names = Size(*rng.choice([4, 5, 20, 31], 2).tolist()), ["a", "b", "c"]
    sizes = [Size(*rng.integers(1, 2 * np.array(window) + 1).tolist()) for _ in names]
    frame, levels = Size(5 * window.width, 4 * window.height), rng.integers(0, 6, 300)
    places = rng.random((300, 2)) * frame / 1.25 ** levels[:, None] - window
    hits = np.column_stack([levels, places, rng.integers(1, 4, 300), rng.integers(0, 3, 300)])
    hits = np.vstack([hits, hits[:40]]).astype(int)
    found = group_hits(rng.permutation(hits), window, frame=frame, boxes=sizes, classes=names)
    numbered = [(*box, names.index(box.class_name)) for box in found]
    assert numbered == boxes(hits.tolist(), window, sizes, frame)


def test_a_box_keeps_its_class_and_its_five_fields():
    box = Box(1, 2, 3, 4, 5, "cat")
    assert box == (1, 2, 3, 4, 5)
    assert box._replace(x=0).class_name == pickle.loads(pickle.dumps(box)).class_name == "cat"
    assert Box(*box).class_name is Box._make(box).class_name is None
    assert repr(box) == "Box(x=1, y=2, width=3, height=4, score=5, class_name='cat')"


def test_a_worked_example():
    hits = [Hit(0, 10, 10, 30), Hit(0, 14, 10, 10), Hit(0, 18, 10, 9), Hit(1, 40, 8, 35)]
    assert group_hits(hits, WINDOW) == [Box(11, 10, 20, 20, 40), Box(50, 10, 25, 25, 35)]
    assert group_hits(hits, WINDOW, min_score=40) == [Box(11, 10, 20, 20, 40)]
    assert group_hits([], WINDOW) == []


def test_a_weaker_hit_inside_a_stronger_one_vanishes_but_a_neighbour_stays():
    large, inside, beside = Hit(6, 0, 0, 50), Hit(0, 50, 50, 49), Hit(0, 70, 0, 1)
    assert group_hits([large, inside, beside], WINDOW) == [(0, 0, 76, 76, 50), (70, 0, 20, 20, 1)]


def test_a_million_hits_give_boxes_inside_the_picture():
    picture = random_picture(np.random.default_rng(0), 701, 533)
    hits = Scanner(accept_all((4, 4), stumps=3)).hits(picture)
    found = np.array(group_hits(hits, Size(4, 4)))
    assert len(hits) > 10**6
    assert found.min() == 0
    assert (found[:, :2] + found[:, 2:4]).max(axis=0).tolist() == [701, 533]


@pytest.mark.parametrize("hit", [(48, 0, 0, 1), (0, -129, 0, 1), (0, 0, 2**17, 1), (0, 0, 0, 0)])
def test_impossible_hits_are_refused(hit):
    with pytest.raises(InputError, match="out of range"):
        group_hits([hit], WINDOW)
