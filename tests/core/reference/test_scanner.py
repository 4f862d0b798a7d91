import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from haarware.model.cascade import Cascade, Stage, Stump
from haarware.reference import Scanner, shrink
from haarware.reference.tiles import TILE_HEIGHT, TILE_WIDTH
from support import oracle
from support.cascades import accept_all, extreme_pictures, random_cascade, random_picture


def rows(hits):
    return [tuple(hit) for hit in hits.tolist()]


def one_stage(window, stumps, **fields):
    defaults = {"contrast_shift": 0, "min_contrast": 0, "threshold_shift": 0}
    return Cascade(window=window, stages=[Stage(carry=True, stumps=stumps)], **defaults | fields)


@pytest.mark.parametrize("width", [*range(2, 45), 333])
def test_shrink_equals_the_oracle(width):
    picture = np.random.default_rng(width).integers(0, 256, (2 + width % 13, width), np.uint8)
    assert np.array_equal(shrink(picture), oracle.shrink(picture))


@pytest.mark.parametrize("seed", range(16))
def test_random_cascades_equal_the_oracle(seed):
    rng = np.random.default_rng(seed)
    window = [(4, 4), (8, 6), (20, 20), (24, 24), (5, 31), (64, 16), (21, 21), (9, 7)][seed % 8]
    cascade = random_cascade(rng, window, stages=2 + seed % 5, keep=0.8)
    picture = random_picture(rng, *(side + int(rng.integers(8, 25)) for side in window))
    expected = oracle.hits(cascade, picture)
    assert expected
    assert rows(Scanner(cascade).hits(picture)) == expected


@pytest.mark.parametrize("size", [(2 * TILE_WIDTH + 11, 9), (11, 2 * TILE_HEIGHT + 9)])
def test_tiles_meet_without_seams(size):
    rng = np.random.default_rng(1)
    cascade, picture = random_cascade(rng, keep=0.9), random_picture(rng, *size)
    assert rows(Scanner(cascade).hits(picture)) == oracle.hits(cascade, picture)


@pytest.mark.parametrize("window", [(4, 4), (20, 22), (24, 24), (128, 128)])
def test_the_largest_numbers_do_not_overflow(window):
    whole = (0, 0, *window)
    stumps = [
        Stump(rects=[(*whole, sign * 16)] * 3, threshold=threshold, votes=(0, 2**n), floor=0)
        for n, (sign, threshold) in enumerate(
            (sign, threshold) for sign in (1, -1) for threshold in (2**31 - 1, 1 - 2**31, 96, -96)
        )
    ]
    for shift in (0, 24):
        cascade = one_stage(window, stumps, threshold_shift=shift)
        for picture in extreme_pictures(window[0] + 2, window[1] + 1):
            assert rows(Scanner(cascade).hits(picture)) == oracle.hits(cascade, picture)


def test_the_largest_votes_do_not_revive_a_rejected_window():
    left = [(0, 0, 4, 4, -1), (0, 0, 2, 4, 2)]
    half = 2**28
    stumps = [
        Stump(rects=left, threshold=0, votes=(-2 * half, -half), floor=-half),
        *[Stump(rects=left, threshold=0, votes=(2 * half, 2 * half))],
        Stump(rects=left, threshold=0, votes=(half, half), floor=-2 * half),
    ]
    cascade = one_stage((4, 4), stumps, score_shift=20)
    picture = random_picture(np.random.default_rng(0), 30, 9)
    assert rows(Scanner(cascade).hits(picture)) == oracle.hits(cascade, picture)


@pytest.mark.parametrize("window", [(4, 4), (20, 20), (20, 22), (21, 21), (40, 40)])
def test_contrast_is_exact_on_either_side_of_a_limit(window):
    rng = np.random.default_rng(2)
    stump = accept_all(window).stumps
    for spread in (1, 2, 40, 255) * 8:
        picture = (rng.integers(0, 2, window[::-1]) * spread).astype(np.uint8)
        contrast = oracle.contrast(accept_all(window), picture)
        for limit, count in ((contrast, 1), (contrast + 1, 0)):
            assert len(Scanner(one_stage(window, stump, min_contrast=limit)).hits(picture)) == count


