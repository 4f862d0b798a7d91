"""Cameras send short and long lines and frames; the next good frame must be exact."""

import numpy as np
import pytest

from haarware.hdl.detector.generate import generate
from haarware.hdl.lib.words import SHED, Fault
from haarware.sim.detector import frame_beats, verify
from haarware.sim.streams import BeatFlag
from support.cascades import random_cascade, random_picture
from support.circuits import faults
from support.stream_bench import StreamBench


def small_bench(folder, **options):
    rng = np.random.default_rng(3)
    design = generate(random_cascade(rng, (6, 5)), (24, 19), folder, unrolled=5, **options)
    return StreamBench(design, random_picture(rng, 24, 19))


@pytest.fixture(scope="module", params=[{}, {"lanes": 4, "engines": 2, "pixels_per_clock": 2}])
def bench(request, tmp_path_factory):
    return small_bench(tmp_path_factory.mktemp("circuit"), **request.param)


@pytest.mark.parametrize("stalls", [0, 0.4])
def test_each_broken_frame_is_flagged_and_the_next_is_exact(bench, stalls):
    bench.check_broken_frames(stalls)


def test_pixels_outside_a_frame_are_discarded(bench):
    bench.check_stray_pixels()


def test_a_reset_at_any_moment_abandons_the_frame(bench):
    bench.check_resets()


def test_a_blocked_output_loses_nothing(bench):
    bench.check_blocked_output()


@pytest.fixture(scope="module")
def camera(tmp_path_factory):
    options = {"clock_mhz": 2.3, "total": (30, 22), "buffer_depth": 256}
    return small_bench(tmp_path_factory.mktemp("camera"), camera=options, clock_mhz=100)


def test_a_camera_on_its_own_clock_is_exact(camera):
    result = verify(camera.design, [camera.picture] * 3)
    assert result.mismatches == []
    assert result.frames[-1].cycles == pytest.approx(30 * 22 * 100 / 2.3, rel=0.01)


@pytest.mark.parametrize(
    "trouble",
    [
        {"input_clock_ratio": 0.023, "output_blocked_until": 150_000},
        {"input_clock_ratio": 0.4},
        {"input_clock_ratio": 2.7, "output_stalls": 0.5},
    ],
)
def test_overflow_is_flagged_and_every_frame_still_ends(camera, trouble):
    frame = frame_beats(camera.plan, camera.picture)
    # The same frame once more, so slowly that it must get through.
    slow = np.repeat(camera.cycles(BeatFlag.IDLE), 100 * len(frame), axis=0)
    rest = slow.copy()
    slow[::100] = frame
    packets = camera.run([*[frame] * 8, rest, slow], 9, **trouble)
    assert {faults(packet) & ~SHED for packet in packets} == {0, Fault.OVERFLOW}
    assert not faults(packets[-1])
    camera.assert_good([packet for packet in packets if not faults(packet)])
