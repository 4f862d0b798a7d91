"""Shares survivors among the engines, and turns their results into output words."""

from itertools import cycle

from amaranth import Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.detector.tail.engine import Engine, TailPlan, result_layout
from haarware.hdl.detector.tail.pages import Paging
from haarware.hdl.detector.tail.ring import ring_write
from haarware.hdl.detector.tail.survivors import survivor_layout
from haarware.hdl.detector.window.integral import integral_column
from haarware.hdl.lib.pipeline import bits_for, history, register
from haarware.hdl.lib.streams import SkidBuffer
from haarware.hdl.lib.words import END_WORD, FAULT_BITS, HIT_WORD, OUTPUT_BEAT
from haarware.hdl.system.plan import Plan

# A column must be in every ring before the quickest survivor's first read.
MOST_RELAYS = 7
# Cycles that the handshakes add to each survivor's time in an engine, and to each hit's.
HANDOVER, REPORT = 2, 3


class Tail(wiring.Component):
    """With no engines, every survivor is a hit. A frame's end waits for all of its hits.

    A column's `address` in the rings comes a cycle after its `sums`.
    """

    def __init__(self, plan: Plan, paging: Paging) -> None:
        self.plan, self.paging = plan, paging
        tail = TailPlan(plan) if plan.engines else None
        self.engines = [Engine(plan, tail, paging) for _ in range(plan.engines) if tail]
        super().__init__(
            {
                "valid": In(1),
                "sums": In(integral_column(plan)),
                "address": In(paging.address_bits),
                "i": In(stream.Signature(survivor_layout(plan, paging))),
                "o": Out(stream.Signature(OUTPUT_BEAT)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, plan, survivor = Module(), self.plan, self.i.payload
        outcome = data.StructLayout({"hit": result_layout(plan), "end": 1, "faults": FAULT_BITS})
        m.submodules.outcomes = outcomes = SkidBuffer(outcome)
        merged = outcomes.i
        m.d.comb += merged.payload.faults.eq(survivor.faults)

        if self.engines:
            self._feed_rings(m)
            self._share_out(m, merged)
        else:
            m.d.comb += [
                merged.valid.eq(self.i.valid),
                merged.payload.end.eq(survivor.end),
                merged.payload.hit.place.eq(survivor.place),
                merged.payload.hit.slack.eq(survivor.slack),
                self.i.ready.eq(merged.ready),
            ]

        count = Signal(bits_for(plan.windows_per_frame))
        hit = Signal(HIT_WORD)
        end = Signal(END_WORD)
        found, cascade = outcomes.o.payload, plan.cascade
        m.d.comb += [
            hit.x.eq(found.hit.place.x),
            hit.y.eq(found.hit.place.y),
            hit.level.eq(found.hit.place.level),
            hit.score.eq(found.hit.slack.shift_right(cascade.score_shift) + cascade.score_base),
            end.count.eq(count),
            end.faults.eq(found.faults),
            outcomes.o.ready.eq(~self.o.valid | self.o.ready),
        ]
        with m.If(outcomes.o.ready):
            m.d.sync += self.o.valid.eq(outcomes.o.valid)
            with m.If(outcomes.o.valid):
                m.d.sync += self.o.payload.last.eq(found.end)
                with m.If(found.end):
                    m.d.sync += [self.o.payload.data.eq(end), count.eq(0)]
                with m.Else():
                    m.d.sync += [self.o.payload.data.eq(hit), count.eq(count + 1)]
        return m

    def _feed_rings(self, m: Module) -> None:
        """Each ring gets the column from the one before, so that no wire has to reach them all."""
        write = Signal(ring_write(self.plan, self.paging))
        m.d.comb += [
            write.valid.eq(register(m, self.valid, "writing")),
            write.sums.eq(register(m, self.sums.as_value(), "column")),
            write.address.eq(self.address),
        ]
        writes = history(m, write.as_value(), min(len(self.engines) - 1, MOST_RELAYS), "write_at")
        m.d.comb += [engine.write.eq(w) for engine, w in zip(self.engines, cycle(writes))]

    def _share_out(self, m: Module, merged: stream.Interface) -> None:
        """The engines lie all over the chip, so every handshake has a register each way."""
        survivor, count = self.i.payload, len(self.engines)
        idle = Signal(count)
        start = Signal(count)
        finished = Signal(count)
        taken = Signal(count)
        offered = self.i.valid & ~self.i.ready
        reporting = finished.any() & ~taken.any()
        for number, engine in enumerate(self.engines):
            m.submodules[f"engine{number}"] = engine
            m.d.comb += [
                engine.survivor.payload.eq(survivor),
                engine.survivor.valid.eq(start[number]),
                engine.result.ready.eq(taken[number]),
            ]
            first_idle = idle[number] & ~idle[:number].any()
            last_finished = finished[number] & ~finished[number + 1 :].any()
            m.d.sync += [
                idle[number].eq(engine.survivor.ready & ~start[number]),
                start[number].eq(offered & ~survivor.end & first_idle),
                finished[number].eq(engine.result.valid & ~taken[number]),
                taken[number].eq(reporting & merged.ready & last_finished),
            ]
            with m.If(finished[number] | (number == 0)):
                m.d.comb += merged.payload.hit.eq(engine.result.payload)

        drained = offered & survivor.end & idle.all()
        m.d.comb += [merged.valid.eq(reporting | drained), merged.payload.end.eq(~finished.any())]
        m.d.sync += self.i.ready.eq(
            (offered & ~survivor.end & idle.any()) | (drained & merged.ready)
        )
