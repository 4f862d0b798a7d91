"""The input buffer for a camera, which has its own clock and cannot wait."""

from dataclasses import dataclass

from amaranth import ClockDomain, DomainRenamer, Module, ResetSignal, Signal
from amaranth.lib import cdc, fifo, stream, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.lib.cost import Cost
from haarware.hdl.lib.fabric import Fabric
from haarware.hdl.lib.raster import video_beat
from haarware.hdl.lib.streams import StreamRegister
from haarware.hdl.video.colour import ChannelMixer

# End words are owed for up to this many frames that start while the buffer is full.
MAX_OWED_FRAMES = 2**16 - 1


@dataclass(frozen=True)
class CameraSpec:
    """`depth` is in beats."""

    beat_bytes: int
    depth: int

    def cost(self, fabric: Fabric) -> Cost:
        rams = fabric.block_count(video_beat(self.beat_bytes).size, self.depth)
        return Cost(luts=180, adder_bits=110, chains=8, flip_flops=190, rams=rams)


class CameraBuffer(wiring.Component):
    """`i` runs on `clock` and is always ready.

    In place of beats that do not fit go markers: one that ends the frame in progress with a
    fault, and one for each frame whose start was dropped. A `mixer` works on `clock` too, so that
    the buffer need not hold RGB. `level` is how many beats wait, a few cycles late.
    """

    def __init__(self, spec: CameraSpec, mixer: ChannelMixer | None = None) -> None:
        self.depth, beat = spec.depth, stream.Signature(video_beat(spec.beat_bytes))
        self.mixer, given = mixer, mixer.i.signature.flip() if mixer else beat
        super().__init__(
            {"clock": In(1), "i": In(given), "o": Out(beat), "level": Out(range(2 * spec.depth))}
        )

    def elaborate(self, platform: object) -> Module:
        m, layout = Module(), self.o.payload.shape()
        m.domains.pixel = pixel = ClockDomain()
        m.d.comb += [pixel.clk.eq(self.clock), self.i.ready.eq(1)]
        # A registered reset cannot glitch, which matters where it is asynchronous.
        resetting = Signal(reset_less=True)
        m.d.sync += resetting.eq(ResetSignal())
        m.submodules.reset_cdc = cdc.ResetSynchronizer(resetting, domain="pixel")
        m.submodules.queue = queue = fifo.AsyncFIFO(
            width=layout.size, depth=self.depth, w_domain="pixel", r_domain="sync"
        )

        source = self.i
        if self.mixer:
            m.submodules.mixer = DomainRenamer("pixel")(self.mixer)
            given, source = self.mixer.i, self.mixer.o
            m.d.comb += [given.payload.eq(self.i.payload), given.valid.eq(self.i.valid)]
            m.d.comb += source.ready.eq(1)
        beat = Signal(layout, reset_less=True)
        arrived = Signal()
        m.d.pixel += [beat.eq(source.payload), arrived.eq(source.valid)]
        owes_end = Signal()
        owed_frames = Signal(range(MAX_OWED_FRAMES + 1))
        owes = owes_end | owed_frames.any()
        written = layout(queue.w_data)
        m.d.comb += [
            queue.w_en.eq(arrived | owes),
            written.eq(beat),
            written.lost.eq(owes),
            written.user.eq(~owes_end & (owes | beat.user)),
        ]
        dropped = arrived & (owes | ~queue.w_rdy)
        repaid = queue.w_rdy & owes & ~owes_end
        missed = dropped & beat.user & (owed_frames != MAX_OWED_FRAMES)
        m.d.pixel += [
            owes_end.eq(~queue.w_rdy & (owes_end | (arrived & ~owes))),
            owed_frames.eq(owed_frames + missed - repaid),
        ]

        m.d.sync += self.level.eq(queue.r_level)
        m.submodules.head = head = StreamRegister(layout)
        wiring.connect(m, head.o, wiring.flipped(self.o))
        m.d.comb += [
            head.i.valid.eq(queue.r_rdy & ~resetting),
            head.i.payload.eq(queue.r_data),
            queue.r_en.eq(head.i.ready),
        ]
        return m
