"""The integral image, one column a cycle, over just the rows of the pass's windows."""

from dataclasses import dataclass

from amaranth import Module
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.lib.carry_chains import CarryChains, Operand, shared_adders
from haarware.hdl.lib.cost import Cost, adders
from haarware.hdl.lib.delays import DelayLines, delay_cost
from haarware.hdl.lib.fabric import Fabric
from haarware.hdl.lib.pipeline import bits_for, register, strobes


@dataclass(frozen=True)
class IntegralSpec:
    """`wait` makes it so many cycles slower, which costs less here than before or after it."""

    rows: int
    bits: int
    wait: int = 0

    @property
    def latency(self) -> int:
        return self.wait + self.rows

    @property
    def column(self) -> data.ArrayLayout:
        """Entry `r` sums rows 0 to `r` of all columns so far, wrapping freely."""
        return data.ArrayLayout(self.bits, self.rows)

    def cost(self, fabric: Fabric) -> Cost:
        total = shared_adders(self.rows, self.bits) + Cost(flip_flops=self.rows * (self.bits + 2))
        for row in range(self.rows):
            bits = _prefix_bits(row)
            total += delay_cost(fabric, 8, self.wait + max(row - 1, 0)) + adders(row > 0, bits - 1)
            total += delay_cost(fabric, bits, self.rows - 1 - row)
        return total


def _prefix_bits(row: int) -> int:
    return bits_for(255 * (row + 1))


class Integral(wiring.Component):
    """A chain of adders down the column, then an accumulator for each row.

    Each pixel waits for the chain to reach its row, and each prefix for the chain to end. The chain
    is slower than a tree, but smaller, and the contrast takes as long.

    Only a reset clears the accumulators: a feature takes differences along rows, so whatever they
    started from cancels.
    """

    def __init__(self, spec: IntegralSpec) -> None:
        self.spec = spec
        super().__init__(
            {"valid": In(1), "column": In(data.ArrayLayout(8, spec.rows)), "sums": Out(spec.column)}
        )

    def elaborate(self, platform: object) -> Module:
        m, spec = Module(), self.spec
        m.submodules.lines = lines = DelayLines()
        valid = strobes(m, self.valid, spec.latency - 1)[-1]
        with CarryChains(m) as chains:
            for row, (pixel, total) in enumerate(zip(self.column, self.sums, strict=True)):
                pixel = lines.delay(pixel, spec.wait + max(row - 1, 0), f"pixel{row}")
                if row == 0:
                    prefix = pixel
                else:
                    prefix = register(m, prefix + pixel, f"prefix{row}", _prefix_bits(row))
                addend = lines.delay(prefix, spec.rows - 1 - row, f"addend{row}")
                grown = chains.add(Operand(total), Operand(addend), spec.bits, "total")
                with m.If(valid):
                    m.d.sync += total.eq(grown)
        return m
