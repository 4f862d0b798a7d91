"""A tail engine: runs the remaining stumps on one survivor at a time."""

from collections.abc import Sequence

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.detector.tail.pages import Paging, location_layout
from haarware.hdl.detector.tail.program import PORTS, Operation, Strip, tail_program
from haarware.hdl.detector.tail.ring import SIDES, Ring, ring_write, row_place
from haarware.hdl.detector.tail.survivors import survivor_layout
from haarware.hdl.lib.memories import add_rom
from haarware.hdl.lib.pipeline import (
    bits_for,
    delay,
    history,
    register,
    signed_shape,
)
from haarware.hdl.lib.products import product, product_latency
from haarware.hdl.system.plan import Plan

# Cycles after an operation's address, at which each of its results is in a register.
DECODED = 2
REQUESTED = DECODED + 1
DIFFERENCED = REQUESTED + Ring.LATENCY


class Timeline:
    """The later times, which depend on how large the weights are."""

    def __init__(self, program: Sequence[Operation]) -> None:
        self.max_weight = max((s.weight for op in program for s in op.strips), default=0)
        self.summed = DIFFERENCED + product_latency(self.max_weight) + 1
        self.accumulated = self.summed + 1
        self.voted = self.accumulated + 2
        self.tallied = self.voted + 1
        # Cycles from one survivor to the next, beyond one for each operation that it needs.
        self.overhead = self.tallied + 2


class TailPlan:
    """The contents and shapes of an engine's two ROMs."""

    def __init__(self, plan: Plan) -> None:
        steps = plan.tail_steps
        self.program = tail_program(tuple(steps), plan.ring_rams, plan.lanes)
        self.slack_bits = bits_for(max(step.max_slack for step in [plan.front_steps[-1], *steps]))
        self.timeline = Timeline(self.program)
        strip = {
            "columns_ago": bits_for(plan.window.width),
            **dict.fromkeys(SIDES, bits_for(plan.window.height)),
            "weight": bits_for(self.timeline.max_weight),
        }
        strips = data.ArrayLayout(data.StructLayout(strip), PORTS)
        self.operation_layout = data.StructLayout({"strips": strips, "completes": PORTS})
        factors = [-step.threshold for step in steps]
        gains = [gain for step in steps for gain in step.gains]
        self.stump_layout = data.StructLayout(
            {
                "factor": signed_shape(min(factors), max(factors)),
                "gains": data.ArrayLayout(signed_shape(min(gains), max(gains)), 2),
                "restart": 1,
                "final": 1,
            }
        )
        self.reach = [
            {side: rams_reached(strips, side, plan) for side in SIDES}
            for strips in zip(*(operation.strips for operation in self.program), strict=True)
        ]


def rams_reached(strips: Sequence[Strip], side: str, plan: Plan) -> list[int]:
    """The ring's RAMs that one side of a port needs."""
    rows = {getattr(strip, side) for strip in strips if strip.weight}
    rows = {row + lane for row in rows for lane in range(plan.lanes)} - {0}
    return sorted({(row - 1) % plan.ring_rams for row in rows})


def result_layout(plan: Plan) -> data.StructLayout:
    return data.StructLayout(
        {"place": plan.place_layout, "slack": bits_for(plan.steps[-1].max_slack)}
    )


