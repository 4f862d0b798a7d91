"""Remembers the rows above a pass, to complete each column to the height of the windows."""

from amaranth import Cat, Module
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.lib.memories import BankedRam
from haarware.hdl.lib.pipeline import bits_for, strobes
from haarware.hdl.system.plan import Plan


def store_access(plan: Plan) -> data.StructLayout:
    """A visit to one column of a scanned level. If `fresh`, the rows above it count as black."""
    return data.StructLayout({"valid": 1, "address": bits_for(plan.store_depth - 1), "fresh": 1})


def line_memory(plan: Plan) -> tuple[int, int]:
    """Width and depth. The pyramid keeps the newest old row itself."""
    return 8 * (plan.window.height - 2), plan.store_depth


class LineStore(wiring.Component):
    """`pixels` must come `LATENCY` cycles after `access`; `column` comes with them, top first."""

    LATENCY = BankedRam.LATENCY

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        super().__init__(
            {
                "access": In(store_access(plan)),
                "pixels": In(data.ArrayLayout(8, plan.lanes + 1)),
                "column": Out(data.ArrayLayout(8, plan.column_rows)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.ram = ram = BankedRam(*line_memory(self.plan))
        ram.revisit(m, self.access.address, self.access.fresh | ~self.access.valid, self.LATENCY)
        m.d.comb += [
            self.column.eq(Cat(ram.read_data, self.pixels)),
            ram.write.eq(strobes(m, self.access.valid, self.LATENCY)[-1]),
            ram.write_data.eq(self.column[self.plan.lanes : -1]),
        ]
        return m
