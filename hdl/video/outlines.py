"""Keeps the last frame's boxes, and says which pixels of a line their outlines cover."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.lib.memories import Ram
from haarware.hdl.lib.pipeline import bits_for, history, lookup, register
from haarware.hdl.video.grouping import Grouping
from haarware.hdl.video.words import MAX_DRAWN_BOXES

THICKNESS = 2
_STAGES = 6


class Outlines(wiring.Component):
    """One list of boxes fills while the other is drawn.

    `swap` shows the new list, once it is `complete`. Until then the next frame's boxes wait, or if
    `lossy` are dropped. After `scan`, and until `busy` falls, each cycle with `paint` set gives a
    `word` of line `y` and its covered `pixels`: of the shown list, or with `newest` of the new one.
    A word that comes up twice does so at least three cycles apart.
    """

    def __init__(self, grouping: Grouping, per_word: int, *, lossy: bool) -> None:
        self.grouping, self.lossy = grouping, lossy
        self.words = -(-grouping.frame.width // per_word)
        super().__init__(
            {
                "boxes": In(stream.Signature(grouping.result)),
                "complete": Out(1),
                "swap": In(1),
                "newest": In(1),
                "y": In(bits_for(grouping.frame.height)),
                "scan": In(1),
                "busy": Out(1),
                "paint": Out(1),
                "word": Out(bits_for(self.words - 1)),
                "pixels": Out(per_word),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, layout = Module(), self.grouping.edges
        m.submodules.lists = lists = Ram(layout.size, 2 * MAX_DRAWN_BOXES)
        filling = Signal()
        stored, shown = (Signal(range(MAX_DRAWN_BOXES + 1), name=n) for n in ("stored", "shown"))
        taken = self._accept(m)
        m.d.comb += [
            lists.write.eq(taken & ~self.boxes.payload.end & ~stored[-1]),
            lists.write_address.eq(Cat(stored[:-1], filling)),
            lists.write_data.eq(self.boxes.payload.edges),
        ]
        with m.If(lists.write):
            m.d.sync += stored.eq(stored + 1)
        with m.If(taken & self.boxes.payload.end):
            m.d.sync += self.complete.eq(1)
        with m.If(self.swap):
            m.d.sync += [filling.eq(~filling), shown.eq(stored), stored.eq(0), self.complete.eq(0)]

        # Each box is read twice, for its left side and its right, counting down through zero.
        side = Signal(range(-1, 2 * MAX_DRAWN_BOXES), init=-1)
        advance = Signal(init=1)
        address = Cat(side[1:-1], filling == self.newest)
        m.d.comb += [lists.read.eq(advance), lists.read_address.eq(address)]
        with m.If(self.scan):
            m.d.sync += side.eq(2 * Mux(self.newest, stored, shown) - 1)
        with m.Elif(advance & ~side[-1]):
            m.d.sync += side.eq(side - 1)
        valid = history(m, ~side[-1], _STAGES, "valid_at", when=advance, reset_less=False)
        is_right = history(m, side[0], 3, "is_right", when=advance)[-1]
        box = layout(register(m, lists.read_data, "box", when=advance))
        wanted, first, last = self._span(m, box, is_right, advance)
        self._walk(m, valid[-1] & wanted, first, last, advance)
        m.d.sync += self.busy.eq(self.scan | Cat(valid).any() | ~advance)
        return m

    def _accept(self, m: Module) -> Value:
        """Whether a box or an end goes into the new list in this cycle."""
        boxes = self.boxes
        m.d.comb += boxes.ready.eq(self.lossy | ~self.complete)
        if not self.lossy:
            return boxes.valid & boxes.ready
        dropping = Signal()
        with m.If(boxes.valid):
            m.d.sync += dropping.eq((dropping | self.complete) & ~boxes.payload.end)
        return boxes.valid & ~dropping & ~self.complete

    def _span(
        self, m: Module, box: data.View, is_right: Value, advance: Value
    ) -> tuple[Value, tuple[Value, Value], tuple[Value, Value]]:
        """Four stages later: whether this side shows, and its ends as (word, pixel of the word)."""
        per_word, bits = len(self.pixels), len(box.left)

        def stage(value: Value, name: str, bits: int | None = None) -> Signal:
            return register(m, value, name, bits, when=advance)

        above, below = (
            register(m, self.y - THICKNESS, "above"),
            register(m, self.y + THICKNESS, "below"),
        )
        crosses = stage((box.top <= self.y) & (self.y < box.bottom), "crosses")
        # Clipping can leave a box narrower than its outline.
        narrow = box.right <= box.left + THICKNESS
        solid = stage((above < box.top) | (below >= box.bottom) | narrow, "solid")
        left, right = stage(box.left, "left"), stage(box.right - 1, "right", bits)
        ends = (
            stage(Mux(is_right, right - (THICKNESS - 1), left), "first", bits),
            stage(Mux(is_right | solid, right, left + (THICKNESS - 1)), "last", bits),
        )
        places = []
        for end in ends:
            name = end.name
            # Exact for every frame width and word; for a power of two it is only wiring.
            word = stage(end * -(-(2**17) // per_word) >> 17, f"{name}_quotient", len(self.word))
            pixel = stage(end, f"{name}_kept") - word * per_word
            pixel = stage(pixel, f"{name}_pixel", bits_for(per_word - 1))
            places.append((stage(word, f"{name}_word"), pixel))
        wanted = history(m, crosses & ~(solid & is_right), 3, "wanted", when=advance)[-1]
        return wanted, places[0], places[1]

    def _walk(
        self,
        m: Module,
        offered: Value,
        first: tuple[Value, Value],
        last: tuple[Value, Value],
        advance: Signal,
    ) -> None:
        """Hold the pipeline while going through a span's words, and for a cycle more."""
        count, everything = len(self.pixels), 2 ** len(self.pixels) - 1
        head = Signal(count, reset_less=True)
        up_to = lookup(last[1], [2 ** (n + 1) - 1 for n in range(count)])
        tail = register(m, up_to, "tail", when=advance)
        last_word = register(m, last[0], "last_word", when=advance)
        at_end = self.word == last_word
        m.d.comb += self.pixels.eq(head & Mux(at_end, tail, everything))
        with m.If(advance):
            m.d.sync += [
                self.word.eq(first[0]),
                head.eq(lookup(first[1], [everything >> n << n for n in range(count)])),
                self.paint.eq(offered),
                advance.eq(~offered),
            ]
        with m.Elif(self.paint):
            m.d.sync += [self.word.eq(self.word + 1), head.eq(Const(-1)), self.paint.eq(~at_end)]
        with m.Else():
            m.d.sync += advance.eq(1)
