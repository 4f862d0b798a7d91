"""Decides where each integral column goes in the engines' rings.

Few columns are ever read again, so the ring is cut into *pages*. The scan goes round and round in
one page until a survivor claims it, and turns to the next page just before it would overwrite that
survivor's window. The ring then spans a few clusters of survivors, however far apart they are.

A column's place in a page is always its number modulo the page's size. With pages of 8 columns and
windows that need 3, if the window that ends at column 11 survives:

    column   ..  7   8   9  10  11  12  13  14  15  16  17  18  19  20
    place        7   0   1   2   3   4   5   6   7   0   1   2   3   4
    page         0   0   0   0   0   0   0   0   0   0   1   1   1   1
                         |=======|  claimed              ^ place 1 is kept, so the page turns
    turned                                           0   1   2   0   0     of a window ending here
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.lib.cost import Cost, adders
from haarware.hdl.lib.pipeline import bits_for, register, strobes

# With fewer, the scan would stop for windows that are passing straight through.
MIN_PAGES = 4
# Cycles from a claim to the `room` that it takes away.
ROOM_LATENCY = 4


@dataclass(frozen=True)
class PagesSpec:
    """`count` pages of `size` columns, both powers of two, for windows `width` pixels wide.

    A column is judged `latency` cycles after it is stored.
    """

    count: int
    size: int
    width: int
    latency: int

    @classmethod
    def smallest(cls, *, width: int, latency: int, overrun: int, least_depth: int) -> Self:
        """For a scan that runs `overrun` columns past the claim that stops it.

        A window must be claimed before its page comes round, and a stopping scan turns only once.
        """
        size = 1 << bits_for(max(width + latency + 1, (width + overrun) // 2))
        return cls(max(least_depth // size, MIN_PAGES), size, width, latency)

    @property
    def depth(self) -> int:
        return self.count * self.size

    @property
    def address_bits(self) -> int:
        return bits_for(self.depth - 1)

    @property
    def most_claims(self) -> int:
        """The scan stops at this many claimed pages; the columns under way need the last one."""
        return self.count - 1

    @property
    def location(self) -> data.StructLayout:
        """Where a window lies. It starts in `page`, and its last `turned` columns are in the next.

        `column` is the place in a page of its last column. Pages are counted round the ring twice,
        to tell a full ring from an empty one.
        """
        return data.StructLayout(
            {
                "page": bits_for(self.count),
                "column": bits_for(self.size - 1),
                "turned": bits_for(self.width),
            }
        )

    def cost(self, holders: int) -> Cost:
        counters = adders(4 + holders, bits_for(self.size))
        return counters + Cost(luts=30, flip_flops=self.latency + 15)


class Pages(wiring.Component):
    """A cycle after a column is `stored`, `address` is its place in the ring.

    `latency` cycles after it is stored it is `judged`. A cycle later `location` is that of the
    windows that end at it, and `claim` keeps them. `next_page` follows the last claimed page.
    """

    def __init__(self, spec: PagesSpec) -> None:
        self.spec = spec
        super().__init__(
            {
                "stored": In(1),
                "address": Out(spec.address_bits),
                "judged": In(1),
                "location": Out(spec.location),
                "claim": In(1),
                "next_page": Out(spec.location["page"].shape),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, spec = Module(), self.spec
        # The last place that the page may fill, if the windows just judged are claimed.
        limit = Signal(range(spec.size), init=(-spec.width - 1) % spec.size)
        # Each is set by a page's first claim, and cleared when the turn passes that stage.
        must_turn, claimed = Signal(), Signal()

        turn = self._store(m, limit, must_turn)
        with m.If(self.claim & ~claimed):
            m.d.sync += [claimed.eq(1), must_turn.eq(1), self.next_page.eq(self.next_page + 1)]
        turn_judged = strobes(m, turn, spec.latency, "turned_at")[-1]
        self._locate(m, turn_judged)
        with m.If(self.judged & ~self.location.turned.any() & ~claimed & ~self.claim):
            m.d.sync += limit.eq(limit + 1)
        with m.If(turn_judged):
            m.d.sync += claimed.eq(0)
        return m

    def _store(self, m: Module, limit: Value, must_turn: Signal) -> Value:
        """Give each column its address, and say when one is the first of a new page."""
        place, page = Signal(range(self.spec.size)), Signal(range(self.spec.count))
        turn = self.stored & must_turn & (place == limit)
        m.d.comb += self.address.eq(Cat(place, page))
        with m.If(self.stored):
            m.d.sync += place.eq(place + 1)
        with m.If(turn):
            m.d.sync += [page.eq(self.next_page), must_turn.eq(0)]
        return turn

    def _locate(self, m: Module, turn: Value) -> None:
        """Follow the same columns as they are judged. A window straddles a turn for its width."""
        page, column, turned = (self.location[name] for name in ("page", "column", "turned"))
        with m.If(self.judged):
            m.d.sync += column.eq(column + 1)
            with m.If(turned == self.spec.width):
                m.d.sync += [turned.eq(0), page.eq(page + 1)]
            with m.Elif(turned.any()):
                m.d.sync += turned.eq(turned + 1)
        with m.If(turn):
            m.d.sync += turned.eq(1)


def has_room(
    m: Module, spec: PagesSpec, next_page: Value, held: Sequence[tuple[Value, Value]]
) -> Value:
    """Whether pages are spare. `held` has whether each holder has a window, and its first page."""
    too_many = []
    for number, (holds, page) in enumerate(held):
        claims = register(m, next_page - page, f"claims_since_holder{number}", len(page))
        holds = register(m, holds, f"holder{number}_holds")
        too_many.append(register(m, holds & (claims >= spec.most_claims), f"too_many{number}"))
    return register(m, ~Cat(too_many).any(), "room")
