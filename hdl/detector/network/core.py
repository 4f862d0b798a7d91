"""The network's blocks, joined: a cascade's hits and their pixels in, final hits out.

             +------------------------ each unit -------------------------+
hits ------> | headers -------------------------> referee -> corrector    |
    intake   |                                     |   ^                  | -> hits
pixels ----> | pixels, statistics -> loader -----> layers                 |
             +------------------------------------------------------------+
"""

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.detector.network.intake import WindowIntake
from haarware.hdl.detector.network.plan import NetworkPlan
from haarware.hdl.detector.network.ports import pixel_beat
from haarware.hdl.detector.network.unit import NetworkUnit
from haarware.hdl.lib.cost import Cost
from haarware.hdl.lib.fabric import Fabric
from haarware.hdl.lib.pipeline import any_of, register


class NetworkCore(wiring.Component):
    """Judges the hits on `i`, and passes on the ends of frames in their place among them.

    Taking a hit reserves room for its window, so `pixels` has no ready. The window follows in
    later cycles, at any pace, from its left column to its right; a column's last beat may have
    pixels to spare. `i` is not ready again until all have come. `backlog` counts the windows that
    have been taken and not yet judged, two cycles late. A frame's hits leave in any order.
    """

    def __init__(self, plan: NetworkPlan) -> None:
        self.plan = plan
        super().__init__(
            {
                "i": In(stream.Signature(plan.hits.proposal)),
                "pixels": In(pixel_beat(plan.pixels_per_beat)),
                "backlog": Out(range(plan.capacity + 1)),
                "o": Out(stream.Signature(plan.hits.result)),
            }
        )

    @staticmethod
    def cost(plan: NetworkPlan, fabric: Fabric) -> Cost:
        width = plan.hits.result.size
        merging = Cost(luts=width * plan.units / 2, flip_flops=width) if plan.units > 1 else Cost()
        return WindowIntake.cost(plan) + plan.units * NetworkUnit.cost(fabric, plan) + merging

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.intake = intake = WindowIntake(self.plan)
        wiring.connect(m, wiring.flipped(self.i), intake.i)
        m.d.comb += [intake.pixels.eq(self.pixels), self.backlog.eq(intake.backlog)]
        results = []
        for number, delivery in enumerate(intake.units):
            m.submodules[f"unit{number}"] = unit = NetworkUnit(self.plan)
            wiring.connect(m, delivery, unit.i)
            results.append(unit.o)
        if len(results) == 1:
            wiring.connect(m, results[0], wiring.flipped(self.o))
        else:
            self._merge(m, results)
        return m

    def _merge(self, m: Module, results: list[stream.Interface]) -> None:
        """The units lie far apart, so each handshake has a register each way.

        An end leaves when every unit offers it.
        """
        count = len(results)
        hits = register(m, Cat(n.valid & ~n.payload.end for n in results), "offer_hits")
        ends = register(m, Cat(n.valid & n.payload.end for n in results), "offer_ends")
        turn, taken = Signal(count, init=1), Signal(count)
        m.d.comb += [result.ready.eq(taken[number]) for number, result in enumerate(results)]
        words = [result.payload.as_value() for result in results]
        chosen = any_of([word & turn[n].replicate(len(word)) for n, word in enumerate(words)])

        with m.FSM():
            with m.State("asking"):
                m.d.sync += turn.eq(turn.rotate_left(1))
                with m.If(ends.all()):
                    m.d.sync += taken.eq(-1)
                    m.next = "taking"
                with m.Elif((hits & turn.rotate_left(1)).any()):
                    m.d.sync += taken.eq(turn.rotate_left(1))
                    m.next = "taking"
            with m.State("taking"):
                m.d.sync += [self.o.payload.eq(chosen), self.o.valid.eq(1), taken.eq(0)]
                m.next = "offering"
            with m.State("offering"):
                with m.If(self.o.ready):
                    m.d.sync += self.o.valid.eq(0)
                    m.next = "asking"
