"""A tail engine: runs the remaining stumps on one survivor at a time.

It speculates: operations are issued without waiting for verdicts, and a rejection discards those
in flight. A stump's stages, in cycles after its last operation's address, for a typical model:

    0 ............ weigher ............ 15         16         17         18
                                        feature -+-> below -> gain -> slack: tallied
           constants -> times contrast ----------+                    rejected if negative
           fetched
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from amaranth import Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.detector.network.ports import pixel_beat
from haarware.hdl.detector.steps import Judging, StumpStep
from haarware.hdl.detector.tail.program import PORTS
from haarware.hdl.detector.tail.weigher import Weigher, WeigherSpec
from haarware.hdl.lib.cost import Cost, adders
from haarware.hdl.lib.delays import DelayLines, delay_cost
from haarware.hdl.lib.fabric import Fabric
from haarware.hdl.lib.pipeline import bits_for, delay, register, signed_shape
from haarware.hdl.lib.products import product, product_cost, product_latency
from haarware.hdl.lib.roms import ROM_LATENCY, TightRom


def result_layout(survivor: data.StructLayout, steps: Sequence[StumpStep]) -> data.StructLayout:
    """A window that has passed the last of `steps`."""
    return data.StructLayout({"place": survivor["place"].shape, **steps[-1].totals})


class EngineStages(NamedTuple):
    """The times of the diagram above."""

    fetched: int
    feature: int
    below: int
    gain: int
    tallied: int


@dataclass(frozen=True)
class EngineSpec:
    """`survivor` is the layout of what the queue gives out."""

    weigher: WeigherSpec
    judging: Judging
    survivor: data.StructLayout

    @property
    def steps(self) -> tuple[StumpStep, ...]:
        return self.weigher.program.steps

    @property
    def reads_out(self) -> bool:
        return bool(self.weigher.program.read_out)

    @property
    def result(self) -> data.StructLayout:
        """A window that is read out takes its contrast along."""
        contrast = {"contrast": self.judging.contrast_bits} if self.reads_out else {}
        return data.StructLayout({**result_layout(self.survivor, self.steps).members, **contrast})

    @property
    def banks(self) -> bool:
        return any(step.banks for step in self.steps)

    @property
    def stages(self) -> EngineStages:
        feature = self.weigher.latency
        fetched = feature - product_latency(self.judging.max_contrast)
        return EngineStages(fetched, *range(feature, feature + 4))

    def cycles_by_stumps(self) -> list[int]:
        """From one survivor to the next, if the first needs 1, 2, ... of these stumps."""
        # One cycle to take the window, and one to be idle again.
        overhead = self.stages.tallied + 2
        return [count + overhead for count in self.weigher.program.operations_by_stumps]

    @cached_property
    def stump(self) -> data.StructLayout:
        """A word of the ROM: minus the threshold, then the step's own fields."""
        factors = [-step.threshold for step in self.steps]
        gains = [gain for step in self.steps for gain in step.gains]
        return data.StructLayout(
            {
                "factor": signed_shape(min(factors), max(factors)),
                "gains": data.ArrayLayout(signed_shape(min(gains), max(gains)), 2),
                "restart": 1,
                "final": 1,
                **({"banks": 1} if self.banks else {}),
            }
        )

    def cost(self, fabric: Fabric) -> Cost:
        at, factor, gains = self.stages, self.stump["factor"].width, self.stump["gains"].width
        return (
            self.weigher.cost(fabric)
            + TightRom.cost(fabric, self.stump.size, len(self.steps))
            + product_cost(factor, self.judging.max_contrast)
            + delay_cost(fabric, gains + 2, at.below - at.fetched)
            + adders(3, self.weigher.bits - 3)
            + adders(self.banks, bits_for(self.steps[-1].max_banked))
            + Cost(luts=60 + gains, flip_flops=self.survivor.size + gains)
        )


