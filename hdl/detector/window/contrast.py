"""The contrast of each lane's window, from running sums and a pipelined square root."""

from amaranth import Module, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.detector.window.line_store import store_access
from haarware.hdl.lib.adder_tree import AdderTree
from haarware.hdl.lib.carry_chains import CarryChains
from haarware.hdl.lib.memories import BankedRam
from haarware.hdl.lib.pipeline import (
    bits_for,
    delay,
    history,
    register,
    strobes,
)
from haarware.hdl.lib.products import product, product_latency, square
from haarware.hdl.lib.square_root import square_root
from haarware.hdl.system.plan import Plan

MAX_PAIR = 2 * 255
# Cycles from a column to the change that it makes to its sum of squares.
CHANGED = 1 + product_latency(MAX_PAIR)


def column_sums(plan: Plan) -> data.StructLayout:
    """Sums over the inner rows of one column."""
    rows = plan.window.height - 2
    return data.StructLayout({"pixels": bits_for(rows * 255), "squares": bits_for(rows * 255**2)})


def area_tree(plan: Plan) -> AdderTree:
    return AdderTree([plan.cascade.inner_area])


def terms_latency(plan: Plan) -> int:
    """From a window's sums to the two terms of its spread."""
    return max(area_tree(plan).latency, product_latency(plan.cascade.inner_area * 255))


def contrast_latency(plan: Plan) -> int:
    return CHANGED + 3 + terms_latency(plan) + 1 + plan.contrast_bits


class Contrast(wiring.Component):
    """Gives the contrast of the windows that end at `column`; `access` comes with the column.

    `latency` is the first lane's. Each further lane is a cycle later.
    """

    def __init__(self, plan: Plan) -> None:
        self.plan, self.latency = plan, contrast_latency(plan)
        super().__init__(
            {
                "access": In(store_access(plan)),
                "column": In(data.ArrayLayout(8, plan.column_rows)),
                "contrasts": Out(data.ArrayLayout(plan.contrast_bits, plan.lanes)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, plan = Module(), self.plan
        layout, area = column_sums(plan), plan.cascade.inner_area
        summed, early = CHANGED + plan.lanes, CHANGED - BankedRam.LATENCY
        valid = strobes(m, self.access.valid, summed + 1)
        m.submodules.ram = ram = BankedRam(layout.size, plan.store_depth)
        written_before = delay(m, self.access.valid & ~self.access.fresh, early, "written_before")
        ram.revisit(
            m, delay(m, self.access.address, early, "address"), ~written_before, summed - early
        )

        # Each lane's column sums are those of the row above, with one pixel in and one out.
        sums = layout(ram.read_data)
        for lane in range(plan.lanes):
            entering, leaving = self.column[lane + plan.window.height - 2], self.column[lane]
            change = register(m, entering - leaving, f"change{lane}")
            both = register(m, entering + leaving, f"both{lane}")
            square_change = product(m, change, both, MAX_PAIR, 17, f"square_change{lane}")
            wait = CHANGED + lane
            above, sums = sums, Signal(layout, name=f"sums{lane}", reset_less=True)
            m.d.sync += [
                sums.pixels.eq(above.pixels + delay(m, change, wait - 1, "change")),
                sums.squares.eq(above.squares + delay(m, square_change, lane, "square_change")),
            ]

            def across(column_sum: Value, highest: int, name: str, at: int = wait + 1) -> Value:
                """The sum over the window's inner columns, two cycles later."""
                total = Signal(bits_for(highest), name=f"{name}_total")
                with m.If(valid[at]):
                    m.d.sync += total.eq(total + column_sum)
                past = history(m, total, plan.window.width - 1, name, when=valid[at + 1])
                return register(m, past[1] - past[-1], f"{name}_inner", len(total))

            pixels = across(sums.pixels, area * 255, f"pixels{lane}")
            squares = across(sums.squares, area * 255**2, f"squares{lane}")
            m.d.comb += self.contrasts[lane].eq(self._root_of_spread(m, pixels, squares, lane))

        m.d.comb += [ram.write.eq(valid[summed]), ram.write_data.eq(sums)]
        return m

    def _root_of_spread(self, m: Module, pixels: Value, squares: Value, lane: int) -> Value:
        plan, tree, highest = self.plan, area_tree(self.plan), self.plan.cascade.inner_area * 255
        dropped, latency = 2 * plan.cascade.contrast_shift, terms_latency(plan)
        bits = dropped + 2 * plan.contrast_bits
        squares = delay(m, squares, latency - tree.latency, "squares")
        with CarryChains(m) as chains:
            scaled = tree.build(chains, [squares], bits, "scaled")
        pixels = delay(m, pixels, latency - product_latency(highest), "pixels")
        spread = register(m, scaled - square(m, pixels, highest, "sum_squared"), "spread", bits)
        return square_root(m, spread[dropped:], f"root{lane}_")
