"""Keeps the last frame's boxes, and says which pixels of a line their outlines cover."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.lib.memories import Ram
from haarware.hdl.lib.pipeline import bits_for, history, lookup, register
from haarware.hdl.lib.raster import Raster
from haarware.hdl.video.grouping import Grouping
from haarware.hdl.video.words import MAX_DRAWN_BOXES

THICKNESS = 2
_STAGES = 6


class Outlines(wiring.Component):
    """One list of boxes fills while the other is drawn.

    `swap` shows the new list, once it is `complete`; `hide` shows none. After `scan`, and until
    `busy` falls, each cycle with `paint` set gives a beat of line `y` and its covered `pixels`.
    A beat that comes up twice does so at least three cycles apart.
    """

    def __init__(self, raster: Raster, grouping: Grouping) -> None:
        self.raster, self.grouping = raster, grouping
        super().__init__(
            {
                "boxes": In(stream.Signature(grouping.result)),
                "complete": Out(1),
                "swap": In(1),
                "hide": In(1),
                "y": In(bits_for(raster.frame.height)),
                "scan": In(1),
                "busy": Out(1),
                "paint": Out(1),
                "beat": Out(bits_for(raster.beats_per_line - 1)),
                "pixels": Out(raster.pixels_per_clock),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, layout = Module(), self.grouping.edges()
        m.submodules.lists = lists = Ram(layout.size, 2 * MAX_DRAWN_BOXES)
        filling = Signal()
        stored, shown = (Signal(range(MAX_DRAWN_BOXES + 1), name=n) for n in ("stored", "shown"))
        taken = self.boxes.valid & self.boxes.ready
        m.d.comb += [
            self.boxes.ready.eq(~self.complete),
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
        with m.If(self.hide):
            m.d.sync += shown.eq(0)

        # Each box is read twice, for its left side and its right, counting down through zero.
        side = Signal(range(-1, 2 * MAX_DRAWN_BOXES), init=-1)
        advance = Signal(init=1)
        m.d.comb += [lists.read.eq(advance), lists.read_address.eq(Cat(side[1:-1], ~filling))]
        with m.If(self.scan):
            m.d.sync += side.eq(2 * shown - 1)
        with m.Elif(advance & ~side[-1]):
            m.d.sync += side.eq(side - 1)
        valid = history(m, ~side[-1], _STAGES, "valid_at", when=advance, reset_less=False)
        is_right = history(m, side[0], 3, "is_right", when=advance)[-1]
        box = layout(register(m, lists.read_data, "box", when=advance))
        wanted, first, last = self._span(m, box, is_right, advance)
        self._walk(m, valid[-1] & wanted, first, last, advance)
        m.d.sync += self.busy.eq(self.scan | Cat(valid).any() | ~advance)
        return m

    def _span(
        self, m: Module, box: data.View, is_right: Value, advance: Value
    ) -> tuple[Value, tuple[Value, Value], tuple[Value, Value]]:
        """Four stages later: whether this side shows, and its ends as (beat, pixel of the beat)."""
        per_beat, bits = self.raster.pixels_per_clock, len(box.left)

        def stage(value: Value, name: str, bits: int | None = None) -> Signal:
            return register(m, value, name, bits, when=advance)

        above, below = (
            register(m, self.y - THICKNESS, "above"),
            register(m, self.y + THICKNESS, "below"),
        )
        crosses = stage((box.top <= self.y) & (self.y < box.bottom), "crosses")
        solid = stage((above < box.top) | (below >= box.bottom), "solid")
        left, right = stage(box.left, "left"), stage(box.right - 1, "right", bits)
        ends = (
            stage(Mux(is_right, right - (THICKNESS - 1), left), "first", bits),
            stage(Mux(is_right | solid, right, left + (THICKNESS - 1)), "last", bits),
        )
        places = []
        for end in ends:
            name = end.name
            # Exact for every frame width and beat; for a power of two it is only wiring.
            beat = stage(end * -(-(2**16) // per_beat) >> 16, f"{name}_quotient", len(self.beat))
            pixel = stage(end, f"{name}_kept") - beat * per_beat
            pixel = stage(pixel, f"{name}_pixel", bits_for(per_beat - 1))
            places.append((stage(beat, f"{name}_beat"), pixel))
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
        """Hold the pipeline while going through a span's beats, and for a cycle more."""
        count, everything = len(self.pixels), 2 ** len(self.pixels) - 1
        head = Signal(count, reset_less=True)
        up_to = lookup(last[1], [2 ** (n + 1) - 1 for n in range(count)])
        tail = register(m, up_to, "tail", when=advance)
        last_beat = register(m, last[0], "last_beat", when=advance)
        at_end = self.beat == last_beat
        m.d.comb += self.pixels.eq(head & Mux(at_end, tail, everything))
        with m.If(advance):
            m.d.sync += [
                self.beat.eq(first[0]),
                head.eq(lookup(first[1], [everything >> n << n for n in range(count)])),
                self.paint.eq(offered),
                advance.eq(~offered),
            ]
        with m.Elif(self.paint):
            m.d.sync += [self.beat.eq(self.beat + 1), head.eq(Const(-1)), self.paint.eq(~at_end)]
        with m.Else():
            m.d.sync += advance.eq(1)
