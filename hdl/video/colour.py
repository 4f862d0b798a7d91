"""RGB video: its byte order, and its brightness."""

from dataclasses import dataclass

from amaranth import Cat, Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.lib.cost import Cost
from haarware.hdl.lib.pipeline import history, register
from haarware.hdl.lib.raster import video_beat

# Which of red, green and blue each byte of a pixel holds, lowest first, as in AMD's video cores.
BYTE_ORDER = (1, 2, 0)
# ITU-R BT.601 in 16 fraction bits, as Pillow has it, so software and circuit see the same grey.
WEIGHTS = (19595, 38470, 7471)


@dataclass(frozen=True)
class LumaSpec:
    pixels: int

    latency = 5

    def cost(self) -> Cost:
        pixel = Cost(luts=30, adder_bits=42, chains=2, flip_flops=260, multipliers=3)
        return self.pixels * pixel + Cost(luts=20, flip_flops=30)


class Luma(wiring.Component):
    """Turns beats of RGB pixels into grey ones. One beat a cycle."""

    def __init__(self, spec: LumaSpec) -> None:
        self.pixels = pixels = spec.pixels
        super().__init__(
            {
                "i": In(stream.Signature(video_beat(3 * pixels))),
                "o": Out(stream.Signature(video_beat(pixels))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, beat, advance = Module(), self.i.payload, self.o.ready
        m.d.comb += self.i.ready.eq(advance)
        valid = history(
            m, self.i.valid, LumaSpec.latency, "valid_at", when=advance, reset_less=False
        )
        m.d.comb += self.o.valid.eq(valid[-1])
        for name in ("user", "last", "lost"):
            m.d.comb += self.o.payload[name].eq(
                history(m, beat[name], LumaSpec.latency, name, when=advance)[-1]
            )
        greys = []
        for number in range(self.pixels):
            # Multipliers are far away, so the trips there and back get cycles of their own.
            pixel = register(m, beat.data.word_select(number, 24), f"pixel{number}", when=advance)
            shares = (pixel.word_select(n, 8) * WEIGHTS[c] for n, c in enumerate(BYTE_ORDER))
            first, second, third = (
                history(m, s, 2, f"share{number}", when=advance)[-1] for s in shares
            )
            pair = register(m, first + second, f"pair{number}", 24, when=advance)
            rounded = register(m, third + 2**15, f"rounded{number}", 24, when=advance)
            greys.append(register(m, (pair + rounded) >> 16, f"grey{number}", 8, when=advance))
        m.d.comb += self.o.payload.data.eq(Cat(greys))
        return m