class Engine(wiring.Component):
    """The caller must not overwrite the window that starts in `page` while the engine is `busy`.

    One that reads windows out waits, once its result is taken, for `send`, and then gives `pixels`.
    `drop` frees it without them.
    """

    def __init__(self, spec: EngineSpec) -> None:
        self.spec = spec
        super().__init__(
            {
                "write": In(spec.weigher.ring.write),
                "survivor": In(stream.Signature(spec.survivor)),
                "result": Out(stream.Signature(spec.result)),
                "send": In(1),
                "drop": In(1),
                "pixels": Out(pixel_beat(PORTS)),
                "busy": Out(1),
                "page": Out(spec.weigher.pages.location["page"].shape),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, spec, at = Module(), self.spec, self.spec.stages
        idle = Signal(init=1)
        window = spec.survivor(register(m, self.survivor.payload.as_value(), "window", when=idle))
        m.submodules.weigher = weigher = Weigher(spec.weigher, at.tallied - at.feature)
        completing = weigher.completing

        stump = self._fetch(m, idle, completing[at.fetched - ROM_LATENCY])
        below = self._compare(m, weigher.feature, stump.factor, window.verdict.contrast)
        slack, final = self._vote(m, idle, stump, below, completing[at.gain])

        if spec.steps[-1].max_banked:
            self._bank(m, idle, stump, slack, completing[at.gain])

        rejected = completing[at.tallied] & slack[-1]
        with m.If(idle & self.survivor.valid):
            m.d.sync += idle.eq(0)
        with m.If(rejected):
            m.d.sync += idle.eq(1)
        with m.Elif(completing[at.tallied] & final):
            m.d.sync += self.result.valid.eq(1)
        with m.If(self.result.valid & self.result.ready):
            m.d.sync += [self.result.valid.eq(0), idle.eq(not spec.reads_out)]
        if spec.reads_out:
            self._send(m, weigher, idle)
            m.d.comb += self.result.payload.contrast.eq(window.verdict.contrast)

        m.d.comb += [
            weigher.write.eq(self.write),
            weigher.start.eq(idle & self.survivor.valid),
            weigher.cancel.eq(rejected),
            weigher.location.eq(window.location),
            weigher.lane.eq(window.lane),
            self.survivor.ready.eq(idle),
            self.busy.eq(~idle),
            self.page.eq(window.location.page),
            self.result.payload.place.eq(window.place),
            self.result.payload.slack.eq(slack),
        ]
        return m

    def _send(self, m: Module, weigher: Weigher, idle: Signal) -> None:
        waiting, answered = Signal(), self.send | self.drop
        m.d.sync += waiting.eq((self.result.valid & self.result.ready) | (waiting & ~answered))
        m.d.comb += [weigher.read.eq(waiting & self.send), self.pixels.eq(weigher.pixels)]
        with m.If(weigher.was_read | waiting & self.drop):
            m.d.sync += idle.eq(1)

    def _fetch(self, m: Module, idle: Value, advance: Value) -> data.View:
        """Each stump's constants, at stage `fetched`."""
        constants = [
            {"factor": -step.threshold, "gains": step.gains, "restart": step.restart, "final": 0}
            | ({"banks": step.banks} if self.spec.banks else {})
            for step in self.spec.steps
        ]
        constants[-1]["final"] = 1
        m.submodules.constants = rom = TightRom("stumps", self.spec.stump, constants)
        number = Signal.like(rom.address, name="stump_number", reset_less=True)
        m.d.sync += number.eq(Mux(idle, 0, number + advance))
        m.d.comb += rom.address.eq(number)
        return rom.word

    def _compare(self, m: Module, feature: Value, factor: Value, contrast: Value) -> Value:
        """f * 2^s < t * c exactly when f + floor(-t * c / 2^s) is negative."""
        judging, bits = self.spec.judging, len(factor) + len(contrast)
        offset = product(m, factor, contrast, judging.max_contrast, bits, "offset")
        return register(m, (feature + offset.shift_right(judging.threshold_shift))[-1], "below")

    def _bank(self, m: Module, idle: Value, stump: data.View, slack: Value, counts: Value) -> None:
        """Keep a ranked stage's last slack, as the next stage's first vote replaces it."""
        at, verdict = self.spec.stages, self.survivor.payload.verdict
        banked = Signal.like(self.result.payload.banked, name="banked", reset_less=True)
        banks = delay(m, stump.banks, at.gain - at.fetched, "banks") if self.spec.banks else 0
        with m.If(idle):
            m.d.sync += banked.eq(verdict.banked if "banked" in verdict.shape().members else 0)
        with m.Elif(counts & banks):
            m.d.sync += banked.eq(banked + slack)
        m.d.comb += self.result.payload.banked.eq(banked)

    def _vote(
        self, m: Module, idle: Value, stump: data.View, below: Value, counts: Value
    ) -> tuple[Value, Value]:
        """The slack at stage `tallied`, and whether that stump is the last."""
        at, steps = self.spec.stages, self.spec.steps
        m.submodules.lines = lines = DelayLines()
        gains = lines.delay(stump.gains.as_value(), at.below - at.fetched, "gains")
        gain = register(m, Mux(below, *stump.gains.shape()(gains)), "gain")

        arriving = self.survivor.payload.verdict.slack
        bits = max(len(arriving), bits_for(max(step.max_slack for step in steps))) + 1
        slack = kept = Signal(signed(max(bits, len(gain))), name="slack", reset_less=True)
        if any(step.restart for step in steps):
            kept = Mux(delay(m, stump.restart, at.gain - at.fetched, "restarts"), 0, slack)
        with m.If(idle):
            m.d.sync += slack.eq(arriving)
        with m.Elif(counts):
            m.d.sync += slack.eq(kept + gain)
        return slack, delay(m, stump.final, at.tallied - at.fetched, "final")
