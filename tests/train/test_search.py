import numpy as np
import pytest

from haarware.geometry import Size
from haarware.model.cascade import Rect
from haarware.train.learners.features import random_features
from haarware.train.learners.floors import prune
from haarware.train.learners.search import COARSE_STUMPS, MAX_WEIGHT, StumpSearch
from haarware.train.learners.windows import Split, Windows, blank_cascade
from support import oracle


@pytest.mark.parametrize("window", [Size(8, 8), Size(20, 20), Size(80, 40), Size(128, 128)])
def test_windows_agree_with_the_specification_but_for_near_ties(window):
    rng = np.random.default_rng(0)
    blank = blank_cascade(window)
    assert blank.max_contrast < 2**11
    coarse = rng.integers(0, 256, (40, 4, 4)) // rng.integers(1, 20, (40, 1, 1))
    pixels = coarse.repeat(window.height // 4, 1).repeat(window.width // 4, 2).astype(np.uint8)
    splits = [
        Split(tuple(Rect(*r) for r in feature if r[4]), int(rng.integers(-500, 500)))
        for feature in random_features(rng, 30, window, free=True).tolist()
    ]
    windows = Windows(pixels)
    contrasts = np.array([oracle.contrast(blank, picture) for picture in pixels])
    assert windows.flat.tolist() == (contrasts < blank.min_contrast).tolist()
    assert 0 < windows.flat.sum() < 30
    for split, outputs in zip(splits, windows.outputs(splits), strict=True):
        features = np.array([oracle.feature(split.rects, picture) for picture in pixels])
        excess = (features << blank.threshold_shift) / contrasts - split.threshold
        clear = np.abs(excess) > 2 * sum(abs(rect.weight) for rect in split.rects)
        assert (outputs[clear] == np.sign(excess[clear])).all()


@pytest.mark.parametrize("free", [False, True])
@pytest.mark.parametrize("position", [0, COARSE_STUMPS])
def test_the_search_finds_a_planted_feature_that_suits_the_circuit(free, position):
    rng = np.random.default_rng(1)
    pixels = rng.normal(128, 20, (3001, 12, 16))
    labels = rng.choice([-1, 1], 3001).astype(np.int8)
    pixels[labels > 0, 3:7, 5:8] -= 10
    pixels[labels > 0, 3:7, 8:11] += 10
    windows = Windows(pixels.astype(np.uint8))
    search = StumpSearch(windows, labels, rng, free=free, effort=0.3, threads=2)
    split, outputs = search.find(np.full(3001, 1 / 3001), position)
    # The classes lie 2.45 deviations apart along the planted feature: an error of 11%.
    assert (outputs != labels).mean() < 0.125
    assert sum(r.width * r.height * r.weight for r in split.rects) == 0
    assert all(abs(r.weight) <= MAX_WEIGHT for r in split.rects)
    if position < COARSE_STUMPS:
        assert len(f"{abs(split.threshold):b}".strip("0")) <= 3


@pytest.mark.parametrize(("give_up", "loss"), [(0, 0), (0.05, 0), (0.05, 0.1)])
def test_floors_are_as_high_as_the_allowed_losses_permit(give_up, loss):
    rng = np.random.default_rng(2)
    outputs = rng.choice([-1, 1], (20, 4, 1000), p=[0.3, 0.7]).astype(np.int8)
    votes = np.column_stack([rng.integers(-99, 0, 20), rng.integers(1, 99, 20)]).astype(np.int32)
    flat = np.zeros((4, 1000), bool)
    flat[0, :500] = True
    floors, recall = prune(outputs, flat, votes, give_up=give_up, losses=np.linspace(0, loss, 20))
    scores = np.where(outputs > 0, votes[:, 1, None, None], votes[:, 0, None, None]).cumsum(axis=0)

    def found(floors):
        return ((scores >= np.array(floors)[:, None, None]).all(axis=0) & ~flat).any(axis=0).mean()

    assert recall == found(floors) >= 1 - give_up - loss
    if not loss:
        for stump in range(20):
            assert found(floors + (np.arange(20) == stump)) < recall
