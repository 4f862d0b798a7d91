"""A small circuit, and checks of how it copes with streams that are not well behaved."""

import numpy as np

from haarware.hdl.detector.generate import design_plan
from haarware.hdl.lib.words import Fault
from haarware.sim.detector import run_detector
from haarware.sim.streams import BeatFlag, Conditions, raster_beats
from support.circuits import assert_exact, faults


class StreamBench:
    """`picture` must have hits, at least eight lines and at least six beats a line."""

    def __init__(self, design, picture):
        self.design, self.picture, self.plan = design, picture, design_plan(design)
        self.good = raster_beats(picture, self.plan.options.pixels_per_clock)
        self.line = self.plan.beats_per_line

    def run(self, stimulus, frames, **conditions):
        trace = run_detector(
            self.plan, self.design.verilog(), stimulus, frames, conditions=Conditions(**conditions)
        )
        assert trace.failure is None
        assert len(trace.packets) == frames
        return trace.packets

    def cycles(self, flag, count=1):
        beats = np.zeros((count, self.good.shape[1]), np.uint8)
        beats[:, -1] = flag
        return beats

    def assert_good(self, packets):
        assert_exact(packets[0], self.plan.cascade, self.picture)
        assert all(sorted(packet.words) == sorted(packets[0].words) for packet in packets)

    def broken_frames(self):
        good, line = self.good, self.line
        for row in (0, 7, len(self.picture) - 1):
            inside = row * line + 3
            yield np.delete(good, [inside, inside + 1], axis=0), Fault.SHORT_LINE
            yield np.insert(good, [inside] * 40, good[2], axis=0), Fault.LONG_LINE
        for beats in (1, 2, line, 3 * line, 4 * line + 1, len(good) - line, len(good) - 1):
            yield good[:beats], Fault.EARLY_START
        yield np.vstack([good[: line - 1], good[1:5]]), Fault.LONG_LINE | Fault.EARLY_START
        yield self.cycles(BeatFlag.USER | BeatFlag.LAST), Fault.SHORT_LINE | Fault.EARLY_START

    def check_broken_frames(self, stalls):
        frames, expected = zip(*self.broken_frames(), strict=True)
        stimulus = [beats for frame in frames for beats in (frame, self.good)]
        packets = self.run(stimulus, len(stimulus), input_stalls=stalls, output_stalls=stalls)
        assert [faults(packet) for packet in packets[::2]] == list(expected)
        assert all(packet.words[-1] & 0xFFFFFFFF == len(packet.words) - 1 for packet in packets)
        self.assert_good(packets[1::2])

    def check_stray_pixels(self):
        stray = self.good[5 : 5 + 3 * self.line]
        self.assert_good(self.run([stray, self.good, stray, self.good, stray], 2))

    def check_resets(self):
        """One cycle of reset, after any number of beats, or while the frame's end is on its way."""
        good, reset = self.good, self.cycles(BeatFlag.RESET)
        drain = self.cycles(BeatFlag.IDLE, self.run([good], 1)[0].cycle + 100)
        cuts = [(beats, 0) for beats in range(0, len(good), len(good) // 80 * 2 + 1)]
        cuts += [(len(good) - 1, wait) for wait in range(0, 600, 17)]
        stimulus = [
            part
            for beats, wait in cuts
            for part in (good[:beats], drain[:wait], reset, good, drain)
        ]
        self.assert_good(self.run(stimulus, len(cuts)))

    def check_blocked_output(self):
        self.assert_good(self.run([self.good] * 4, 4, output_blocked_until=100_000))
