"""The contrast of each lane's window, from running sums and a pipelined square root.

Contrast needs the sum of the pixels and of their squares. A column's pixels are simply added up.
Squaring them all would cost too much, so that sum is stored, and updated by the rows that enter and
leave. What is stored is the sum of *arches*, `p * (255 - p) / 2`: it has three bits fewer, which
saves half the block RAMs of a 20-row window, and `p * p` is `255 * p` less two arches.

    column -+-> add up the pixels --------------------+-> along the row -> spread -> root
            +-> fold -> arches -> change -> + stored -+
"""

from dataclasses import dataclass
from functools import cached_property

from amaranth import Module, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from haarware.geometry import Size
from haarware.hdl.detector.window.line_store import store_access
from haarware.hdl.detector.window.spreading import Spreading
from haarware.hdl.lib.adder_tree import AdderTree, PlainSum
from haarware.hdl.lib.carry_chains import CarryChains
from haarware.hdl.lib.cost import Cost, adders
from haarware.hdl.lib.delays import Alignment, DelayLines, delay_cost
from haarware.hdl.lib.fabric import Fabric
from haarware.hdl.lib.memories import BankedRam
from haarware.hdl.lib.pipeline import bits_for, lookup, register, strobes
from haarware.hdl.lib.products import product_cost, product_latency, square
from haarware.hdl.lib.square_root import root_cost, root_latency, square_root

