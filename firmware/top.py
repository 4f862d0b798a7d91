"""The top level of every board: a generated detector behind the serial link."""

from amaranth import (
    Cat,
    ClockDomain,
    ClockSignal,
    Const,
    Module,
    Mux,
    ResetInserter,
    ResetSignal,
    Signal,
)
from amaranth.lib import cdc, stream, wiring
from amaranth.lib.wiring import In, Out

from haarware.firmware.link.inbox import Inbox
from haarware.firmware.link.outbox import Outbox
from haarware.firmware.link.packets import BoardIdentity
from haarware.firmware.link.uart import UartReceiver, UartTransmitter
from haarware.hdl.lib.pipeline import bits_for
from haarware.hdl.system.options import Options
from haarware.hdl.system.top import HITS, OVERLAY, VIDEO, detector_instance


class Feeder(wiring.Component):
    """Makes one frame of video from grey bytes, and then takes no more until it is reset."""

    def __init__(self, options: Options) -> None:
        self.options = options
        super().__init__(
            {
                "i": In(stream.Signature(8)),
                "data": Out(8 * options.beat_bytes),
                "user": Out(1, init=1),
                "last": Out(1),
                "valid": Out(1),
                "ready": In(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, (width, height) = Module(), self.options.frame
        per_beat = self.options.pixels_per_clock
        pixel = self.i.payload.replicate(len(self.data) // per_beat // 8)
        filled, x, y = (Signal(bits_for(most)) for most in (per_beat, width, height))
        m.d.comb += [
            self.valid.eq(filled == per_beat),
            self.last.eq(x == width),
            self.i.ready.eq(~self.valid & (y != height)),
        ]
        with m.If(self.i.valid & self.i.ready):
            m.d.sync += self.data.eq(Cat(self.data, pixel)[len(pixel) :])
            m.d.sync += [filled.eq(filled + 1), x.eq(x + 1)]
        with m.If(self.valid & self.ready):
            m.d.sync += [filled.eq(0), self.user.eq(0)]
            with m.If(self.last):
                m.d.sync += [x.eq(0), y.eq(y + 1)]
        return m


class BoardTop(wiring.Component):
    """`reset` may be a button: it is synchronised here, and power-up needs none.

    The LED flashes briefly when idle, is lit during a frame, and flickers after a damaged packet.
    """

    def __init__(
        self, options: Options, identity: BoardIdentity, clock_hz: float, baud: int
    ) -> None:
        self.options, self.identity = options, identity
        self.clock_hz, self.cycles_per_bit = clock_hz, clock_hz / baud
        super().__init__(
            {
                "clock": In(1),
                "reset": In(1),
                "rx": In(1),
                "tx": Out(1),
                "led": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        self._clock_and_reset(m)
        m.submodules.receiver = receiver = UartReceiver(self.cycles_per_bit)
        m.submodules.inbox = inbox = Inbox()
        feeder = Feeder(self.options)
        m.submodules.feeder = ResetInserter(inbox.start)(feeder)
        m.submodules.outbox = outbox = Outbox(self.identity)
        m.submodules.transmitter = transmitter = UartTransmitter(self.cycles_per_bit)

        m.d.comb += [receiver.rx.eq(self.rx), self.tx.eq(transmitter.tx)]
        m.d.comb += [inbox.byte.eq(receiver.byte), inbox.valid.eq(receiver.valid)]
        for name in ("start", "news", "tag", "received", "used"):
            m.d.comb += getattr(outbox, name).eq(getattr(inbox, name))
        wiring.connect(m, inbox.pixels, feeder.i)
        wiring.connect(m, outbox.o, transmitter.i)

        words, running = outbox.words, Signal()
        m.d.sync += running.eq(~inbox.start)
        joined = {
            "aclk": ClockSignal(),
            "aresetn": running,
            **{f"{VIDEO}_t{n}": getattr(feeder, n) for n in feeder.signature.members if n != "i"},
            f"{HITS}_tdata": words.payload.data,
            f"{HITS}_tlast": words.payload.last,
            f"{HITS}_tvalid": words.valid,
            f"{HITS}_tready": words.ready,
            f"{OVERLAY}_tready": Const(1),
        }
        m.submodules.detector = detector_instance(self.options, joined)

        busy, damaged, ticks = Signal(), Signal(), Signal(bits_for(round(self.clock_hz)))
        m.d.sync += ticks.eq(ticks + 1)
        with m.If(inbox.pixels.valid & inbox.pixels.ready):
            m.d.sync += busy.eq(1)
        with m.If(inbox.start | (words.valid & words.ready & words.payload.last)):
            m.d.sync += busy.eq(0)
        with m.If(inbox.damaged | inbox.start):
            m.d.sync += damaged.eq(inbox.damaged)
        m.d.sync += self.led.eq(Mux(damaged, ticks[-4], busy | ticks[-3:].all()))
        return m

    def _clock_and_reset(self, m: Module) -> None:
        m.domains.power = ClockDomain(reset_less=True)
        m.domains.sync = ClockDomain()
        pressed, age = Signal(), Signal(5)
        m.submodules.button = cdc.FFSynchronizer(self.reset, pressed, o_domain="power")
        m.d.power += age.eq(Mux(pressed, 0, age + ~age[-1]))
        m.d.comb += [
            ClockSignal("power").eq(self.clock),
            ClockSignal().eq(self.clock),
            ResetSignal().eq(~age[-1]),
        ]
