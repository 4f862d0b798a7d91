"""What the registers mean: the enable, the threshold, counters, faults and the interrupt."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.lib.cost import Cost
from haarware.hdl.lib.pipeline import register
from haarware.hdl.lib.words import END_WORD
from haarware.hdl.video.registers import RegisterFile


class Control(wiring.Component):
    """`registers` has the bus. `threshold` follows its register only while `hold` is low."""

    COST = Cost(luts=210, adder_bits=96, chains=3, flip_flops=360)

    def __init__(self, initial: dict[str, int]) -> None:
        self.registers = RegisterFile(initial)
        super().__init__(
            {
                "enable": Out(1),
                "threshold": Out(32),
                "hold": In(1),
                "irq": Out(1),
                # Strobes: a frame was skipped; `end_word` was sent.
                "skipped": In(1),
                "ended": In(1),
                "end_word": In(END_WORD),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, values, events = Module(), self.registers.values, self.registers.events
        m.submodules.registers = self.registers
        m.d.comb += self.enable.eq(values["control"].enable)
        with m.If(~self.hold):
            m.d.sync += self.threshold.eq(values["threshold"].value)

        ended, skipped, elapsed = Signal(), Signal(), Signal(32, init=1)
        m.d.sync += [ended.eq(self.ended), skipped.eq(self.skipped)]
        end = END_WORD(register(m, self.end_word.as_value(), "end_word"))
        m.d.sync += elapsed.eq(Mux(ended, 1, elapsed + 1))
        with m.If(skipped):
            m.d.sync += values["skipped"].eq(values["skipped"].value + 1)
        with m.If(ended):
            m.d.sync += [
                values["frames"].eq(values["frames"].value + 1),
                values["results"].eq(end.count),
                values["cycles"].eq(elapsed),
            ]
            m.d.comb += events["faults"].eq(end.faults)
            m.d.comb += events["irq_status"].eq(Cat(1, end.faults.any()))
        pending = values["irq_status"].as_value() & values["irq_enable"].as_value()
        m.d.sync += self.irq.eq(pending.any())
        return m
