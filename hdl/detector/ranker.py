"""Scores the hits of a model with a ranking. The stages, which stall together:

0          1          2         3              4                 5
slack -+-> margins -> excess -> rank, weight -> partial products -> score, as the slack
banked-+
"""

from dataclasses import dataclass

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.detector.tail.tail import outcome_layout
from haarware.hdl.lib.cost import Cost, adders
from haarware.hdl.lib.pipeline import bits_for, register
from haarware.hdl.lib.streams import SkidBuffer
from haarware.model.cascade import FIRST_LEVEL_WEIGHT, MAX_HIT_SCORE, MAX_RANK

STAGES = 5


@dataclass(frozen=True)
class RankerSpec:
    """`hit` has a place, a slack and, if several stages are ranked, the margins `banked`."""

    hit: data.StructLayout
    score_shift: int
    offset: int
    score_base: int
    thinned_levels: int

    @property
    def ranked(self) -> data.StructLayout:
        """A hit whose slack is its score."""
        return data.StructLayout(
            {"place": self.hit["place"].shape, "slack": bits_for(MAX_HIT_SCORE)}
        )

    def cost(self) -> Cost:
        arriving, leaving = (outcome_layout(hit).size for hit in (self.hit, self.ranked))
        buffers = SkidBuffer.cost(arriving) + SkidBuffer.cost(leaving)
        sums = adders(1, self.hit["slack"].width) + adders(6, 11)
        return buffers + sums + Cost(luts=40, flip_flops=STAGES * (leaving - 15))


class Ranker(wiring.Component):
    """One outcome a cycle. Ready and valid are registered on both sides."""

    def __init__(self, spec: RankerSpec) -> None:
        self.spec = spec
        super().__init__(
            {
                "i": In(stream.Signature(outcome_layout(spec.hit))),
                "o": Out(stream.Signature(outcome_layout(spec.ranked))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, spec = Module(), self.spec
        m.submodules.entrance = entrance = SkidBuffer(self.i.payload.shape())
        m.submodules.exit = exit_ = SkidBuffer(self.o.payload.shape())
        wiring.connect(m, wiring.flipped(self.i), entrance.i)
        wiring.connect(m, exit_.o, wiring.flipped(self.o))
        advance, valid = exit_.i.ready, Signal(STAGES)

        def stage(value: Value, name: str, bits: int | None = None) -> Value:
            return register(m, value, name, bits, when=advance)

        outcomes = [entrance.o.payload]
        for number in range(1, STAGES + 1):
            outcomes.append(
                outcomes[0].shape()(stage(outcomes[-1].as_value(), f"outcome_at{number}"))
            )
        hit = outcomes[0].hit
        margins = stage(hit.slack + (hit.banked if "banked" in spec.hit.members else 0), "margins")
        excess = stage(margins.shift_right(spec.score_shift) - spec.offset, "excess")
        bounded = Mux(excess >= MAX_RANK - spec.score_base, MAX_RANK, excess + spec.score_base)
        rank = stage(Mux(excess < 0, spec.score_base, bounded), "rank", bits_for(MAX_RANK))
        thinned = stage(outcomes[1].hit.place.level < spec.thinned_levels, "thinned")
        plain = outcomes[2].hit.place.level + FIRST_LEVEL_WEIGHT
        weight = stage(Mux(thinned, plain << 1, plain), "weight")
        # The core judges every row, so the hits on those that the model leaves out end here.
        dropped = thinned & outcomes[2].hit.place.y[0] & ~outcomes[2].end
        with m.If(advance):
            m.d.sync += valid.eq(Cat(entrance.o.valid, valid[0], valid[1] & ~dropped, valid[2:-1]))
        rows = [Mux(bit, rank, 0) << place for place, bit in enumerate(weight)]
        parts = [stage(sum(rows[n : n + 2]), f"part{n // 2}") for n in range(0, len(rows), 2)]
        m.d.comb += [
            entrance.o.ready.eq(advance),
            exit_.i.valid.eq(valid[-1]),
            exit_.i.payload.hit.place.eq(outcomes[-1].hit.place),
            exit_.i.payload.hit.slack.eq(stage(sum(parts), "score")),
            exit_.i.payload.end.eq(outcomes[-1].end),
            exit_.i.payload.faults.eq(outcomes[-1].faults),
        ]
        return m
