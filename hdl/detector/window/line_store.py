"""Remembers the rows above a pass, to complete each column to the height of the windows."""

from dataclasses import dataclass

from amaranth import Cat, Module
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.lib.cost import Cost
from haarware.hdl.lib.fabric import Fabric
from haarware.hdl.lib.memories import BankedRam
from haarware.hdl.lib.pipeline import bits_for, strobes


def store_access(depth: int) -> data.StructLayout:
    """A visit to one column of a scanned level. If `fresh`, the rows above it count as black."""
    return data.StructLayout({"valid": 1, "address": bits_for(depth - 1), "fresh": 1})


@dataclass(frozen=True)
class LineStoreSpec:
    """Columns are `rows` tall, `lanes` of them new. The pyramid keeps the newest old row itself."""

    rows: int
    lanes: int
    depth: int

    latency = BankedRam.LATENCY

    @property
    def stored_bits(self) -> int:
        return 8 * (self.rows - self.lanes - 1)

    def cost(self, fabric: Fabric) -> Cost:
        return BankedRam.cost(fabric, self.stored_bits, self.depth)


class LineStore(wiring.Component):
    """`pixels` must come `latency` cycles after `access`; `column` comes with them, top first."""

    def __init__(self, spec: LineStoreSpec) -> None:
        self.spec = spec
        super().__init__(
            {
                "access": In(store_access(spec.depth)),
                "pixels": In(data.ArrayLayout(8, spec.lanes + 1)),
                "column": Out(data.ArrayLayout(8, spec.rows)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, spec, access = Module(), self.spec, self.access
        m.submodules.ram = ram = BankedRam(spec.stored_bits, spec.depth)
        ram.revisit(m, access.address, access.fresh | ~access.valid, spec.latency)
        m.d.comb += [
            self.column.eq(Cat(ram.read_data, self.pixels)),
            ram.write.eq(strobes(m, access.valid, spec.latency)[-1]),
            ram.write_data.eq(self.column[spec.lanes : -1]),
        ]
        return m
