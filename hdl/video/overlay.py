"""Draws each frame's boxes on the next frame as it passes."""

from dataclasses import dataclass

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.lib.cost import Cost
from haarware.hdl.lib.fabric import Fabric
from haarware.hdl.lib.memories import Ram
from haarware.hdl.lib.pipeline import history, register, strobes
from haarware.hdl.lib.raster import Raster, video_beat
from haarware.hdl.lib.streams import SkidBuffer
from haarware.hdl.video.colour import BYTE_ORDER
from haarware.hdl.video.grouping import Grouping
from haarware.hdl.video.outlines import Outlines
from haarware.hdl.video.words import MAX_DRAWN_BOXES
from haarware.results.drawing import COLOUR

WHITE = 255


def gated_beat(size: int) -> data.StructLayout:
    """A beat of the input. `skipped` marks the start of a frame that the core does not get."""
    return data.StructLayout({**video_beat(size).members, "skipped": 1})


@dataclass(frozen=True)
class OverlaySpec:
    raster: Raster
    rgb: bool
    grouping: Grouping

    @property
    def beat_bytes(self) -> int:
        return self.raster.pixels_per_clock * (3 if self.rgb else 1)

    @property
    def most_cycles(self) -> int:
        """That drawing can add to a frame."""
        height, line = self.raster.frame.height, self.raster.beats_per_line
        return height * (20 + line) + (8 * height + 4 * line) * MAX_DRAWN_BOXES

    def cost(self, fabric: Fabric) -> Cost:
        edges, beat = self.grouping.edges().size, 8 * self.beat_bytes
        logic = Cost(luts=110 + 2 * edges + 3 * beat, flip_flops=140 + 4 * edges + 6 * beat)
        lists = Ram.cost(fabric, edges, 2 * MAX_DRAWN_BOXES)
        marks = Ram.cost(fabric, self.raster.pixels_per_clock, self.raster.beats_per_line)
        return logic + Cost(adder_bits=3 * edges, chains=12) + lists + marks


class Overlay(wiring.Component):
    """Before each line, its outlines are marked in a line of bits; passing pixels wipe them.

    A frame's first beat waits for the boxes of the frame before. Broken frames pass as they are.
    """

    def __init__(self, spec: OverlaySpec) -> None:
        self.spec, self.outlines = spec, Outlines(spec.raster, spec.grouping)
        self.boxes = self.outlines.boxes
        beat = data.StructLayout({"data": 8 * spec.beat_bytes, "user": 1, "last": 1})
        super().__init__(
            {
                "i": In(stream.Signature(gated_beat(spec.beat_bytes))),
                "o": Out(stream.Signature(beat)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, raster, beat = Module(), self.spec.raster, self.i.payload
        m.submodules.outlines = outlines = self.outlines
        m.submodules.marks = marks = Ram(raster.pixels_per_clock, raster.beats_per_line)
        m.submodules.exit = exit_ = SkidBuffer(self.o.payload.shape())
        wiring.connect(m, exit_.o, wiring.flipped(self.o))

        x, past_end = Signal.like(outlines.beat), Signal()
        passes, wipes = Signal(), Signal()
        with m.If(wipes):
            m.d.sync += [x.eq(x + 1), past_end.eq(x == raster.beats_per_line - 1)]
        writing = self._mark(m, marks, x, wipes, passes)
        fetched = self._draw(m, marks, exit_.i, passes, past_end)

        # Whether the core has the frame in progress, and whether that frame's first beat waits.
        scanned, first = Signal(), Signal()
        new_frame = self.i.valid & beat.user & ~first
        m.d.sync += [outlines.swap.eq(0), outlines.hide.eq(0), outlines.scan.eq(0)]
        with m.FSM(name="drawing"):
            with m.State("wipe"):
                m.d.comb += wipes.eq(~past_end)
                with m.If(past_end):
                    m.d.sync += [x.eq(0), past_end.eq(0)]
                    m.next = "await line"

            with m.State("await line"):
                with m.If(new_frame):
                    with m.If(outlines.complete | ~scanned):
                        m.d.sync += [outlines.swap.eq(scanned), outlines.hide.eq(~scanned)]
                        m.d.sync += [scanned.eq(~beat.skipped), first.eq(1), outlines.y.eq(0)]
                with m.Elif(self.i.valid & ~fetched):
                    m.d.sync += outlines.scan.eq(1)
                    m.next = "mark"

            with m.State("mark"):
                with m.If(~outlines.scan & ~outlines.busy & ~writing):
                    m.next = "pass"

            with m.State("pass"):
                m.d.comb += [
                    self.i.ready.eq(exit_.i.ready & (first | ~beat.user)),
                    passes.eq(self.i.valid & self.i.ready),
                    wipes.eq(passes & ~past_end),
                ]
                with m.If(passes):
                    m.d.sync += first.eq(0)
                with m.If(new_frame | (passes & beat.last)):
                    m.d.sync += outlines.y.eq(outlines.y + (outlines.y != raster.frame.height))
                    m.next = "wipe"
        return m

    def _mark(self, m: Module, marks: Ram, x: Value, wipes: Value, passes: Value) -> Value:
        """Add the outlines' pixels to the marks, or wipe beat `x`; say if a write is under way."""
        outlines = self.outlines
        address = Mux(outlines.paint, outlines.beat, x)
        writes = strobes(m, outlines.paint | wipes, 2, "writes")
        added = register(m, outlines.pixels, "added", only_if=outlines.paint)
        painting = register(m, outlines.paint, "painting")
        old = register(m, marks.read_data, "old", only_if=painting)
        m.d.comb += [
            marks.read.eq(outlines.paint | passes),
            marks.read_address.eq(address),
            marks.write.eq(writes[2]),
            marks.write_address.eq(history(m, address, 2, "address_at")[-1]),
            marks.write_data.eq(old | register(m, added, "added_late")),
        ]
        return writes[1] | writes[2]

    def _draw(
        self, m: Module, marks: Ram, out: stream.Interface, passes: Value, past_end: Value
    ) -> Value:
        """Colour the marked pixels; say if a beat still needs the memory's read data."""
        rgb, advance = self.spec.rgb, out.ready
        real = passes & ~self.i.payload.lost
        valid = history(m, real, 2, "valid_at", when=advance, reset_less=False)
        beats = history(m, self.i.payload.as_value(), 2, "beat_at", when=advance)
        beat = self.i.payload.shape()(beats[-1])
        inside = register(m, ~past_end, "inside", when=advance)
        marked = register(m, marks.read_data, "marked", when=advance, only_if=inside)
        ink = Cat(Const(COLOUR[n], 8) for n in BYTE_ORDER) if rgb else Const(WHITE, 8)
        pixels = (Mux(on, ink, beat.data.word_select(n, len(ink))) for n, on in enumerate(marked))
        m.d.comb += [
            out.valid.eq(valid[-1]),
            out.payload.data.eq(Cat(pixels)),
            out.payload.user.eq(beat.user),
            out.payload.last.eq(beat.last),
        ]
        return valid[1]
