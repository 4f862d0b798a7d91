"""The integral image, one column a cycle, over just the rows of the pass's windows."""

from amaranth import Module
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.lib.carry_chains import CarryChains, Operand
from haarware.hdl.lib.pipeline import bits_for, delay, register, strobes
from haarware.hdl.system.plan import Plan


def integral_column(plan: Plan) -> data.ArrayLayout:
    """Entry `r` sums rows 0 to `r` of all columns so far, wrapping freely."""
    return data.ArrayLayout(plan.integral_bits, plan.column_rows)


def integral_latency(plan: Plan) -> int:
    return plan.column_rows


class Integral(wiring.Component):
    """A chain of adders down the column, then an accumulator for each row.

    Only a reset clears the accumulators: a feature takes differences along rows, so whatever they
    started from cancels. The chain is slower than a tree, but smaller, and the contrast takes
    as long.
    """

    def __init__(self, plan: Plan) -> None:
        self.latency = integral_latency(plan)
        super().__init__(
            {
                "valid": In(1),
                "column": In(data.ArrayLayout(8, plan.column_rows)),
                "sums": Out(integral_column(plan)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, rows = Module(), len(self.column)
        valid = strobes(m, self.valid, rows - 1)[-1]
        with CarryChains(m) as chains:
            prefix = self.column[0]
            for row, pixel in enumerate(self.column):
                if row:
                    longer = prefix + delay(m, pixel, row - 1, f"pixel{row}")
                    prefix = register(m, longer, f"prefix{row}", bits_for(255 * (row + 1)))
                total = self.sums[row]
                addend = Operand(delay(m, prefix, rows - 1 - row, f"addend{row}"))
                grown = chains.add(Operand(total), addend, len(total), "total")
                with m.If(valid):
                    m.d.sync += total.eq(grown)
        return m
