"""The top level of a live design: all but the pads. docs/live.md has its diagram."""

from amaranth import (
    Cat,
    ClockDomain,
    ClockSignal,
    DomainRenamer,
    Module,
    ResetInserter,
    Signal,
    Value,
)
from amaranth.hdl import Fragment
from amaranth.lib import cdc, wiring
from amaranth.lib.wiring import In, Out

from haarware.firmware.live.plan import LivePlan
from haarware.firmware.live.reporter import BoxReporter
from haarware.firmware.top import result_ports
from haarware.hdl.live.boxes import BoxPlacer
from haarware.hdl.live.capture import ParallelCapture
from haarware.hdl.live.display import Compositor
from haarware.hdl.live.gate import FrameGate
from haarware.hdl.live.pixels import unpack_rgb565, unpack_yuyv
from haarware.hdl.live.scaler import Scaler
from haarware.hdl.live.sensors.sensor import PICTURE
from haarware.hdl.live.setup import SensorSetup
from haarware.hdl.live.timing import PIXEL_MHZ
from haarware.hdl.live.tmds import LANES, DviEncoder
from haarware.hdl.system.top import PIXEL_CLOCK, VIDEO, detector_instance
from haarware.model.file import model_hash

FROM_SENSOR = {"pclk": In(1), "vsync": In(1), "href": In(1), "data": In(8)}
TO_SENSOR = {"xclk": Out(1), "scl": Out(1), "resetb": Out(1), "pwdn": Out(1)}
LEDS = "locked", "answers", "frames", "boxes", "short"
# The LED for frames changes after so many.
BLINK_FRAMES = 8

_on_pixel_clock = DomainRenamer("pixel")


