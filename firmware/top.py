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
    Value,
)
from amaranth.lib import cdc, data, stream, wiring
from amaranth.lib.wiring import In, Out

from haarware.firmware.link.feeder import Feeder
from haarware.firmware.link.identity import IDENTITY, BoardIdentity
from haarware.firmware.link.inbox import Inbox
from haarware.firmware.link.outbox import Outbox
from haarware.firmware.link.uart import UartReceiver, UartTransmitter
from haarware.hdl.detector.compact.ports import LOADED
from haarware.hdl.lib.pipeline import bits_for
from haarware.hdl.system.plan import Plan
from haarware.hdl.system.top import HITS, LOAD, OVERLAY, VIDEO, detector_instance


class BoardTop(wiring.Component):
    """`reset` may be a button: it is synchronised here, and power-up needs none.

    The LED flashes briefly when idle, is lit during a frame, and flickers after a damaged packet.
    """

    def __init__(self, plan: Plan, identity: BoardIdentity, clock_hz: float, baud: int) -> None:
        self.plan, self.identity = plan, identity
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
        identity: Value = _constant(IDENTITY.pack(*self.identity))
        if self.plan.slot:
            loaded = Signal(LOADED)
            held = Cat(loaded.whole, Const(0, 7), loaded.checksum, loaded.frame)
            identity = Cat(identity, _constant(self.plan.slot.pack()), held)
        inbox, feeder, outbox = Inbox(), Feeder(self.plan.options), Outbox(len(identity) // 8)
        m.submodules.receiver = receiver = UartReceiver(self.cycles_per_bit)
        m.submodules.inbox = inbox
        m.submodules.feeder = ResetInserter(inbox.start)(feeder)
        m.submodules.outbox = ResetInserter(inbox.start)(outbox)
        m.submodules.transmitter = transmitter = UartTransmitter(self.cycles_per_bit)

        m.d.comb += [receiver.rx.eq(self.rx), self.tx.eq(transmitter.tx)]
        m.d.comb += [inbox.byte.eq(receiver.byte), inbox.valid.eq(receiver.valid)]
        m.d.comb += outbox.identity.eq(identity)
        for name in ("news", "tag", "received", "used"):
            m.d.comb += getattr(outbox, name).eq(getattr(inbox, name))
        wiring.connect(m, outbox.o, transmitter.i)

        words, running = outbox.words, Signal()
        m.d.sync += running.eq(~inbox.start)
        video = ("data", "user", "last", "valid", "ready")
        joined = {
            "aclk": ClockSignal(),
            "aresetn": running,
            **{f"{VIDEO}_t{name}": getattr(feeder, name) for name in video},
            **result_ports(words),
            f"{OVERLAY}_tready": Const(1),
        }
        if self.plan.slot:
            joined |= self._share_bytes(m, inbox, feeder, loaded)
        else:
            wiring.connect(m, inbox.o, feeder.i)
        m.submodules.detector = detector_instance(self.plan.options, joined)
        self._light(m, inbox, begun=feeder.valid, ended=words.ready & words.payload.last)
        return m

    def _share_bytes(
        self, m: Module, inbox: Inbox, feeder: Feeder, loaded: data.View
    ) -> dict[str, Value]:
        """Bytes go to the feeder, or after a load packet to the core, whose ports are returned."""
        first, valid, ready = Signal(), Signal(), Signal(name="load_ready")
        m.d.comb += [
            feeder.width.eq(loaded.frame.width),
            feeder.height.eq(loaded.frame.height),
            feeder.i.payload.eq(inbox.o.payload),
            feeder.i.valid.eq(inbox.o.valid & ~inbox.loading),
            valid.eq(inbox.o.valid & inbox.loading),
            inbox.o.ready.eq(Mux(inbox.loading, ready, feeder.i.ready)),
        ]
        m.d.sync += first.eq(inbox.start | first & ~(valid & ready))
        return {
            f"{LOAD}_tdata": inbox.o.payload,
            f"{LOAD}_tfirst": first,
            f"{LOAD}_tvalid": valid,
            f"{LOAD}_tready": ready,
            "loaded": loaded.as_value(),
        }

    def _light(self, m: Module, inbox: Inbox, *, begun: Value, ended: Value) -> None:
        busy, damaged, ticks = Signal(), Signal(), Signal(bits_for(round(self.clock_hz)))
        m.d.sync += ticks.eq(ticks + 1)
        with m.If(begun):
            m.d.sync += busy.eq(1)
        with m.If(inbox.start | ended):
            m.d.sync += busy.eq(0)
        with m.If(inbox.damaged | inbox.start):
            m.d.sync += damaged.eq(inbox.damaged)
        m.d.sync += self.led.eq(Mux(damaged, ticks[-4], busy | ticks[-3:].all()))

    def _clock_and_reset(self, m: Module) -> None:
        m.domains.power = ClockDomain(reset_less=True)
        m.domains.sync = ClockDomain()
        # The reset lasts until the top bit of `age` is set: 16 cycles.
        pressed, age = Signal(), Signal(5)
        m.submodules.button = cdc.FFSynchronizer(self.reset, pressed, o_domain="power")
        m.d.power += age.eq(Mux(pressed, 0, age + ~age[-1]))
        m.d.comb += [
            ClockSignal("power").eq(self.clock),
            ClockSignal().eq(self.clock),
            ResetSignal().eq(~age[-1]),
        ]


def result_ports(words: stream.Interface) -> dict[str, Value]:
    """What to join to a detector's instance, so that its results leave as these words."""
    return {
        f"{HITS}_tdata": words.payload.data,
        f"{HITS}_tlast": words.payload.last,
        f"{HITS}_tvalid": words.valid,
        f"{HITS}_tready": words.ready,
    }


def _constant(content: bytes) -> Const:
    return Const(int.from_bytes(content, "little"), 8 * len(content))
