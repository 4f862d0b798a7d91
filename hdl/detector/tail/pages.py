"""Decides where each integral column goes in the engines' rings.

Few columns are ever read again, so the ring is cut into *pages*. The scan goes round and round in
one page until a survivor claims it, and turns to the next page just before it would overwrite that
survivor's window. The ring then spans a few clusters of survivors, however far apart they are.
"""

from typing import NamedTuple

from amaranth import Cat, Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.lib.pipeline import bits_for, strobes
from haarware.hdl.system.plan import Plan


class Paging(NamedTuple):
    """The ring's size: both are powers of two."""

    pages: int
    page_columns: int

    @property
    def depth(self) -> int:
        return self.pages * self.page_columns

    @property
    def address_bits(self) -> int:
        return bits_for(self.depth - 1)

    @property
    def most_claims(self) -> int:
        """The scan stops at this many claimed pages; the columns under way need the last one."""
        return self.pages - 1


def location_layout(plan: Plan, paging: Paging) -> data.StructLayout:
    """Where a window lies. It starts in `page`, and its last `turned` columns are in the next.

    `column` is the place in a page of its last column. Pages are counted round the ring twice, to
    tell a full ring from an empty one.
    """
    columns = {"column": bits_for(paging.page_columns - 1), "turned": bits_for(plan.window.width)}
    return data.StructLayout({"page": bits_for(paging.pages), **(columns if plan.engines else {})})


class Pages(wiring.Component):
    """A cycle after a column is `stored`, `address` is its place in the ring.

    `latency` cycles after it is stored it is `judged`. A cycle later `location` is that of the
    windows that end at it, and `claim` keeps them. `next_page` follows the last claimed page.
    """

    def __init__(self, plan: Plan, paging: Paging, latency: int) -> None:
        self.width, self.paging, self.latency = plan.window.width, paging, latency
        location = location_layout(plan, paging)
        super().__init__(
            {
                "stored": In(1),
                "address": Out(paging.address_bits),
                "judged": In(1),
                "location": Out(location),
                "claim": In(1),
                "next_page": Out(location["page"].shape),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, width, size = Module(), self.width, self.paging.page_columns
        stored_column = Signal(range(size))
        stored_page = Signal(range(self.paging.pages))
        # The column before the oldest that a claim would keep: the last that the page may take.
        limit = Signal(range(size), init=(-width - 1) % size)
        must_turn = Signal()
        turn = self.stored & must_turn & (stored_column == limit)
        m.d.comb += self.address.eq(Cat(stored_column, stored_page))
        with m.If(self.stored):
            m.d.sync += stored_column.eq(stored_column + 1)
        with m.If(turn):
            m.d.sync += [stored_page.eq(self.next_page), must_turn.eq(0)]

        claimed = Signal()
        with m.If(self.claim & ~claimed):
            m.d.sync += [claimed.eq(1), must_turn.eq(1), self.next_page.eq(self.next_page + 1)]

        page = Signal.like(self.next_page, name="page")
        column = Signal(range(size))
        turned = Signal(range(width + 1))
        fields = {"page": page, "column": column, "turned": turned}
        m.d.comb += [self.location[name].eq(fields[name]) for name, _ in self.location.shape()]
        with m.If(self.judged):
            m.d.sync += column.eq(column + 1)
            with m.If(turned == width):
                m.d.sync += [turned.eq(0), page.eq(page + 1)]
            with m.Elif(turned.any()):
                m.d.sync += turned.eq(turned + 1)
            with m.Elif(~claimed & ~self.claim):
                m.d.sync += limit.eq(limit + 1)
        with m.If(strobes(m, turn, self.latency, "turned_at")[-1]):
            m.d.sync += [turned.eq(1), claimed.eq(0)]
        return m