class LiveTop(wiring.Component):
    """`reset` may be a button, and only sets the sensor up again. Power-up needs none.

    The detector's clock is the domain "sync". The sensor's set-up shares the screen's, "pixel".
    """

    def __init__(self, plan: LivePlan, baud: int) -> None:
        self.plan, self.baud = plan, baud
        super().__init__(
            {
                "clock": In(1),
                "reset": In(1),
                **FROM_SENSOR,
                **TO_SENSOR,
                "sda": In(1),
                "sda_low": Out(1),
                "tmds": Out(LANES),
                "tx": Out(1),
                "leds": Out(len(LEDS)),
            }
        )

    def elaborate(self, platform: object) -> Fragment:
        m, plan = Module(), self.plan
        display = Compositor(plan.display, "core")
        m.submodules.display = DomainRenamer({"sync": "pixel", "core": "sync"})(display)
        self._clocks_and_screen(m, display)
        setup = self._setup(m)

        # Until the sensor is set up, its video is ignored and the detector is held in reset.
        running = _synchronised(m, setup.ready, "sync", "running")
        capture = ParallelCapture(PICTURE)
        m.submodules.capture = ResetInserter(~running)(capture)
        m.d.comb += [getattr(capture, name).eq(getattr(self, name)) for name in FROM_SENSOR]
        pixel = (unpack_rgb565 if plan.colour else unpack_yuyv)(capture.pair)
        scalers = {reduction: Scaler(reduction) for reduction in plan.reductions}
        for reduction, scaler in scalers.items():
            m.submodules[f"scaler_{reduction.frame}"] = scaler
            m.d.comb += [scaler.valid.eq(capture.valid), scaler.pixel.eq(pixel)]
            m.d.comb += [scaler.x.eq(capture.x), scaler.y.eq(capture.y)]
        preview = scalers[plan.to_preview]
        m.d.comb += [display.has_beat.eq(preview.gives), display.beat.eq(preview.beat)]

        placer = self._detect(m, scalers[plan.to_frame], running, setup)
        m.d.comb += [display.has_box.eq(placer.gives), display.box.eq(placer.box)]
        self._watch(m, capture, placer, running, setup, display)
        return Fragment.get(m, plan.detector.fabric)

    def _led(self, name: str) -> Value:
        return self.leds[LEDS.index(name)]

    def _clocks_and_screen(self, m: Module, display: Compositor) -> None:
        m.submodules.clocking = clocking = self.plan.rig.clocking()
        m.domains.serial = serial = ClockDomain(reset_less=True)
        m.d.comb += [
            clocking.oscillator.eq(self.clock),
            serial.clk.eq(clocking.serial),
            self.xclk.eq(clocking.xclk),
            self._led("locked").eq(clocking.locked),
        ]
        for name, clock in (("sync", clocking.core), ("pixel", clocking.pixel)):
            m.domains += (domain := ClockDomain(name))
            locked = _synchronised(m, clocking.locked, name, f"{name}_locked")
            m.d.comb += [domain.clk.eq(clock), domain.rst.eq(~locked)]

        encoder = DviEncoder()
        m.submodules.encoder = _on_pixel_clock(encoder)
        m.d.comb += [
            encoder.pixel.eq(display.pixel),
            encoder.syncs.eq(display.syncs),
            clocking.symbols.eq(encoder.symbols),
            self.tmds.eq(clocking.tmds),
        ]

    def _setup(self, m: Module) -> SensorSetup:
        setup = SensorSetup(self.plan.sensor, PIXEL_MHZ * 1e6, colour=self.plan.colour)
        m.submodules.setup = _on_pixel_clock(setup)
        for name in ("scl", "sda_low", "resetb", "pwdn"):
            m.d.comb += getattr(self, name).eq(getattr(setup, name))
        m.d.comb += [
            setup.sda.eq(self.sda),
            setup.restart.eq(_synchronised(m, self.reset, "pixel", "pressed")),
            self._led("answers").eq(setup.answers),
        ]
        return setup

    def _detect(self, m: Module, video: Scaler, running: Value, setup: SensorSetup) -> BoxPlacer:
        """The detector, whose boxes go to the serial port and to the placer."""
        plan = self.plan
        cycles_per_bit = plan.rig.clocking.CORE_MHZ * 1e6 / self.baud
        reporter = BoxReporter(model_hash(plan.detector.cascade), cycles_per_bit)
        placer = BoxPlacer(plan.to_frame, plan.display.overlay.grouping.edges)
        m.submodules.reporter, m.submodules.placer = reporter, ResetInserter(~running)(placer)
        words, awake = reporter.words, Signal()
        m.d.sync += awake.eq(running)
        valid, beat, ready = video.gives, video.beat, Signal()
        if plan.detector.compact:
            gate = FrameGate(plan.to_frame.channels, plan.detector.frame.height)
            m.submodules.gate = ResetInserter(~running)(gate)
            m.d.comb += [gate.has_beat.eq(valid), gate.beat.eq(beat), reporter.step.eq(gate.step)]
            m.d.comb += gate.ended.eq(words.valid & words.ready & words.payload.last)
            valid, beat, ready = gate.o.valid, gate.o.payload, gate.o.ready
        joined = {
            "aclk": ClockSignal(),
            "aresetn": awake,
            PIXEL_CLOCK: ClockSignal(),
            f"{VIDEO}_tvalid": valid,
            **{f"{VIDEO}_t{name}": beat[name] for name in ("data", "user", "last")},
            f"{VIDEO}_tready": ready,
            **result_ports(words),
        }
        m.submodules.detector = detector_instance(plan.detector.options, joined)
        m.d.comb += [
            reporter.restart.eq(_synchronised(m, setup.pwdn, "sync", "powered_down")),
            reporter.answers.eq(_synchronised(m, setup.answers, "sync", "answered")),
            self.tx.eq(reporter.tx),
            placer.taken.eq(words.valid & words.ready),
            placer.word.eq(words.payload),
        ]
        return placer

    def _watch(
        self,
        m: Module,
        capture: ParallelCapture,
        placer: BoxPlacer,
        running: Value,
        setup: SensorSetup,
        display: Compositor,
    ) -> None:
        """Whole frames keep the set-up content, put the picture on the screen, and blink an LED."""
        m.submodules.frame = frame = cdc.PulseSynchronizer("sync", "pixel")
        m.d.comb += [frame.i.eq(capture.whole), setup.frame.eq(frame.o)]
        frames = Signal(range(2 * BLINK_FRAMES), init=2 * BLINK_FRAMES - 1)
        with m.If(~setup.ready):
            m.d.pixel += [display.live.eq(0), frames.eq(frames.init)]
        with m.Elif(frame.o):
            m.d.pixel += [display.live.eq(1), frames.eq(frames + 1)]
        m.d.comb += [display.forget.eq(~setup.ready), self._led("frames").eq(~frames[-1])]

        boxed, found, short = Signal(), Signal(), Signal()
        with m.If(placer.gives | ~running):
            m.d.sync += boxed.eq(running & ~placer.box.end)
        with m.If(placer.gives & placer.box.end | ~running):
            m.d.sync += found.eq(running & boxed)
        m.d.sync += short.eq(capture.short | short & ~capture.whole)
        m.d.comb += Cat(self._led("boxes"), self._led("short")).eq(Cat(found, short))


def _synchronised(m: Module, level: Value, domain: str, name: str) -> Signal:
    result = Signal(name=name)
    m.submodules[f"{name}_cdc"] = cdc.FFSynchronizer(level, result, o_domain=domain)
    return result
