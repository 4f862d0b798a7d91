"""One array with all that it needs: queues in front, and finished hits behind."""

from amaranth import Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.detector.network.corrector import Corrector
from haarware.hdl.detector.network.layers import Layers
from haarware.hdl.detector.network.loader import IN_TILE, Loader, statistics_layout
from haarware.hdl.detector.network.plan import NetworkPlan
from haarware.hdl.detector.network.program import WINDOW_SLOTS
from haarware.hdl.detector.network.referee import Referee
from haarware.hdl.lib.cost import Cost
from haarware.hdl.lib.fabric import Fabric
from haarware.hdl.lib.pipeline import bits_for
from haarware.hdl.lib.streams import Fifo


def _queues(plan: NetworkPlan) -> dict[str, tuple[data.Layout, int]]:
    """Each queue's words, and a depth that holds what the intake may send."""
    statistics = statistics_layout(plan.window, plan.hits.contrast_bits)
    pixels = data.ArrayLayout(8, plan.pixels_per_beat)
    wanted = {
        "headers": (plan.hits.header, plan.queue + WINDOW_SLOTS),
        "pixels": (pixels, plan.queue * plan.beats_per_window),
        "statistics": (statistics, plan.queue),
    }
    return {name: (word, 2 ** bits_for(words + 1)) for name, (word, words) in wanted.items()}


def delivery_signature(plan: NetworkPlan) -> wiring.Signature:
    """From the intake to a unit. `unqueued` says that a window has left the queues."""
    streams = {name: Out(stream.Signature(word)) for name, (word, _) in _queues(plan).items()}
    return wiring.Signature({**streams, "unqueued": In(1), "judged": In(1)})


class NetworkUnit(wiring.Component):
    """Hits and ends leave in the order of their headers."""

    def __init__(self, plan: NetworkPlan) -> None:
        self.plan = plan
        super().__init__(
            {"i": In(delivery_signature(plan)), "o": Out(stream.Signature(plan.hits.result))}
        )

    @staticmethod
    def cost(fabric: Fabric, plan: NetworkPlan) -> Cost:
        queues = (Fifo.cost(fabric, word.size, depth) for word, depth in _queues(plan).values())
        return (
            sum(queues, Cost())
            + Loader.cost(plan.program, plan.pixels_per_beat, plan.hits.contrast_bits)
            + Layers.cost(fabric, plan.timing)
            + Referee.cost()
            + Corrector.cost(plan.network, plan.hits)
        )

    def elaborate(self, platform: object) -> Module:
        m, plan, hits = Module(), self.plan, self.plan.hits
        m.submodules.loader = loader = Loader(
            plan.program, plan.pixels_per_beat, hits.contrast_bits
        )
        m.submodules.layers = layers = Layers(plan.timing, IN_TILE)
        m.submodules.referee = referee = Referee(plan.program, hits, plan.classes)
        m.submodules.corrector = corrector = Corrector(
            plan.network, plan.window, hits, plan.classes
        )

        takers = {"headers": referee.i, "pixels": loader.pixels, "statistics": loader.statistics}
        for name, (word, depth) in _queues(plan).items():
            m.submodules[name] = queue = Fifo(word, depth)
            wiring.connect(m, wiring.flipped(getattr(self.i, name)), queue.i)
            wiring.connect(m, queue.o, takers[name])
        wiring.connect(m, referee.o, corrector.i)
        wiring.connect(m, corrector.o, wiring.flipped(self.o))

        filled, slot = Signal(range(WINDOW_SLOTS + 1), name="filled_slots"), Signal()
        m.d.sync += [
            filled.eq(filled + loader.loaded - referee.finished),
            slot.eq(slot ^ referee.finished),
            self.i.unqueued.eq(loader.loaded),
            self.i.judged.eq(referee.finished),
        ]
        m.d.comb += [
            loader.room.eq(filled != WINDOW_SLOTS),
            loader.free.eq(layers.free),
            layers.tile.eq(loader.tile),
            layers.start.eq(referee.start),
            layers.rewind.eq(referee.finished),
            layers.slot.eq(slot),
            referee.loaded.eq(filled != 0),
            referee.output.eq(layers.output),
        ]
        return m
