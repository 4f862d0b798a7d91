"""Runs the cascade on one window, a rectangle every two cycles, or every four with one port.

It never waits for a verdict: on a rejection it is reset, with the later stumps in flight.
Cycles after a rectangle's second word, counted from `edge`, which is 3 or with one port 4:

edge          +1     +2           +3            +4         +5       +6
bottom edge   sum    first term   second term   feature    below    slack
"""

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.detector.compact.capacity import WORD_BITS, Capacity
from haarware.hdl.detector.compact.formats import (
    BOTTOM_EDGE,
    SPARE_BITS,
    SUM_BITS,
    TOP_EDGE,
    WEIGHT,
    least_rects,
    stump_record,
)
from haarware.hdl.lib.pipeline import history, register, strobes

# Cycles from the model's address to its word.
FETCHING = 2
# Cycles from the start to a verdict, beyond those of the rectangles.
VERDICT_LATENCY = FETCHING + 9


def word_cycles(capacity: Capacity) -> int:
    return 1 if capacity.two_ports else 2


class StumpRunner(wiring.Component):
    """It starts when its reset ends. `corner` is the address of the window's bottom left sum."""

    def __init__(self, capacity: Capacity) -> None:
        self.capacity, address = capacity, capacity.band_address_bits
        self.edge = 2 + word_cycles(capacity)
        super().__init__(
            {
                "corner": In(address),
                "contrast": In(capacity.contrast_bits),
                "pointer": Out(capacity.model_address_bits),
                "word": In(WORD_BITS),
                "addresses": Out(data.ArrayLayout(address, 1 + capacity.two_ports)),
                "sums": In(data.ArrayLayout(SUM_BITS, 1 + capacity.two_ports)),
                "rejected": Out(1),
                "accepted": Out(1),
                "slack": Out(signed(capacity.slack_bits)),
                "banked": Out(capacity.slack_bits),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, pause, edge = Module(), Signal(), self.edge
        if not self.capacity.two_ports:
            m.d.sync += pause.eq(~pause)
        with m.If(~pause):
            m.d.sync += self.pointer.eq(self.pointer + 1)
        top, bottom = (
            strobes(m, ~pause & (self.pointer[0] == odd), FETCHING, name)[-1]
            for odd, name in enumerate(("top", "bottom"))
        )
        word = BOTTOM_EDGE(self.word)
        at = strobes(m, bottom, edge + 3, "rect_at")
        closed = strobes(m, bottom & word.closes, edge + 6, "stump_at")
        feature = self._feature(m, self._rect_sum(m, top, bottom), at, closed)
        self._vote(m, feature, self._record(m, top, bottom, closed), closed)
        return m

    def _rect_sum(self, m: Module, top: Value, bottom: Value) -> Value:
        word, bits = TOP_EDGE(self.word), self.capacity.band_address_bits
        left = register(m, self.corner + word.offset, "left", bits, when=top | bottom)
        width = register(m, word.width, "width", when=top)
        if self.capacity.two_ports:
            m.d.comb += [self.addresses[0].eq(left), self.addresses[1].eq(left + width)]
            edge = register(m, self.sums[1] - self.sums[0], "edge_sum", SUM_BITS)
            upper_edge = register(m, edge, "upper_edge")
        else:
            turn = history(m, top | bottom, 3, "turn")
            m.d.comb += self.addresses[0].eq(left + Mux(turn[2], width, 0))
            difference = self.sums[0] - register(m, self.sums[0], "left_sum")
            edge = register(m, difference, "edge_sum", SUM_BITS, when=turn[3])
            upper_edge = register(m, edge, "upper_edge", when=turn[3])
        return edge - upper_edge

    def _feature(self, m: Module, rect_sum: Value, at: list[Value], closed: list[Value]) -> Value:
        edge, bits = self.edge, self.capacity.feature_bits
        rect_sum = register(m, rect_sum, "rect_sum", SUM_BITS, when=at[edge])
        waiting = history(m, BOTTOM_EDGE(self.word).weight.as_value(), edge, "weights")[-1]
        weight = WEIGHT(register(m, waiting, "weight", when=at[edge]))
        doubled = Mux(at[edge + 1], weight.first_doubled, weight.second_doubled)
        magnitude = Mux(doubled, rect_sum << 1, rect_sum).as_unsigned()
        term = register(
            m, Mux(weight.negative, ~(magnitude | Const(0, bits)), magnitude), "term", bits
        )
        carry = register(m, weight.negative, "carry")
        adds, opens = Signal(), Signal(init=1)
        m.d.sync += adds.eq(at[edge + 1] | at[edge + 2] & weight.twice)
        m.d.sync += opens.eq(closed[edge + 3] | opens & ~adds)

        feature = Signal(signed(bits), reset_less=True)
        with m.If(adds):
            m.d.sync += feature.eq((Cat(1, Mux(opens, 0, feature)[:bits]) + Cat(carry, term))[1:])
        return feature

    def _record(self, m: Module, top: Value, bottom: Value, closed: list[Value]) -> data.View:
        """The stump's record, from two cycles before its feature until its vote."""
        layout = stump_record(self.capacity)
        spare = Signal(least_rects(self.capacity) * SPARE_BITS, reset_less=True)
        first = register(m, TOP_EDGE(self.word).spare, "top_spare", when=top)
        with m.If(bottom):
            m.d.sync += spare.eq(Cat(spare[SPARE_BITS:], first, BOTTOM_EDGE(self.word).spare))
        record = register(m, spare[-layout.size :], "record", when=closed[1])
        if self.capacity.two_ports:  # The next stump's may come four cycles later.
            record = register(m, record, "held_record", when=closed[4])
        return layout(record)

    def _vote(self, m: Module, feature: Value, record: data.View, closed: list[Value]) -> None:
        limit = register(m, record.threshold * self.contrast, "limit")
        below = register(m, (feature << self.capacity.threshold_shift) < limit, "below")
        slack = Signal.like(self.slack, name="running_slack", reset_less=True)
        banked = Signal.like(self.banked, name="banked_so_far", reset_less=True)
        with m.If(closed[self.edge + 5]):
            gain = Mux(below, record.gains[0], record.gains[1])
            m.d.sync += slack.eq(Mux(record.restart, 0, slack) + gain)
            with m.If(record.banks):
                m.d.sync += banked.eq(banked + slack)
        # Unlike a reset, the window's first rectangle leaves a hit's margins to be read.
        begun = Signal()
        m.d.sync += begun.eq(begun | closed[1])
        with m.If(closed[1] & ~begun):
            m.d.sync += banked.eq(0)
        m.d.comb += [
            self.rejected.eq(closed[-1] & slack[-1]),
            self.accepted.eq(closed[-1] & ~slack[-1] & register(m, record.final, "final")),
            self.slack.eq(slack),
            self.banked.eq(banked),
        ]