class Engine(wiring.Component):
    """Runs one operation of the tail's program a cycle.

    Operations are issued without waiting for verdicts; a rejection discards those in flight.
    The caller must not overwrite the window that starts in `page` while the engine is `busy`.
    """

    def __init__(self, plan: Plan, tail: TailPlan, paging: Paging) -> None:
        self.plan, self.tail, self.paging = plan, tail, paging
        super().__init__(
            {
                "write": In(ring_write(plan, paging)),
                "survivor": In(stream.Signature(survivor_layout(plan, paging))),
                "result": Out(stream.Signature(result_layout(plan))),
                "busy": Out(1),
                "page": Out(location_layout(plan, paging)["page"].shape),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, plan, tail, at = Module(), self.plan, self.tail, self.tail.timeline
        idle = Signal(init=1)
        issuing = Signal()
        layout = self.survivor.payload.shape()
        survivor = layout(register(m, self.survivor.payload.as_value(), "current", when=idle))
        m.d.comb += [
            self.survivor.ready.eq(idle),
            self.busy.eq(~idle),
            self.page.eq(survivor.location.page),
            self.result.payload.place.eq(survivor.place),
        ]

        counter = Signal(bits_for(len(tail.program) - 1), reset_less=True)
        m.d.sync += counter.eq(Mux(issuing, counter + 1, 0))
        with m.If(counter == len(tail.program) - 1):
            m.d.sync += issuing.eq(0)
        words = [
            {
                "strips": [
                    {
                        "columns_ago": plan.window.width - x,
                        "top": top,
                        "bottom": bottom,
                        "weight": w,
                    }
                    for x, top, bottom, w in operation.strips
                ],
                "completes": 0 if operation.completes is None else 1 << operation.completes,
            }
            for operation in tail.program
        ]
        operation = add_rom(m, "operations", tail.operation_layout, words, counter)

        # Bit n says that an operation is n cycles old; from `DECODED` on, one that ends a stump.
        issued = Signal(DECODED)
        ends = Signal(at.tallied + 1)
        m.d.sync += [issued.eq(issued << 1 | issuing), ends.eq(ends << 1)]
        m.d.sync += ends[DECODED + 1].eq(issued[-1] & operation.completes.any())
        # The pipeline is empty or stale until the first operation arrives; start the sums there.
        closed = delay(
            m, Mux(issued[-1], operation.completes, -1)[:PORTS], at.summed - DECODED, "closed"
        )
        sums = [Signal(signed(plan.integral_bits), name="total", reset_less=True) for _ in closed]
        for total, fresh, share in zip(
            sums, closed, self._weigh(m, operation, survivor), strict=True
        ):
            m.d.sync += total.eq(Mux(fresh, 0, total) + share)
        feature = register(m, Mux(closed[0], *sums), "feature")

        # A stump's constants are fetched so as to meet its feature.
        fetched_at = at.accumulated - product_latency(plan.cascade.max_contrast)
        number = Signal(bits_for(len(plan.tail_steps) - 1), reset_less=True)
        m.d.sync += number.eq(Mux(idle, 0, number + ends[fetched_at - 2]))
        constants = [
            {"factor": -step.threshold, "gains": step.gains, "restart": step.restart, "final": 0}
            for step in plan.tail_steps
        ]
        constants[-1]["final"] = 1
        fetched = add_rom(m, "stumps", tail.stump_layout, constants, number)
        delayed = history(m, fetched.as_value(), at.tallied - fetched_at, "stump_at")
        stump = dict(enumerate(map(tail.stump_layout, delayed), fetched_at))
        bits = len(fetched.factor) + plan.contrast_bits
        offset = product(
            m, fetched.factor, survivor.contrast, plan.cascade.max_contrast, bits, "offset"
        )
        below = register(
            m, (feature + offset.shift_right(plan.cascade.threshold_shift))[-1], "below"
        )
        gain = register(m, Mux(below, *stump[at.voted - 1].gains), "gain")

        slack = Signal(signed(max(tail.slack_bits + 1, len(gain))), reset_less=True)
        with m.If(idle):
            m.d.sync += slack.eq(self.survivor.payload.slack)
        with m.Elif(ends[at.voted]):
            restarts = any(step.restart for step in plan.tail_steps)
            m.d.sync += slack.eq(
                (Mux(stump[at.voted].restart, 0, slack) if restarts else slack) + gain
            )
        m.d.comb += self.result.payload.slack.eq(slack)

        with m.If(idle & self.survivor.valid):
            m.d.sync += [idle.eq(0), issuing.eq(1)]
        with m.If(ends[at.tallied] & slack[-1]):
            m.d.sync += [idle.eq(1), issuing.eq(0), issued.eq(0), ends.eq(0)]
        with m.Elif(ends[at.tallied] & stump[at.tallied].final):
            m.d.sync += self.result.valid.eq(1)
        with m.If(self.result.valid & self.result.ready):
            m.d.sync += [self.result.valid.eq(0), idle.eq(1)]
        return m

    def _weigh(self, m: Module, operation: data.View, survivor: data.View) -> list[Value]:
        """Each port's share of its feature, a cycle before it is summed."""
        bits, lane = self.plan.integral_bits, survivor.lane if self.plan.lanes > 1 else 0
        m.submodules.ring = ring = Ring(self.plan, self.paging, self.tail.reach)
        m.d.comb += ring.write.eq(self.write)
        location, shares = survivor.location, []
        for port, (strip, request) in enumerate(zip(operation.strips, ring.requests, strict=True)):
            column = location.column - strip.columns_ago
            column = register(m, column, f"column{port}", len(location.column))
            turned = register(m, strip.columns_ago < location.turned, f"turned{port}")
            m.d.comb += request.address.eq(Cat(column, location.page + turned))
            for side in SIDES:
                row = (strip[side] + lane)[: bits_for(self.plan.column_rows)]
                m.d.comb += request[side].eq(register(m, row_place(self.plan, row), side))
            weight = delay(m, strip.weight, DIFFERENCED - DECODED, f"weight{port}")
            difference = ring.differences[port].as_signed()
            shares.append(
                product(m, difference, weight, self.tail.timeline.max_weight, bits, f"share{port}")
            )
        return shares
