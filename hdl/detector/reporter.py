"""Turns hits and frames' ends into output words."""

from dataclasses import dataclass

from amaranth import Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.detector.tail.tail import outcome_layout
from haarware.hdl.lib.cost import Cost, adders
from haarware.hdl.lib.pipeline import bits_for
from haarware.hdl.lib.streams import SkidBuffer
from haarware.hdl.lib.words import END_WORD, HIT_WORD, OUTPUT_BEAT


@dataclass(frozen=True)
class ReporterSpec:
    """`hit` has a place and a slack. Its score is `(slack >> score_shift) + score_base`."""

    hit: data.StructLayout
    score_shift: int
    score_base: int
    most_hits: int

    def cost(self) -> Cost:
        bits, count = outcome_layout(self.hit).size, bits_for(self.most_hits)
        word = Cost(luts=bits, flip_flops=bits + count / 2)
        return SkidBuffer.cost(bits) + word + adders(1, count) + Cost(adder_bits=12, chains=1)


class Reporter(wiring.Component):
    """One word a cycle. Ready and valid are registered on both sides."""

    def __init__(self, spec: ReporterSpec) -> None:
        self.spec = spec
        super().__init__(
            {
                "i": In(stream.Signature(outcome_layout(spec.hit))),
                "o": Out(stream.Signature(OUTPUT_BEAT)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, spec = Module(), self.spec
        m.submodules.outcomes = outcomes = SkidBuffer(self.i.payload.shape())
        wiring.connect(m, wiring.flipped(self.i), outcomes.i)
        count, hit, end = Signal(bits_for(spec.most_hits)), Signal(HIT_WORD), Signal(END_WORD)
        found = outcomes.o.payload
        m.d.comb += [
            hit.x.eq(found.hit.place.x),
            hit.y.eq(found.hit.place.y),
            hit.level.eq(found.hit.place.level),
            hit.score.eq(found.hit.slack.shift_right(spec.score_shift) + spec.score_base),
            end.count.eq(count),
            end.faults.eq(found.faults),
            outcomes.o.ready.eq(~self.o.valid | self.o.ready),
        ]
        if "class_index" in spec.hit.members:
            m.d.comb += hit.class_index.eq(found.hit.class_index)
        with m.If(outcomes.o.ready):
            m.d.sync += self.o.valid.eq(outcomes.o.valid)
            with m.If(outcomes.o.valid):
                m.d.sync += self.o.payload.last.eq(found.end)
                with m.If(found.end):
                    m.d.sync += [self.o.payload.data.eq(end), count.eq(0)]
                with m.Else():
                    m.d.sync += [self.o.payload.data.eq(hit), count.eq(count + 1)]
        return m
