"""Queues the windows that outlive the front, and each frame's end behind them."""

from amaranth import Array, Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.detector.tail.pages import Paging, location_layout
from haarware.hdl.lib.pipeline import bits_for, lookup, register
from haarware.hdl.lib.streams import Fifo, StreamRegister
from haarware.hdl.lib.words import FAULT_BITS
from haarware.hdl.system.plan import Plan


def entry_layout(plan: Plan, paging: Paging) -> data.StructLayout:
    """A column with at least one survivor."""
    return data.StructLayout(
        {
            "location": location_layout(plan, paging),
            "x": plan.place_layout["x"].shape,
            "tag": plan.pass_layout,
            "verdicts": data.ArrayLayout(plan.verdict_layout, plan.lanes),
        }
    )


def survivor_layout(plan: Plan, paging: Paging) -> data.StructLayout:
    return data.StructLayout(
        {
            "location": location_layout(plan, paging),
            "lane": bits_for(plan.lanes - 1),
            "place": plan.place_layout,
            "slack": plan.front_slack_bits,
            "contrast": plan.contrast_bits,
            "end": 1,
            "faults": FAULT_BITS,
        }
    )


class Survivors(wiring.Component):
    """Gives out one survivor a cycle, at the earliest `LATENCY` cycles after its verdict.

    A column's `location` comes a cycle after its verdicts, and then `claim` says that it is queued.
    The queue cannot refuse one. It has room for a ring of them, so the caller need only keep the
    pages of `oldest`, which is valid with `waiting`, and of the survivor at `o`.
    """

    LATENCY = Fifo.LATENCY + 2

    def __init__(self, plan: Plan, paging: Paging) -> None:
        self.plan, self.paging = plan, paging
        location = location_layout(plan, paging)
        super().__init__(
            {
                "valid": In(1),
                "starts_pass": In(1),
                "tag": In(plan.pass_layout),
                "verdicts": In(data.ArrayLayout(plan.verdict_layout, plan.lanes)),
                "location": In(location),
                "claim": Out(1),
                "o": Out(stream.Signature(survivor_layout(plan, paging))),
                "waiting": Out(1),
                "oldest": Out(location),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, plan = Module(), self.plan
        layout = entry_layout(plan, self.paging)
        m.submodules.queue = queue = Fifo(layout, self.paging.depth)
        m.submodules.next = output = StreamRegister(self.o.payload.shape())
        wiring.connect(m, output.o, wiring.flipped(self.o))

        # The left edge of the windows that end at the latest column.
        x = Signal(range(1 - plan.window.width, plan.frame.width + 1), reset_less=True)
        with m.If(self.valid):
            m.d.sync += x.eq(Mux(self.starts_pass, 1 - plan.window.width, x + 1))
        entry = queue.i.payload
        m.d.comb += [
            entry.location.eq(self.location),
            entry.x.eq(x),
            entry.tag.eq(register(m, self.tag.as_value(), "latest_tag")),
            entry.verdicts.eq(register(m, self.verdicts.as_value(), "latest_verdicts")),
        ]
        for lane, verdict in enumerate(self.verdicts):
            inside = ~self.tag.end & (self.tag.y >= -lane)
            m.d.comb += entry.verdicts[lane].alive.eq(register(m, inside & verdict.alive, "alive"))
        arrived = Signal()
        ended = Signal()
        m.d.sync += [arrived.eq(self.valid), ended.eq(self.valid & self.starts_pass & self.tag.end)]
        survived = Cat(verdict.alive for verdict in entry.verdicts).any()
        m.d.comb += [
            self.claim.eq(ended | (arrived & survived & ~x[-1])),
            queue.i.valid.eq(self.claim),
        ]

        entry, survivor = queue.o.payload, output.i.payload
        sent = Signal(plan.lanes)
        unsent = Cat(verdict.alive for verdict in entry.verdicts) & ~sent
        patterns = range(2**plan.lanes)
        lowest = lookup(unsent, [bits & -bits for bits in patterns])
        lane = lookup(unsent, [max((bits & -bits).bit_length() - 1, 0) for bits in patterns])
        only_one = lookup(unsent, [bits.bit_count() <= 1 for bits in patterns])
        verdict = plan.verdict_layout(Array(v.as_value() for v in entry.verdicts)[lane])
        m.d.comb += [
            self.waiting.eq(queue.o.valid),
            self.oldest.eq(entry.location),
            queue.o.ready.eq(output.i.ready & only_one),
            output.i.valid.eq(queue.o.valid),
            survivor.location.eq(entry.location),
            survivor.lane.eq(lane),
            survivor.place.x.eq(entry.x),
            survivor.place.y.eq(entry.tag.y + lane),
            survivor.place.level.eq(entry.tag.level),
            survivor.slack.eq(verdict.slack),
            survivor.contrast.eq(verdict.contrast if plan.engines else 0),
            survivor.end.eq(entry.tag.end),
            survivor.faults.eq(entry.tag.faults),
        ]
        if plan.lanes > 1:
            with m.If(queue.o.valid & output.i.ready):
                m.d.sync += sent.eq(Mux(only_one, 0, sent | lowest))
        return m
