"""Shares survivors among the engines, and gathers the windows that pass every stump."""

from dataclasses import dataclass
from itertools import cycle

from amaranth import Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.detector.network.ports import pixel_beat
from haarware.hdl.detector.tail.engine import Engine, EngineSpec
from haarware.hdl.detector.tail.program import PORTS
from haarware.hdl.lib.cost import Cost
from haarware.hdl.lib.fabric import Fabric
from haarware.hdl.lib.pipeline import any_of, history, register, strobes
from haarware.hdl.lib.words import FAULT_BITS

# A column must be in every ring before the quickest survivor's first read.
MOST_RELAYS = 7
# Cycles that the handshakes add to each survivor's time in an engine, and to each hit's.
HANDOVER, REPORT = 2, 3


def outcome_layout(result: data.StructLayout) -> data.StructLayout:
    """A `hit` or, with `end` set, the end of a frame and its faults."""
    return data.StructLayout({"hit": result, "end": 1, "faults": FAULT_BITS})


@dataclass(frozen=True)
class TailSpec:
    engine: EngineSpec
    engines: int

    @property
    def result(self) -> data.StructLayout:
        return self.engine.result

    @property
    def relays(self) -> int:
        return min(self.engines - 1, MOST_RELAYS)

    def cycles_by_stumps(self) -> list[int]:
        """How long a window keeps an engine, if it needs 1, 2, ... of the tail's stumps."""
        return [cycles + HANDOVER for cycles in self.engine.cycles_by_stumps()]

    @property
    def most_cycles(self) -> int:
        """Handing a window over and taking its result each keep other engines waiting as well."""
        reading = self.engine.weigher.reading_cycles * self.engine.reads_out
        return self.cycles_by_stumps()[-1] + REPORT + 2 * HANDOVER * (self.engines - 1) + reading

    def cost(self, fabric: Fabric) -> Cost:
        relayed = Cost(flip_flops=self.relays * self.engine.weigher.ring.write.size)
        gathering = Cost(luts=(self.engines - 1) * self.result.size + 8 * self.engines)
        return self.engines * self.engine.cost(fabric) + relayed + gathering


class Tail(wiring.Component):
    """A frame's end waits for all of its hits. The ready of `o` must be registered.

    Where engines read windows out, `send` gets the `pixels` of the last hit. It must come at least
    two cycles after that hit, and two before the next. `drop` in its place forgets that hit.
    """

    def __init__(self, spec: TailSpec) -> None:
        self.spec, self.engines = spec, [Engine(spec.engine) for _ in range(spec.engines)]
        super().__init__(
            {
                "write": In(spec.engine.weigher.ring.write),
                "i": In(stream.Signature(spec.engine.survivor)),
                "send": In(1),
                "drop": In(1),
                "pixels": Out(pixel_beat(PORTS)),
                "o": Out(stream.Signature(outcome_layout(spec.result))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        """The engines lie all over the chip, so every handshake has a register each way."""
        m, survivor, outcome = Module(), self.i.payload, self.o.payload
        # Each ring gets the column from the one before, so that no wire has to reach them all.
        writes = history(m, self.write.as_value(), self.spec.relays, "write_at")
        idle, start, finished, taken = (
            Signal(len(self.engines), name=name) for name in ("idle", "start", "finished", "taken")
        )
        offered = self.i.valid & ~self.i.ready
        reporting = finished.any() & ~taken.any()
        for number, (engine, write) in enumerate(zip(self.engines, cycle(writes))):
            m.submodules[f"engine{number}"] = engine
            m.d.comb += [
                engine.write.eq(write),
                engine.survivor.payload.eq(survivor),
                engine.survivor.valid.eq(start[number]),
                engine.result.ready.eq(taken[number]),
            ]
            first_idle = idle[number] & ~idle[:number].any()
            last_finished = finished[number] & ~finished[number + 1 :].any()
            m.d.sync += [
                idle[number].eq(engine.survivor.ready & ~start[number]),
                start[number].eq(offered & ~survivor.end & first_idle),
                finished[number].eq(engine.result.valid & ~taken[number]),
                taken[number].eq(reporting & self.o.ready & last_finished),
            ]
            with m.If(finished[number] | (number == 0)):
                m.d.comb += outcome.hit.eq(engine.result.payload)

        if self.spec.engine.reads_out:
            send = strobes(m, self.send, 1, "send")[-1]
            drop = strobes(m, self.drop, 1, "drop")[-1]
            m.d.comb += [engine.send.eq(send) for engine in self.engines]
            m.d.comb += [engine.drop.eq(drop) for engine in self.engines]
            beats = any_of([engine.pixels.as_value() for engine in self.engines])
            m.d.comb += self.pixels.eq(register(m, beats, "beat"))
            m.d.comb += self.pixels.valid.eq(strobes(m, beats[0], 1, "beat_valid")[-1])

        drained = offered & survivor.end & idle.all()
        m.d.comb += [
            self.o.valid.eq(reporting | drained),
            outcome.end.eq(~finished.any()),
            outcome.faults.eq(survivor.faults),
        ]
        m.d.sync += self.i.ready.eq(
            (offered & ~survivor.end & idle.any()) | (drained & self.o.ready)
        )
        return m