# A pixel and its negative have the same arch, so half a table will do.
ARCHES = [pixel * (255 - pixel) // 2 for pixel in range(128)]
ARCH_LUTS = 70
SQUARES = AdderTree([255, -2])
# Cycles from a column to the change in its arches, and from a column's sum to a window's.
CHANGE_LATENCY, ALONG_ROW_LATENCY = 3, 2


@dataclass(frozen=True)
class ContrastSpec:
    """A contrast has `bits` bits, after `shift` are dropped. `depth` is the line store's."""

    window: Size
    spreading: Spreading
    depth: int
    shift: int
    bits: int

    @property
    def lanes(self) -> int:
        return self.spreading.lanes

    @property
    def chosen(self) -> int:
        """When the first front takes its column's sums. Each further front is a cycle later."""
        return self.column_sums.latency + self.spreading.shares * self.spreading.fronts

    @property
    def inner_rows(self) -> int:
        return self.window.height - 2

    @property
    def area(self) -> int:
        return self.inner_rows * (self.window.width - 2)

    @property
    def stored_bits(self) -> int:
        return bits_for(self.inner_rows * ARCHES[-1])

    @property
    def spread_bits(self) -> int:
        return 2 * (self.shift + self.bits)

    @property
    def pixel_sum(self) -> PlainSum:
        return PlainSum(self.inner_rows, 255)

    @cached_property
    def times_area(self) -> AdderTree:
        return AdderTree([self.area])

    @cached_property
    def column_sums(self) -> Alignment:
        return Alignment(pixels=self.pixel_sum.latency, arches=CHANGE_LATENCY + 1)

    @cached_property
    def terms(self) -> Alignment:
        """The spread is the area times the sum of squares, less the square of the sum."""
        return Alignment(
            scaled_squares=SQUARES.latency + self.times_area.latency,
            squared_sum=product_latency(self.area * 255),
        )

    @property
    def latency(self) -> int:
        """The first front's. Each further front is a cycle later."""
        sums = self.chosen + self.spreading.latency + ALONG_ROW_LATENCY
        return sums + self.terms.latency + 1 + root_latency(self.bits)

    def cost(self, fabric: Fabric) -> Cost:
        pixels, arches = bits_for(self.area * 255), bits_for(self.area * ARCHES[-1])
        lane = 2 * Cost(luts=ARCH_LUTS + 7, flip_flops=20) + adders(2, (self.stored_bits + 14) / 2)
        front = (
            (1 + self.spreading.shares) * self.spreading.cost(self.stored_bits + 13)
            + adders(2, pixels + arches)
            + delay_cost(fabric, pixels + arches, self.window.width - 2)
            + SQUARES.cost(arches + 3)
            + self.times_area.cost(self.spread_bits)
            + product_cost(pixels / 2 + 1, self.area * 255)
            + adders(1, self.spread_bits)
            + root_cost(self.bits)
            + self.column_sums.cost(fabric, pixels=pixels, arches=16)
            + self.terms.cost(fabric, scaled_squares=arches + 3, squared_sum=pixels)
        )
        later_lanes = (self.lanes - 1) * (adders(2, 11) + Cost(flip_flops=10 * (self.lanes + 4)))
        once = self.pixel_sum.cost() + BankedRam.cost(fabric, self.stored_bits, self.depth)
        return self.lanes * lane + self.spreading.fronts * front + later_lanes + once


class Contrast(wiring.Component):
    """Gives the contrast of the windows that end at `column`; `access` comes with the column.

    So do `repeated`, for a column of the border, and `odd`, as `Spreading` has it.
    """

    def __init__(self, spec: ContrastSpec) -> None:
        self.spec = spec
        super().__init__(
            {
                "access": In(store_access(spec.depth)),
                "repeated": In(1),
                "odd": In(1),
                "column": In(data.ArrayLayout(8, spec.window.height + spec.lanes - 1)),
                "contrasts": Out(data.ArrayLayout(spec.bits, spec.spreading.fronts)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, spec = Module(), self.spec
        m.submodules.lines = lines = DelayLines()
        fronts, start = spec.spreading.fronts, spec.chosen + spec.spreading.latency
        new = strobes(m, self.access.valid, start + spec.lanes)
        valid = new
        if spec.spreading.border:
            valid = strobes(m, self.access.valid | self.repeated, start + fronts, "seen_at")
        columns = self._pixel_sums(m, lines), self._arch_sums(m, lines, new)
        for lane in range(fronts):
            pixels, arches = (
                self._seen_by(m, lines, lane, sums, new, f"lane{lane}_{name}_seen")
                for sums, name in zip(columns, ("pixels", "arches"), strict=True)
            )
            arrives, totalled = valid[start + lane : start + lane + 2]
            m.submodules[f"row{lane}"] = row = DelayLines(when=totalled)
            sums = [
                self._along_row(m, row, value, arrives, totalled, highest, f"lane{lane}_{name}")
                for value, highest, name in (
                    (pixels, 255, "pixels"),
                    (arches, ARCHES[-1], "arches"),
                )
            ]
            spread = self._spread(m, lines, *sums, name=f"lane{lane}")
            root = square_root(m, spread[2 * spec.shift :], f"lane{lane}_root")
            m.d.comb += self.contrasts[lane].eq(root)
        return m

    def _seen_by(
        self,
        m: Module,
        lines: DelayLines,
        front: int,
        sums: list[Value],
        new: list[Value],
        name: str,
    ) -> Value:
        """A front's share of the lanes' column sums."""
        spreading, time = self.spec.spreading, self.spec.chosen + front
        own = spreading.lanes_of(front)
        waits = {lane: time - self.spec.column_sums.latency - lane for lane in own}
        choices = [lines.delay(sums[lane], wait, f"{name}{lane}") for lane, wait in waits.items()]
        odd = lines.delay(self.odd, time, f"{name}_odd") if len(own) > 1 else self.odd
        return spreading.spread(m, choices, odd, new[time], name)

    def _entering_and_leaving(self, lane: int) -> tuple[Value, Value]:
        """A lane's inner rows are those of the row above, with one pixel in and one out."""
        return self.column[lane + self.spec.inner_rows], self.column[lane]

    def _pixel_sums(self, m: Module, lines: DelayLines) -> list[Value]:
        spec, alignment = self.spec, self.spec.column_sums
        with CarryChains(m) as chains:
            first = spec.pixel_sum.build(chains, list(self.column)[1:][: spec.inner_rows], "pixels")
        sums = [alignment.delay(lines, "pixels", first)]
        for lane in range(1, spec.lanes):
            entering, leaving = self._entering_and_leaving(lane)
            change = register(m, entering - leaving, f"lane{lane}_pixel_change")
            due = lines.delay(change, alignment.latency + lane - 2, f"lane{lane}_pixel_change_due")
            sums.append(register(m, sums[-1] + due, f"lane{lane}_column_pixels", len(first)))
        return sums

    def _arch_sums(self, m: Module, lines: DelayLines, valid: list[Value]) -> list[Value]:
        spec, alignment = self.spec, self.spec.column_sums
        m.submodules.ram = ram = BankedRam(spec.stored_bits, spec.depth)
        # The stored sum meets the first lane's change, and the last lane's sum replaces it.
        read = alignment.latency - 1 - BankedRam.LATENCY
        written = alignment.latency + spec.lanes - 1
        known = lines.delay(self.access.valid & ~self.access.fresh, read, "written_before")
        ram.revisit(m, lines.delay(self.access.address, read, "address"), ~known, written - read)

        def arch(pixel: Value, name: str) -> Value:
            folded = register(m, pixel[:7] ^ pixel[7].replicate(7), f"{name}_folded")
            folded = alignment.delay(lines, "arches", folded)
            return register(m, lookup(folded, ARCHES), f"{name}_arch")

        sums = [ram.read_data]
        for lane in range(spec.lanes):
            entering, leaving = self._entering_and_leaving(lane)
            change = arch(entering, f"lane{lane}_entering") - arch(leaving, f"lane{lane}_leaving")
            change = register(m, change, f"lane{lane}_arch_change")
            due = lines.delay(change, lane, f"lane{lane}_arch_change_due")
            sums.append(register(m, sums[-1] + due, f"lane{lane}_column_arches", spec.stored_bits))
        m.d.comb += [ram.write.eq(valid[written]), ram.write_data.eq(sums[-1])]
        return sums[1:]

    def _along_row(
        self,
        m: Module,
        row: DelayLines,
        column_sum: Value,
        arrives: Value,
        totalled: Value,
        highest: int,
        name: str,
    ) -> Value:
        """The sum over the window's inner columns, as the difference of two running totals."""
        total = Signal(bits_for(self.spec.area * highest), name=f"{name}_total")
        with m.If(arrives):
            m.d.sync += total.eq(total + column_sum)
        right = register(m, total, f"{name}_to_right_edge", when=totalled)
        left = row.delay(right, self.spec.window.width - 2, f"{name}_to_left_edge")
        return register(m, right - left, f"{name}_inside", len(total))

    def _spread(
        self, m: Module, lines: DelayLines, pixels: Value, arches: Value, *, name: str
    ) -> Value:
        spec, terms = self.spec, self.spec.terms
        with CarryChains(m) as chains:
            bits = bits_for(spec.area * 255**2)
            squares = SQUARES.build(chains, [pixels, arches], bits, f"{name}_squares")
            squares = terms.delay(lines, "scaled_squares", squares)
            scaled = spec.times_area.build(chains, [squares], spec.spread_bits, f"{name}_scaled")
        pixels = terms.delay(lines, "squared_sum", pixels)
        squared = square(m, pixels, spec.area * 255, f"{name}_sum_squared")
        return register(m, scaled - squared, f"{name}_spread", spec.spread_bits)
