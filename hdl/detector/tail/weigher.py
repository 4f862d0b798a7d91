"""The first half of an engine: runs the program on a window, and gives each stump's feature.

Cycles after an operation's address, with weights of up to 10:

    0          2          3                 11            13         14           15
    address -> decoded -> requested -> ring -> differenced -> weighed -> summed -> feature

Each port adds its strips to a total of its own, since two stumps are under way at once.
"""

from dataclasses import dataclass
from functools import cached_property

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.detector.tail.pages import PagesSpec
from haarware.hdl.detector.tail.program import PORTS, Program
from haarware.hdl.detector.tail.ring import SIDES, Ring, RingSpec
from haarware.hdl.lib.cost import Cost, adders
from haarware.hdl.lib.delays import DelayLines, delay_cost
from haarware.hdl.lib.fabric import Fabric
from haarware.hdl.lib.pipeline import bits_for, register
from haarware.hdl.lib.products import product, product_cost, product_latency
from haarware.hdl.lib.roms import ROM_LATENCY, TightRom

DECODED = ROM_LATENCY
DIFFERENCED = DECODED + 1 + RingSpec.latency


@dataclass(frozen=True)
class WeigherSpec:
    """For windows `height` pixels tall, whose sums have `bits` bits."""

    program: Program
    pages: PagesSpec
    height: int
    bits: int

    @property
    def summed(self) -> int:
        return DIFFERENCED + product_latency(self.program.max_weight) + 1

    @property
    def latency(self) -> int:
        return self.summed + 1

    @cached_property
    def ring(self) -> RingSpec:
        program, rows = self.program, self.height + self.program.lanes - 1
        return RingSpec(rows, self.bits, self.pages.depth, program.rams, program.reach)

    @cached_property
    def operation(self) -> data.StructLayout:
        """A word of the ROM. No weight is zero, so it holds what each has beyond 1."""
        strip = {
            "columns_ago": bits_for(self.pages.width),
            **dict.fromkeys(SIDES, bits_for(self.height)),
            "extra_weight": bits_for(self.program.max_weight - 1),
        }
        strips = data.ArrayLayout(data.StructLayout(strip), PORTS)
        return data.StructLayout({"strips": strips, "completes": 1})

    def cost(self, fabric: Fabric) -> Cost:
        weight = self.program.max_weight
        port = (
            Cost(luts=45 + self.bits, flip_flops=15)
            + adders(2, 6)
            + delay_cost(fabric, bits_for(weight) + 1, DIFFERENCED - DECODED)
            + product_cost(self.bits - 3, weight)
            + adders(1, self.bits)
        )
        rom = TightRom.cost(fabric, self.operation.size, len(self.program.operations))
        return PORTS * port + rom + self.ring.cost(fabric) + adders(2, self.bits - 3)


class Weigher(wiring.Component):
    """Issues an operation in each cycle from `start` on, until the program ends or `cancel`.

    `location` and `lane` must hold from the cycle after `start`. Bit `n` of `completing` is set
    when the last operation of a stump is `n` cycles old; at `latency`, its `feature` is there.
    `cancel` clears them all. `extra_stages` lets the caller follow them further.
    """

    def __init__(self, spec: WeigherSpec, extra_stages: int = 0) -> None:
        self.spec = spec
        super().__init__(
            {
                "write": In(spec.ring.write),
                "start": In(1),
                "cancel": In(1),
                "location": In(spec.pages.location),
                "lane": In(bits_for(spec.program.lanes - 1)),
                "completing": Out(spec.latency + extra_stages + 1),
                "feature": Out(signed(spec.bits)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.lines = lines = DelayLines()
        operation, decoded = self._issue(m)
        shares = self._weigh(m, lines, operation)
        self._sum(m, lines, shares, operation.completes, decoded)
        return m

    def _issue(self, m: Module) -> tuple[data.View, Value]:
        """The operation at stage `DECODED`, and whether it is one of this window's."""
        operations, width = self.spec.program.operations, self.spec.pages.width
        words = [
            {
                "strips": [
                    {"columns_ago": width - x, "top": top, "bottom": bottom, "extra_weight": w - 1}
                    for x, top, bottom, w in operation.strips
                ],
                "completes": operation.completes,
            }
            for operation in operations
        ]
        m.submodules.program = rom = TightRom("operations", self.spec.operation, words)
        counter = Signal.like(rom.address, name="counter", reset_less=True)
        issuing, issued = Signal(), Signal(DECODED)
        m.d.comb += rom.address.eq(counter)
        m.d.sync += [
            counter.eq(Mux(issuing, counter + 1, 0)),
            issuing.eq(self.start | (issuing & (counter != len(words) - 1))),
            issued.eq(issued << 1 | issuing),
            self.completing.eq(self.completing << 1),
            self.completing[DECODED + 1].eq(issued[-1] & rom.word.completes),
        ]
        with m.If(self.cancel):
            m.d.sync += [issuing.eq(0), issued.eq(0), self.completing.eq(0)]
        return rom.word, issued[-1]

    def _weigh(self, m: Module, lines: DelayLines, operation: data.View) -> list[Value]:
        """Each port's strip times its weight, a cycle before stage `summed`."""
        spec, location, shares = self.spec, self.location, []
        lane, most = self.lane if spec.program.lanes > 1 else 0, spec.program.max_weight
        m.submodules.ring = ring = Ring(spec.ring)
        m.d.comb += ring.write.eq(self.write)
        for port, (strip, request) in enumerate(zip(operation.strips, ring.requests, strict=True)):
            column = location.column - strip.columns_ago
            column = register(m, column, f"column{port}", len(location.column))
            turned = register(m, strip.columns_ago < location.turned, f"in_next_page{port}")
            m.d.comb += request.address.eq(Cat(column, location.page + turned))
            for side in SIDES:
                row = (strip[side] + lane)[: bits_for(spec.ring.rows)]
                m.d.comb += request[side].eq(register(m, spec.ring.row_place(row), f"{side}{port}"))
            weight = (strip.extra_weight + 1)[: bits_for(most)]
            weight = lines.delay(weight, DIFFERENCED - DECODED, f"weight{port}")
            difference = ring.differences[port].as_signed()
            shares.append(product(m, difference, weight, most, spec.bits, f"share{port}"))
        return shares

    def _sum(
        self, m: Module, lines: DelayLines, shares: list[Value], completes: Value, decoded: Value
    ) -> None:
        """The ports take the stumps in turn. A port's total starts afresh after its stump."""
        turn = Signal(reset_less=True)
        m.d.sync += turn.eq(decoded & (turn ^ completes))
        # The pipeline is empty or stale until the first operation arrives; start both totals there.
        closing = Cat(~decoded | (completes & (turn == port)) for port in range(PORTS))
        closed = lines.delay(closing, self.spec.summed - DECODED, "closed")
        totals = [
            Signal.like(self.feature, name=f"total{n}", reset_less=True) for n in range(PORTS)
        ]
        for total, fresh, share in zip(totals, closed, shares, strict=True):
            m.d.sync += total.eq(Mux(fresh, 0, total) + share)
        m.d.comb += self.feature.eq(register(m, Mux(closed[0], *totals), "whole_feature"))
