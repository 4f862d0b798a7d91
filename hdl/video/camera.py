"""The input buffer for a camera, which has its own clock and cannot wait."""

from dataclasses import dataclass

from amaranth import ClockDomain, DomainRenamer, Module, ResetSignal, Signal
from amaranth.lib import cdc, data, fifo, stream, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.lib.cost import Cost
from haarware.hdl.lib.fabric import Fabric
from haarware.hdl.lib.raster import video_beat
from haarware.hdl.lib.streams import StreamRegister
from haarware.hdl.video.colour import ChannelMixer
from haarware.hdl.video.pairing import Pairer, Unpairer, pair_layout

# End words are owed for up to this many frames that start while the buffer is full.
MAX_OWED_FRAMES = 2**16 - 1


@dataclass(frozen=True)
class CameraSpec:
    """`depth` is in beats. If they are `paired` they take less RAM, but their delay varies."""

    beat_bytes: int
    depth: int
    paired: bool

    @property
    def word(self) -> data.StructLayout:
        return (pair_layout if self.paired else video_beat)(self.beat_bytes)

    @property
    def words(self) -> int:
        return self.depth >> self.paired

    def cost(self, fabric: Fabric) -> Cost:
        rams = fabric.block_count(self.word.size, self.words)
        pairing = self.paired * Cost(luts=self.word.size + 10, flip_flops=self.word.size)
        return Cost(luts=180, adder_bits=110, chains=8, flip_flops=190, rams=rams) + pairing


class CameraBuffer(wiring.Component):
    """`i` runs on `clock` and is always ready.

    In place of beats that do not fit go markers: one that ends the frame in progress with a
    fault, and one for each frame whose start was dropped. A `mixer` works on `clock` too, so that
    the buffer need not hold RGB. `level` is how much of the depth is taken, a few cycles late.
    """

    def __init__(self, spec: CameraSpec, mixer: ChannelMixer | None = None) -> None:
        self.spec, self.mixer = spec, mixer
        beats = stream.Signature(video_beat(spec.beat_bytes))
        super().__init__(
            {
                "clock": In(1),
                "i": In(mixer.i.signature.flip() if mixer else beats),
                "o": Out(beats),
                "level": Out(range(2 * spec.depth)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, spec = Module(), self.spec
        m.domains.pixel = pixel = ClockDomain()
        m.d.comb += [pixel.clk.eq(self.clock), self.i.ready.eq(1)]
        # A registered reset cannot glitch, which matters where it is asynchronous.
        resetting = Signal(reset_less=True)
        m.d.sync += resetting.eq(ResetSignal())
        m.submodules.reset_cdc = cdc.ResetSynchronizer(resetting, domain="pixel")
        m.submodules.queue = queue = fifo.AsyncFIFO(
            width=spec.word.size, depth=spec.words, w_domain="pixel", r_domain="sync"
        )
        m.submodules.head = head = StreamRegister(spec.word)
        m.d.sync += self.level.eq(queue.r_level << spec.paired)
        m.d.comb += [
            head.i.valid.eq(queue.r_rdy & ~resetting),
            head.i.payload.eq(queue.r_data),
            queue.r_en.eq(head.i.ready),
        ]

        source, written, read = self.i, queue.w_stream, head.o
        if self.mixer:
            m.submodules.mixer = DomainRenamer("pixel")(self.mixer)
            given, source = self.mixer.i, self.mixer.o
            m.d.comb += [given.payload.eq(self.i.payload), given.valid.eq(self.i.valid)]
            m.d.comb += source.ready.eq(1)
        if spec.paired:
            pairer = Pairer(spec.beat_bytes)
            m.submodules.pairer = DomainRenamer("pixel")(pairer)
            m.submodules.unpairer = unpairer = Unpairer(spec.beat_bytes)
            wiring.connect(m, pairer.o, written)
            wiring.connect(m, read, unpairer.i)
            written, read = pairer.i, unpairer.o
        self._write(m, source, written)
        wiring.connect(m, read, wiring.flipped(self.o))
        return m

    def _write(self, m: Module, source: stream.Interface, queue: stream.Interface) -> None:
        """Pass the beats on, or the markers that are owed for those that did not fit."""
        layout = self.o.payload.shape()
        beat = Signal(layout, reset_less=True)
        arrived = Signal()
        m.d.pixel += [beat.eq(source.payload), arrived.eq(source.valid)]
        owes_end = Signal()
        owed_frames = Signal(range(MAX_OWED_FRAMES + 1))
        owes = owes_end | owed_frames.any()
        written = Signal(layout)
        m.d.comb += [
            queue.valid.eq(arrived | owes),
            queue.payload.eq(written),
            written.eq(beat),
            written.lost.eq(owes),
            written.user.eq(~owes_end & (owes | beat.user)),
        ]
        dropped = arrived & (owes | ~queue.ready)
        repaid = queue.ready & owes & ~owes_end
        missed = dropped & beat.user & (owed_frames != MAX_OWED_FRAMES)
        m.d.pixel += [
            owes_end.eq(~queue.ready & (owes_end | (arrived & ~owes))),
            owed_frames.eq(owed_frames + missed - repaid),
        ]
