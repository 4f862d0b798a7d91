"""Takes one frame of video, however broken, as the pixels of whole rows."""

from amaranth import Cat, Module, Mux, ResetInserter, Signal, signed, unsigned
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.detector.compact.capacity import Capacity
from haarware.hdl.detector.compact.instructions import COMMAND, Port, sent_to, setting
from haarware.hdl.detector.scan.framer import Framer, FramerSpec
from haarware.hdl.lib.pipeline import register
from haarware.hdl.lib.raster import GREY_SHIFT, Raster, video_beat
from haarware.hdl.lib.saturation import saturated
from haarware.hdl.lib.words import FAULT_BITS, Fault

# The mixer's numbers have as many fraction bits as grey's.
_WEIGHT, _TOTAL = signed(19), signed(30)


class FrameTaker(wiring.Component):
    """`faults` are those of the last frame; if it was `cut_short`, its last rows are missing."""

    def __init__(self, capacity: Capacity) -> None:
        self.capacity = capacity
        super().__init__(
            {
                "command": In(COMMAND),
                "busy": Out(1),
                "video": In(stream.Signature(video_beat(3 if capacity.rgb else 1))),
                "pixel": Out(8),
                "valid": Out(1),
                "faults": Out(FAULT_BITS),
                "cut_short": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, command = Module(), self.command
        spec = FramerSpec(Raster(self.capacity.frame), lanes=1, rows_above=0, adjustable=True)
        m.submodules.framer = framer = Framer(spec)
        if self.capacity.rgb:
            mixer = SerialMixer()
            m.submodules.mixer = ResetInserter(~self.busy)(mixer)
            wiring.connect(m, wiring.flipped(self.video), mixer.i)
            wiring.connect(m, mixer.o, framer.i)
            m.d.comb += mixer.command.eq(command)
        else:
            wiring.connect(m, wiring.flipped(self.video), framer.i)

        row, given = framer.o.payload, framer.o.valid & self.busy
        with m.If(sent_to(command, Port.TAKE_FRAME)):
            m.d.sync += self.busy.eq(1)
        with m.If(given & row.end):
            m.d.sync += [self.busy.eq(0), self.faults.eq(row.faults)]
        m.d.comb += [
            framer.near_end.eq(setting(m, command, Port.WIDTH, len(framer.near_end))),
            framer.near_bottom.eq(setting(m, command, Port.HEIGHT, len(framer.near_bottom))),
            framer.o.ready.eq(self.busy),
            self.pixel.eq(row.data),
            self.valid.eq(given & ~row.end),
            self.cut_short.eq((self.faults & (Fault.EARLY_START | Fault.OVERFLOW).value).any()),
        ]
        return m


class MixerStep:
    """The mixer's cycles. What each works on is in a register in the next:

    step       0        1          2          3          4          5       6
    operands   byte 0   byte 1     byte 2
    product             byte 0     byte 1     byte 2
    total      offset   offset     + byte 0   + byte 1   + byte 2
    output                                                          clamp   valid
    """

    FIRST_SUM = 2
    CLAMP = 5
    VALID = 6


class SerialMixer(wiring.Component):
    """Mixes a pixel's three bytes into one, in seven cycles, while its beat waits at the input.

    `COLOUR` takes the weights in the bytes' order, and then the offset.
    """

    CYCLES = MixerStep.VALID + 1

    def __init__(self) -> None:
        super().__init__(
            {
                "command": In(COMMAND),
                "i": In(stream.Signature(video_beat(3))),
                "o": Out(stream.Signature(video_beat(1))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, beat = Module(), self.i.payload
        offset = setting(m, self.command, Port.COLOUR, _TOTAL)
        weights = [offset]
        for number in reversed(range(3)):
            sent = sent_to(self.command, Port.COLOUR)
            weights.insert(0, register(m, weights[0], f"weight{number}", _WEIGHT, when=sent))

        step = Signal(range(self.CYCLES))
        place = step[:2]
        chosen = Cat(weights[:3]).word_select(place, _WEIGHT.width)
        weight = register(m, chosen, "weight", _WEIGHT)
        byte = register(m, beat.data.word_select(place, 8), "byte")
        product = register(m, weight * byte, "product")
        total = Signal(_TOTAL, reset_less=True)
        with m.If(step < MixerStep.CLAMP):
            m.d.sync += total.eq(Mux(step < MixerStep.FIRST_SUM, offset, total + product))
        with m.If(self.i.valid & ~self.o.valid):
            m.d.sync += [step.eq(step + 1), self.o.valid.eq(step == MixerStep.CLAMP)]
        with m.If(self.o.valid & self.o.ready):
            m.d.sync += [step.eq(0), self.o.valid.eq(0)]
        m.d.comb += [
            self.i.ready.eq(self.o.valid & self.o.ready),
            self.o.payload.data.eq(
                register(m, saturated(total >> GREY_SHIFT, unsigned(8)), "mixed")
            ),
            *(self.o.payload[flag].eq(beat[flag]) for flag in ("user", "last", "lost")),
        ]
        return m
