"""Stride, border, colour, classes and the network, against the brute-force oracle."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

from haarware import Detector, InputError
from haarware.geometry import Size
from haarware.model.cascade import Colour
from haarware.model.network import Network
from haarware.reference import Scanner, network
from haarware.reference.colour import as_channel
from haarware.reference.network import StageRunner, normalise
from haarware.reference.tiles import TILE_HEIGHT, TILE_WIDTH
from support import grouping_oracle, oracle
from support.cascades import (
    PAINTERS,
    accept_all,
    extreme_pictures,
    random_cascade,
    random_picture,
)
from support.networks import (
    changed,
    random_colour_picture,
    random_model,
    straining_stage,
    with_network,
)

WINDOWS = [(4, 4), (8, 6), (20, 20), (24, 24), (5, 31), (33, 16), (21, 21), (9, 7)]


def rows(hits):
    return [tuple(hit) for hit in hits.tolist()]


@pytest.mark.parametrize("seed", range(16))
def test_strides_and_borders_equal_the_oracle(seed):
    rng, window = np.random.default_rng(seed), WINDOWS[seed % 8]
    border = int(rng.integers(0, min(window) // 2 + 1))
    cascade = changed(random_cascade(rng, window, keep=0.8), stride=2 - (seed > 11), border=border)
    picture = random_picture(rng, *(side + int(rng.integers(4, 16)) for side in window))
    expected = oracle.hits(cascade, picture)
    assert expected
    assert rows(Scanner(cascade).hits(picture)) == expected


@pytest.mark.parametrize("size", [(2 * TILE_WIDTH + 11, 7), (9, 2 * TILE_HEIGHT + 9)])
def test_tiles_meet_without_seams_at_a_stride_of_two(size):
    rng = np.random.default_rng(1)
    cascade = changed(random_cascade(rng, (7, 6), keep=0.9), stride=2, border=3)
    picture = random_picture(rng, *size)
    assert rows(Scanner(cascade).hits(picture)) == oracle.hits(cascade, picture)


@pytest.mark.parametrize("window", [(4, 4), (21, 22), (128, 127)])
def test_the_largest_sums_are_exact_at_a_stride_of_two(window):
    cascade = changed(accept_all(window, stumps=3), stride=2)
    for picture in extreme_pictures(window[0] + TILE_WIDTH, window[1] + 2):
        found = Scanner(cascade).hits(picture, max_size=window[0])
        assert rows(found) == oracle.hits(cascade, picture, max_size=window[0])


@pytest.mark.parametrize("size", [(0, 9), (1, 1), (2, 3), (3, 2), (9, 1)])
def test_a_border_finds_windows_in_a_picture_smaller_than_they_are(size):
    cascade = changed(accept_all((6, 6)), stride=2, border=3)
    picture = random_picture(np.random.default_rng(0), *size)
    assert rows(Scanner(cascade).hits(picture)) == oracle.hits(cascade, picture)


@pytest.mark.parametrize("seed", range(24))
def test_random_models_equal_the_oracle(seed):
    rng, window = np.random.default_rng(seed), WINDOWS[seed % 8]
    model = random_model(rng, window, keep=0.8)
    size = Size(*(side + int(rng.integers(6, 11)) for side in window))
    picture = (random_colour_picture if model.colour else random_picture)(rng, *size)
    expected, detector = oracle.hits(model, picture), Detector(model)
    assert expected
    assert rows(detector.hits(picture)) == expected
    found = [
        (*box, model.classes.index(box.class_name)) if model.classes else box
        for box in detector.detect(picture)
    ]
    assert found == grouping_oracle.boxes(expected, window, model.boxes, size)


@pytest.mark.parametrize("window", [*WINDOWS, (128, 128)])
def test_inputs_equal_the_oracle(window):
    rng, cascade = np.random.default_rng(0), accept_all(window)
    windows = np.array([*(paint(rng, *window) for paint in PAINTERS), *extreme_pictures(*window)])
    for gain, damping in ((0, 1), (2**31 - 1, 1), (15_000 * cascade.inner_area, 99)):
        expected = [oracle.network_input(cascade, gain, damping, pixels) for pixels in windows]
        found = normalise(windows, contrast_shift=0, gain=gain, damping=damping)
        assert np.array_equal(found, expected)


@pytest.mark.parametrize("seed", range(16))
def test_a_stage_s_outputs_equal_the_oracle(seed):
    rng, window = np.random.default_rng(seed), WINDOWS[seed % 8]
    model = with_network(rng, accept_all(window), classes=1 + seed, corrects=True, largest=127)
    inputs = np.array([PAINTERS[n % 4](rng, *window) for n in range(1 + 2 * seed)])
    for stage in model.network.stages:
        expected = [oracle.stage_outputs(stage.layers, values) for values in inputs]
        assert StageRunner(stage, window).outputs(inputs).tolist() == expected


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("shift", [0, 16, 17, 31])
def test_sums_at_their_bounds_do_not_overflow(sign, shift):
    stages = [straining_stage((20, 20), sign, shift=shift)] * 3
    straining = Network(gain=1, damping=1, score_shift=shift, stages=stages)
    model = changed(accept_all((20, 20)), score_base=32000, network=straining)
    picture = random_picture(np.random.default_rng(0), 21, 20)
    assert rows(Scanner(model).hits(picture)) == oracle.hits(model, picture)


def test_a_machine_with_no_wide_or_byte_multiplies_gives_the_same_outputs(tmp_path):
    generic = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", "-n0", __file__, "-k", "a_stage_s_outputs"]
    assert subprocess.run(command, env=generic).returncode == 0


@pytest.mark.parametrize(
    ("weights", "offset"), [((-1024,) * 3, 2**20 - 1), ((1023,) * 3, -400_000), ((-256, 0, 256), 0)]
)
def test_colour_equals_the_oracle(weights, offset):
    cascade = changed(accept_all(), colour=Colour(weights=weights, offset=offset))
    picture = np.random.default_rng(0).integers(0, 256, (37, 41, 3), np.uint8)
    assert np.array_equal(as_channel(picture, cascade.colour), oracle.channel(cascade, picture))
    with pytest.raises(InputError, match="is grey"):
        Detector(cascade).detect(picture[:, :, 0])


def test_the_level_bonus_stops_growing_at_level_six():
    stage = straining_stage((4, 4), 1, shift=31).model_copy(
        update={"carry": 0, "floor": 0, "level_bonus": 5}
    )
    model = changed(accept_all((4, 4)), network=Network(gain=1, damping=1, stages=[stage]))
    hits = Scanner(model).hits(np.zeros((40, 40), np.uint8))
    assert hits[:, 0].max() > 7
    assert np.array_equal(hits[:, 3], (5 * np.minimum(hits[:, 0], 6)) ** 2 + 1)


def test_sizes_bound_the_objects_and_not_the_window():
    cascade = changed(accept_all(), boxes=[(4, 4)])
    picture = random_picture(np.random.default_rng(0), 30, 25)
    found = Scanner(cascade).hits(picture, min_size=5, max_size=7)
    assert set(found[:, 0]) == {1, 2}
    assert rows(found) == oracle.hits(cascade, picture, 5, 7)


def test_the_pixels_of_proposals_and_the_count_of_windows():
    rng = np.random.default_rng(0)
    model = with_network(rng, accept_all((35, 9)), plans=[[], []], stride=2, border=4)
    picture, scanner = random_picture(rng, 50, 21), Scanner(model)
    expected, scene = list(oracle.windows(model, picture)), scanner.scene(picture)
    proposals = scanner.proposals(scene)
    assert rows(proposals[:, :3]) == [window[:3] for window in expected]
    assert np.array_equal(scanner.windows(scene, proposals), [window[3] for window in expected])
    assert scanner.windows(scene, []).shape == (0, 9, 35)
    for outside in [(0, -5, 0), (0, 20, 0), (0, 0, 17), (99, 0, 0), (-1, 0, 0)]:
        with pytest.raises(InputError, match="lies in the pyramid"):
            scanner.windows(scene, [outside])

    with pytest.raises(InputError, match="another window"):
        Scanner(accept_all()).proposals(scene)

    survey, count = scanner.survey(picture), len(expected)
    first = model.network.model_copy(update={"stages": model.network.stages[:1]})
    assert model.count_windows(Size(50, 21)) == survey.windows == survey.stumps == count
    assert survey.reached == (count, len(oracle.hits(changed(model, network=first), picture)))
    assert np.array_equal(survey.hits, scanner.hits(picture))


def test_threads_and_batches_change_nothing(monkeypatch):
    rng = np.random.default_rng(1)
    model = random_model(rng, colour=None, corrects=True, classes=3)
    picture = random_picture(rng, 500, 300)
    hits = Scanner(model).hits(picture, threads=1)
    monkeypatch.setattr(network, "BATCH_PIXELS", 48 * 999)
    assert len(hits) > 1000
    assert np.array_equal(pickle.loads(pickle.dumps(Scanner(model))).hits(picture, threads=3), hits)
