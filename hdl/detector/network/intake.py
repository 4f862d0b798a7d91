"""Takes hits and their pixels, sums each window, and deals the windows out to the units."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.detector.network.loader import statistics_layout
from haarware.hdl.detector.network.plan import NetworkPlan
from haarware.hdl.detector.network.ports import pixel_beat
from haarware.hdl.detector.network.unit import delivery_signature
from haarware.hdl.lib.adder_tree import AdderTree
from haarware.hdl.lib.carry_chains import CarryChains
from haarware.hdl.lib.cost import Cost, adders
from haarware.hdl.lib.pipeline import lookup, register, strobes

# Cycles from an end being taken until the queues say truly whether they have room.
SETTLING = 3


class WindowIntake(wiring.Component):
    """A window goes to the next unit that has room for it, and the end of a frame to all."""

    def __init__(self, plan: NetworkPlan) -> None:
        self.plan, self.tree = plan, AdderTree([1] * plan.pixels_per_beat)
        super().__init__(
            {
                "i": In(stream.Signature(plan.hits.proposal)),
                "pixels": In(pixel_beat(plan.pixels_per_beat)),
                "backlog": Out(range(plan.capacity + 1)),
                "units": Out(delivery_signature(plan)).array(plan.units),
            }
        )

    @staticmethod
    def cycles(plan: NetworkPlan) -> int:
        """From one hit to the next, if the pixels follow at once and there is room."""
        return 1 + plan.beats_per_window + AdderTree([1] * plan.pixels_per_beat).latency + 4

    @staticmethod
    def cost(plan: NetworkPlan) -> Cost:
        registers = plan.hits.proposal.size + 16 * plan.pixels_per_beat + 30
        counting = Cost(luts=50 + 15 * plan.units, flip_flops=registers + 8 * plan.units)
        return adders(plan.pixels_per_beat, 10) + adders(1, 17) + counting

    def elaborate(self, platform: object) -> Module:
        m, plan = Module(), self.plan
        taking = self.i.valid & self.i.ready
        held = plan.hits.proposal(register(m, self.i.payload.as_value(), "held", when=self.i.ready))
        taken = strobes(m, taking, SETTLING, "taken_at")
        window_taken = taken[1] & ~held.end
        arrived = strobes(m, self.pixels.valid, 1, "arrived")[-1]
        beat = register(m, self.pixels.column.as_value(), "beat")
        total, summed = self._sum_inner_pixels(m, arrived, beat)

        turn = Signal(plan.units, init=1)
        rooms = []
        for number, unit in enumerate(self.units):
            queued, mine = Signal(range(plan.queue + 1), name=f"queued{number}"), turn[number]
            m.d.sync += queued.eq(queued + (window_taken & mine) - unit.unqueued)
            rooms.append(queued != plan.queue)
            m.d.comb += [
                unit.headers.valid.eq(taken[1] & (held.end | mine)),
                unit.headers.payload.eq(held),
                unit.pixels.valid.eq(arrived & mine),
                unit.pixels.payload.eq(beat),
                unit.statistics.valid.eq(summed & mine),
                unit.statistics.payload.total.eq(total),
                unit.statistics.payload.contrast.eq(held.contrast),
            ]
        headers_fit = register(m, Cat(n.headers.ready for n in self.units).all(), "headers_fit")
        judged = register(m, sum(unit.judged for unit in self.units), "judged")
        m.d.sync += self.backlog.eq(self.backlog + window_taken - judged)

        with m.FSM():
            with m.State("choosing"):
                with m.If(headers_fit & (Cat(rooms) & turn).any()):
                    m.d.sync += self.i.ready.eq(1)
                    m.next = "offering"
                with m.Else():
                    m.d.sync += turn.eq(turn.rotate_left(1))
            with m.State("offering"):
                with m.If(self.i.valid):
                    m.d.sync += self.i.ready.eq(0)
                    m.next = "receiving"
            with m.State("receiving"):
                with m.If(summed | taken[SETTLING] & held.end):
                    m.d.sync += turn.eq(turn.rotate_left(1))
                    m.next = "choosing"
        return m

    def _sum_inner_pixels(self, m: Module, arrived: Value, beat: Value) -> tuple[Value, Value]:
        """The sum of a window less its border, and the one cycle in which that is whole."""
        plan, (width, height) = self.plan, self.plan.window
        part, column = Signal(range(plan.beats_per_column + 1)), Signal(range(width))
        last_part, last_column = part == plan.beats_per_column - 1, column == width - 1
        with m.If(arrived):
            m.d.sync += part.eq(Mux(last_part, 0, part + 1))
            with m.If(last_part):
                m.d.sync += column.eq(Mux(last_column, 0, column + 1))

        inner = []
        for place in range(plan.pixels_per_beat):
            rows = range(place, plan.beats_per_column * plan.pixels_per_beat, plan.pixels_per_beat)
            counts = lookup(part, [0 < row < height - 1 for row in rows])
            inner.append(register(m, beat.word_select(place, 8), f"inner{place}", only_if=counts))
        with CarryChains(m) as chains:
            addend = self.tree.build(chains, inner, (255 * len(inner)).bit_length(), "beat_sum")
        latency = 1 + self.tree.latency
        adding = strobes(m, arrived & (column != 0) & ~last_column, latency, "adding_at")[-1]
        summed = strobes(m, arrived & last_part & last_column, latency + 1, "summed_at")[-1]
        layout = statistics_layout(plan.window, plan.hits.contrast_bits)
        total = Signal(layout["total"].shape)
        with m.If(summed):
            m.d.sync += total.eq(0)
        with m.Elif(adding):
            m.d.sync += total.eq(total + addend)
        return total, summed
