"""The step from the columns that the pyramid has to those that windows see.

With a border, a level's first and last columns are seen several times. With a stride of 2, two
lanes share a front, which sees the rows of whichever lane has windows.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from amaranth import Module, Mux, Value

from haarware.hdl.lib.cost import Cost
from haarware.hdl.lib.pipeline import register


@dataclass(frozen=True)
class Spreading:
    lanes: int
    stride: int = 1
    border: int = 0

    @property
    def front_rows(self) -> range:
        """The first lane of each front."""
        return range(0, self.lanes, self.stride)

    def lanes_of(self, front: int) -> range:
        return range(self.lanes)[self.front_rows[front] :][: self.stride]

    @property
    def fronts(self) -> int:
        return len(self.front_rows)

    @property
    def shares(self) -> bool:
        return self.fronts < self.lanes

    @property
    def latency(self) -> int:
        return int(self.shares or self.border > 0)

    def cost(self, bits: int) -> Cost:
        return Cost(luts=bits * self.shares, flip_flops=bits * self.latency)

    def spread(self, m: Module, lanes: Sequence[Value], odd: Value, new: Value, name: str) -> Value:
        """What a front sees of its `lanes`: the second's if `odd`. It holds unless `new`."""
        if not self.latency:
            return lanes[0]
        seen = Mux(odd, lanes[1], lanes[0]) if len(lanes) > 1 else lanes[0]
        return register(m, seen, name, when=new if self.border else None)