def test_a_float_root_is_close_enough_at_every_step_of_the_true_root():
    roots = np.arange(1, math.isqrt(2**31))
    for spread, exact in ((roots**2, roots), (roots**2 - 1, roots - 1)):
        nearest = (np.sqrt(spread.astype(np.float32)) + np.float32(0.5)).astype(int)
        assert set(nearest - exact) <= {0, 1}


def test_a_picture_of_the_window_size_has_one_window_and_a_smaller_one_none():
    scanner = Scanner(accept_all((8, 6)))
    for shape, count in {(6, 8): 1, (5, 8): 0, (6, 7): 0, (1, 500): 0, (0, 0): 0}.items():
        picture = np.zeros(shape, np.uint8)
        assert scanner.hits(picture).shape == (count, 4)
        assert scanner.scan_level(picture).shape == (count, 3)
        assert scanner.depths(picture).size == count


def test_a_huge_white_picture_does_not_overflow():
    cascade = accept_all((24, 24)).model_copy(update={"min_contrast": 1})
    picture = np.full((4200, 4200), 255, np.uint8)
    assert len(Scanner(cascade).hits(picture)) == 0
    picture[-2, -2] = 0
    assert rows(Scanner(cascade).scan_level(picture)) == [
        (4176, 4176, oracle.judge(cascade, picture[-24:, -24:]))
    ]


@pytest.mark.parametrize("sizes", [(10, None), (None, 12), (10, 16), (11, 12), (500, None)])
def test_size_limits_choose_levels(sizes):
    picture, cascade = random_picture(np.random.default_rng(3), 30, 25), accept_all()
    found = Scanner(cascade).hits(picture, min_size=sizes[0], max_size=sizes[1])
    assert rows(found) == oracle.hits(cascade, picture, *sizes)


def test_depths_count_the_stumps_that_each_window_meets():
    rng = np.random.default_rng(4)
    cascade = random_cascade(rng, stages=5).model_copy(update={"min_contrast": 5})
    picture = random_picture(rng, TILE_WIDTH + 20, 12)
    picture[:, :20] = 7

    def depth(window):
        contrast, score, met = oracle.contrast(cascade, window), 0, 0
        for stage in cascade.stages if contrast >= 5 else []:
            score *= stage.carry
            for stump in stage.stumps:
                value = oracle.feature(stump.rects, window) << cascade.threshold_shift
                score, met = score + stump.votes[value >= stump.threshold * contrast], met + 1
                if stump.floor is not None and score < stump.floor:
                    return met
        return met

    windows = np.lib.stride_tricks.sliding_window_view(picture, (6, 8))
    expected = np.array([[depth(window) for window in row] for row in windows])
    assert (expected.min(), expected.max()) == (0, 20)
    scanner = Scanner(cascade)
    for _ in range(2):  # Nothing is left over from the first call.
        assert np.array_equal(scanner.depths(picture), expected)


def test_every_window_can_be_a_hit_on_any_number_of_threads():
    picture, scanner = random_picture(np.random.default_rng(5), 600, 400), Scanner(accept_all())
    hits = scanner.hits(picture, threads=1)
    y, x = np.mgrid[:395, :593]
    assert np.array_equal(hits[hits[:, 0] == 0, 1:3], np.column_stack([x.ravel(), y.ravel()]))
    assert np.array_equal(scanner.hits(picture, threads=3), hits)


def test_one_scanner_serves_many_threads():
    rng = np.random.default_rng(6)
    scanner = pickle.loads(pickle.dumps(Scanner(random_cascade(rng, stages=6))))
    pictures = [random_picture(rng, 200 + 30 * n, 300 - 9 * n) for n in range(12)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(scanner.hits, pictures))
    for picture, hits in zip(pictures, together, strict=True):
        assert len(hits)
        assert np.array_equal(hits, scanner.hits(picture, threads=1))
