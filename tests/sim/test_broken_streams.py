"""Cameras send short and long lines and frames; the next good frame must be exact."""

import numpy as np
import pytest

from haarware.hdl.detector.generate import design_plan, generate
from haarware.hdl.words import Fault
from haarware.sim.detector import frame_beats, run_detector, verify
from haarware.sim.streams import Conditions, Flag, raster_beats
from support.cascades import random_cascade, random_picture
from support.circuits import assert_exact, faults

WIDTH, HEIGHT = 24, 19


class Bench:
    def __init__(self, folder, **options):
        rng = np.random.default_rng(3)
        self.cascade = random_cascade(rng, (6, 5))
        self.picture = random_picture(rng, WIDTH, HEIGHT)
        self.design = generate(self.cascade, (WIDTH, HEIGHT), folder, unrolled=5, **options)
        self.plan = design_plan(self.design)
        self.good = raster_beats(self.picture, self.plan.options.pixels_per_clock)
        self.line = self.plan.beats_per_line

    def run(self, stimulus, frames, **conditions):
        trace = run_detector(
            self.plan, self.design.verilog(), stimulus, frames, conditions=Conditions(**conditions)
        )
        assert trace.failure is None
        return trace.packets

    def cycles(self, flag, count=1):
        beats = np.zeros((count, self.good.shape[1]), np.uint8)
        beats[:, -1] = flag
        return beats


@pytest.fixture(scope="module", params=[{}, {"lanes": 4, "engines": 2, "pixels_per_clock": 2}])
def bench(request, tmp_path_factory):
    return Bench(tmp_path_factory.mktemp("circuit"), **request.param)


def broken_frames(bench):
    good, line = bench.good, bench.line
    for row in (0, 7, HEIGHT - 1):
        inside = row * line + 3
        yield np.delete(good, [inside, inside + 1], axis=0), Fault.SHORT_LINE
        yield np.insert(good, [inside] * 40, good[2], axis=0), Fault.LONG_LINE
    for beats in (1, 2, line, 3 * line, 4 * line + 1, len(good) - line, len(good) - 1):
        yield good[:beats], Fault.EARLY_START
    yield np.vstack([good[: line - 1], good[1:9]]), Fault.LONG_LINE | Fault.EARLY_START
    yield bench.cycles(Flag.USER | Flag.LAST), Fault.SHORT_LINE | Fault.EARLY_START


@pytest.mark.parametrize("stalls", [0, 0.4])
def test_each_broken_frame_is_flagged_and_the_next_is_exact(bench, stalls):
    frames, expected = zip(*broken_frames(bench), strict=True)
    stimulus = [beats for frame in frames for beats in (frame, bench.good)]
    packets = bench.run(stimulus, len(stimulus), input_stalls=stalls, output_stalls=stalls)
    assert [faults(packet) for packet in packets[::2]] == list(expected)
    assert all(packet.words[-1] & 0xFFFFFFFF == len(packet.words) - 1 for packet in packets)
    assert len(packets) == len(stimulus)
    assert_exact(packets[1], bench.cascade, bench.picture)
    assert all(sorted(packet.words) == sorted(packets[1].words) for packet in packets[1::2])


def test_pixels_outside_a_frame_are_discarded(bench):
    stray = bench.good[5 : 5 + 3 * bench.line]
    packets = bench.run([stray, bench.good, stray, bench.good, stray], 2)
    assert len(packets) == 2
    for packet in packets:
        assert_exact(packet, bench.cascade, bench.picture)


def test_a_reset_at_any_moment_abandons_the_frame(bench):
    """One cycle of reset, after any number of beats, or while the frame's end is on its way."""
    drain = bench.cycles(Flag.IDLE, bench.design.report.cycles_per_frame * 3)
    cuts = [(beats, 0) for beats in range(0, len(bench.good), 11)]
    cuts += [(len(bench.good) - 1, wait) for wait in range(0, 600, 17)]
    stimulus = [
        part
        for beats, wait in cuts
        for part in (bench.good[:beats], drain[:wait], bench.cycles(Flag.RESET), bench.good, drain)
    ]
    packets = bench.run(stimulus, len(cuts))
    assert len(packets) == len(cuts)
    assert_exact(packets[0], bench.cascade, bench.picture)
    assert all(sorted(packet.words) == sorted(packets[0].words) for packet in packets)


def test_a_blocked_output_loses_nothing(bench):
    packets = bench.run([bench.good] * 4, 4, output_blocked_until=100_000)
    assert len(packets) == 4
    for packet in packets:
        assert_exact(packet, bench.cascade, bench.picture)


@pytest.fixture(scope="module")
def camera(tmp_path_factory):
    options = {"clock_mhz": 2.3, "total": (30, 22), "buffer_depth": 256}
    return Bench(tmp_path_factory.mktemp("camera"), camera=options, clock_mhz=100)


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
    slow = np.repeat(camera.cycles(Flag.IDLE), 100 * len(frame), axis=0)
    rest = slow.copy()
    slow[::100] = frame
    packets = camera.run([*[frame] * 8, rest, slow], 9, **trouble)
    assert len(packets) == 9
    assert {faults(packet) for packet in packets} == {0, Fault.OVERFLOW}
    assert not faults(packets[-1])
    for packet in packets:
        if not faults(packet):
            assert_exact(packet, camera.cascade, camera.picture)
