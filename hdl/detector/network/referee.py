"""Takes a window through the stages, and keeps its score."""

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.detector.network.layers import STAGE_OUTPUT
from haarware.hdl.detector.network.ports import HitRange
from haarware.hdl.detector.network.program import NetworkProgram
from haarware.hdl.detector.network.rescaler import OUTPUT
from haarware.hdl.lib.cost import Cost, adders
from haarware.hdl.lib.pipeline import bits_for, history, lookup, register
from haarware.hdl.lib.saturation import saturated
from haarware.hdl.lib.serial import SerialProduct
from haarware.model.network import (
    BONUS_LEVELS,
    CARRY_SHIFT,
    CORRECTION_BITS,
    CORRECTIONS,
    MAX_NUDGE,
)

# A stage carries up to 1,023 256ths of the score.
CARRY_BITS = 10
LEVEL_BITS = bits_for(BONUS_LEVELS)
NUDGE = signed(4)


def verdict_layout(hits: HitRange, classes: int) -> data.StructLayout:
    """`excess` is the score less the last floor; `nudges` are dx, dy and dz in whole steps."""
    return data.StructLayout(
        {
            "header": hits.header,
            "excess": OUTPUT.width,
            "class_index": bits_for(classes - 1),
            "nudges": data.ArrayLayout(NUDGE, CORRECTIONS),
        }
    )


class Referee(wiring.Component):
    """Passes on the ends of frames, and the hits that every stage accepts.

    The header of a hit waits for its window to be `loaded`. `finished` is high for a cycle once the
    window is no longer wanted.

        waiting -> starting -> running -> adding -> clamping -> comparing -> deciding
                      ^--------------------- another stage ---------------------+
        waiting <- leaving <- reporting, unless it is rejected <----------------+
    """

    # From a stage's last output to the start of the next stage, or of the next window.
    TO_NEXT_STAGE = 5
    TO_NEXT_WINDOW = 7

    def __init__(self, program: NetworkProgram, hits: HitRange, classes: int) -> None:
        self.program, self.classes = program, classes
        super().__init__(
            {
                "i": In(stream.Signature(hits.header)),
                "loaded": In(1),
                "start": Out(1),
                "output": In(STAGE_OUTPUT),
                "finished": Out(1),
                "o": Out(stream.Signature(verdict_layout(hits, classes))),
            }
        )

    @staticmethod
    def cost() -> Cost:
        return SerialProduct.cost(16, CARRY_BITS) + adders(5, 17) + Cost(luts=90, flip_flops=50)

    def elaborate(self, platform: object) -> Module:
        m, stages, verdict = Module(), self.program.network.stages, self.o.payload
        stage, score = Signal(range(len(stages) + 1)), Signal(OUTPUT, reset_less=True)
        # It is done before the shortest of stages.
        m.submodules.carried = carried = SerialProduct(OUTPUT, CARRY_BITS)
        head_start = (carried.product >> CARRY_SHIFT) + self._bonus(m, stage)
        head_start = register(m, head_start, "head_start")
        total = register(m, head_start + self._best_class(m), "total")
        excess = register(m, score - lookup(stage, [own.floor for own in stages]), "excess")
        m.d.comb += [
            carried.start.eq(self.start),
            carried.value.eq(score),
            carried.factor.eq(lookup(stage, [own.carry for own in stages])),
            verdict.header.eq(self.i.payload),
            verdict.excess.eq(excess),
        ]
        if self.program.network.corrects:
            self._keep_nudges(m)

        m.d.sync += self.finished.eq(0)
        with m.FSM():
            with m.State("waiting"):
                m.d.sync += [score.eq(self.i.payload.score), stage.eq(0)]
                with m.If(self.i.valid & self.i.payload.end):
                    m.next = "reporting"
                with m.Elif(self.i.valid & self.loaded):
                    m.next = "starting"
            with m.State("starting"):
                m.d.comb += self.start.eq(1)
                m.next = "running"
            with m.State("running"):
                with m.If(self.output.last):
                    m.next = "adding"
            with m.State("adding"):
                m.next = "clamping"
            with m.State("clamping"):
                m.d.sync += score.eq(saturated(total, OUTPUT))
                m.next = "comparing"
            with m.State("comparing"):
                m.next = "deciding"
            with m.State("deciding"):
                rejected = excess[-1]
                with m.If(rejected | (stage == len(stages) - 1)):
                    m.d.sync += self.finished.eq(1)
                    with m.If(rejected):
                        m.next = "leaving"
                    with m.Else():
                        m.next = "reporting"
                with m.Else():
                    m.d.sync += stage.eq(stage + 1)
                    m.next = "starting"
            with m.State("reporting"):
                m.d.comb += self.o.valid.eq(1)
                with m.If(self.o.ready):
                    m.next = "leaving"
            with m.State("leaving"):
                m.d.comb += self.i.ready.eq(1)
                m.next = "waiting"
        return m

    def _bonus(self, m: Module, stage: Value) -> Value:
        level, stages = self.i.payload.level, self.program.network.stages
        counted = Mux(level < BONUS_LEVELS, level, BONUS_LEVELS)
        counted = register(m, counted, "bonus_levels", LEVEL_BITS)
        table = [own.level_bonus * n for own in stages for n in range(2**LEVEL_BITS)]
        return register(m, lookup(Cat(counted, stage), table), "bonus")

    def _best_class(self, m: Module) -> Value:
        """The stage's first largest class output, a cycle after its last output."""
        output, best = self.output, Signal(OUTPUT, reset_less=True)
        index = Signal(range(self.program.class_outputs + 1), name="output_index")
        with m.If(self.start):
            m.d.sync += index.eq(0)
        with m.Elif(output.valid & (index != self.program.class_outputs)):
            m.d.sync += index.eq(index + 1)
            with m.If((index == 0) | (output.value > best if self.classes > 1 else 0)):
                m.d.sync += [best.eq(output.value), self.o.payload.class_index.eq(index)]
        return best

    def _keep_nudges(self, m: Module) -> None:
        """The corrections are a stage's last outputs."""
        halves = self.output.value >> CORRECTION_BITS - 1
        rounded = register(m, (halves + 1) >> 1, "rounded")
        short = register(m, saturated(rounded, NUDGE), "short_nudge")
        nudge = Mux(short > MAX_NUDGE, MAX_NUDGE, Mux(short < -MAX_NUDGE, -MAX_NUDGE, short))
        valid = history(m, self.output.valid, 2, "nudge_valid_at")[-1]
        latest = history(m, nudge[: NUDGE.width], CORRECTIONS, "nudges", when=valid)
        m.d.comb += [kept.eq(latest[-1 - n]) for n, kept in enumerate(self.o.payload.nudges)]
