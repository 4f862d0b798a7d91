"""Runs the Verilog of `--boxes` alone, on hits that need not come from a frame of its size."""

from collections.abc import Sequence

import numpy as np
from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from numpy.typing import NDArray

from haarware.hdl.lib.streams import CLOCK_PORTS, axis_ports, clock_from_ports, connect_axis
from haarware.hdl.lib.words import END_WORD, hit_words
from haarware.hdl.output.verilog import to_verilog
from haarware.hdl.system.plan import Plan
from haarware.hdl.video.grouper import Grouper
from haarware.hdl.video.output import BoxWords
from haarware.sim.streams import STEADY, BeatFlag, Conditions, StreamPorts, Trace, simulate


class _Top(wiring.Component):
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        ports = axis_ports("i", In, data=64, last=1) | axis_ports("o", Out, data=64, last=1)
        super().__init__(CLOCK_PORTS | ports)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        clock_from_ports(m, self)
        m.submodules.grouper = grouper = Grouper(self.plan.grouper)
        m.submodules.words = words = BoxWords(
            self.plan.grouper.grouping, self.plan.windows_per_frame, drawn=False
        )
        m.d.comb += grouper.threshold.eq(self.plan.least_score)
        connect_axis(m, self, "i", grouper.i)
        wiring.connect(m, grouper.o, words.i)
        connect_axis(m, self, "o", words.o)
        return m


class GrouperBench:
    def __init__(self, plan: Plan) -> None:
        self.plan, self._verilog = plan, to_verilog(_Top(plan), "top").encode()

    def run(
        self,
        frames: Sequence[NDArray[np.integer]],
        *,
        faults: int = 0,
        conditions: Conditions = STEADY,
    ) -> Trace:
        """Send each frame's rows of (level, x, y, score), and an end word with `faults`."""
        stimulus, capacity = [], self.plan.options.hit_capacity
        for hits in frames:
            end = END_WORD.const({"count": len(hits), "faults": faults}).as_bits()
            words = np.append(hit_words(hits), np.uint64(end)).astype("<u8")
            beats = np.pad(words.view(np.uint8).reshape(-1, 8), ((0, 0), (0, 1)))
            beats[-1, -1] = BeatFlag.LAST
            stimulus.append(beats)
        return simulate(
            self._verilog,
            StreamPorts("top", "i", "o", 8, input_has_user=False),
            stimulus,
            packets=len(frames),
            longest_packet=2 * max(map(len, frames)),
            patience=capacity * (capacity + self.plan.grouper.round_overhead),
            conditions=conditions,
        )
