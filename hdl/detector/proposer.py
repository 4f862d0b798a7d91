"""Joins the tail to the network: hits one way with their scores, verdicts back as outcomes."""

from dataclasses import dataclass

from amaranth import Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.detector.network.ports import HitRange
from haarware.hdl.detector.tail.tail import outcome_layout
from haarware.hdl.lib.cost import Cost, adders
from haarware.hdl.lib.pipeline import strobes

# Cycles from the network taking a hit until its engine has heard. Only then may another wait.
RELEASING = 3


@dataclass(frozen=True)
class ProposerSpec:
    """`hit` is an engine's result. Its score is `(slack >> score_shift) + score_base`."""

    hit: data.StructLayout
    hits: HitRange
    score_shift: int
    score_base: int

    @property
    def judged(self) -> data.StructLayout:
        """A hit of the network, with its score in place of a slack."""
        result = self.hits.result
        place = data.StructLayout({name: result[name].shape for name in ("x", "y", "level")})
        fields = {"slack": result["score"].shape, "class_index": result["class_index"].shape}
        return data.StructLayout({"place": place, **fields})

    def cost(self) -> Cost:
        return adders(1, self.hits.score_bits) + Cost(luts=10, flip_flops=self.hit.size)


class Proposer(wiring.Component):
    """`send` tells the engine of the hit that the network has just taken to read out its window."""

    def __init__(self, spec: ProposerSpec) -> None:
        self.spec = spec
        super().__init__(
            {
                "i": In(stream.Signature(outcome_layout(spec.hit))),
                "send": Out(1),
                "proposals": Out(stream.Signature(spec.hits.proposal)),
                "results": In(stream.Signature(spec.hits.result)),
                "o": Out(stream.Signature(outcome_layout(spec.judged))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, spec, given = Module(), self.spec, self.i.payload
        proposal = Signal(spec.hits.proposal, reset_less=True)
        empty, taken = Signal(init=1), self.proposals.valid & self.proposals.ready
        score = given.hit.slack.shift_right(spec.score_shift) + spec.score_base
        with m.If(empty):
            m.d.sync += [
                *(proposal[name].eq(given.hit.place[name]) for name in ("x", "y", "level")),
                proposal.score.eq(score),
                proposal.contrast.eq(given.hit.contrast),
                proposal.end.eq(given.end),
                proposal.mark.eq(given.faults),
                self.proposals.valid.eq(self.i.valid),
                empty.eq(~self.i.valid),
            ]
        with m.If(taken):
            m.d.sync += self.proposals.valid.eq(0)
        with m.If(strobes(m, taken, RELEASING, "taken_at")[-1]):
            m.d.sync += empty.eq(1)
        m.d.sync += self.send.eq(taken & ~proposal.end)

        result, outcome = self.results.payload, self.o.payload
        m.d.comb += [
            self.i.ready.eq(empty),
            self.proposals.payload.eq(proposal),
            self.o.valid.eq(self.results.valid),
            self.results.ready.eq(self.o.ready),
            *(outcome.hit.place[name].eq(result[name]) for name in ("x", "y", "level")),
            outcome.hit.slack.eq(result.score),
            outcome.hit.class_index.eq(result.class_index),
            outcome.end.eq(result.end),
            outcome.faults.eq(result.mark),
        ]
        return m
