"""Supplies each pass with its rows, and shrinks them five to four into the next level's."""

from amaranth import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.detector.scan.row_buffer import RowBuffer
from haarware.hdl.detector.scan.schedule import PERIOD, all_beats
from haarware.hdl.detector.scan.sequencer import column_order
from haarware.hdl.lib.memories import BankedRam
from haarware.hdl.lib.pipeline import bits_for, delay, history, lookup, register, strobes
from haarware.hdl.system.plan import Plan

BLEND_LATENCY = 2


def blend(m: Module, first: Value, second: Value, quarter: Value, name: str) -> Value:
    """`((8 - w) * first + w * second + 4) >> 3`, with `w = 2 * quarter + 1`, in three adders."""
    # Bits that are shifted out early cannot carry into the result.
    mean = register(m, (first + second) >> 1, f"{name}_mean", 8)
    twos = register(m, Mux(quarter[0], second, first), f"{name}_twos")
    fours = register(m, Mux(quarter[1], second, first), f"{name}_fours")
    half = Signal(8, name=f"{name}_half")
    m.d.comb += half.eq((mean + twos) >> 1)
    return register(m, (Cat(1, half) + Cat(1, fours)) >> 2, name, 8)


def pyramid_memories(plan: Plan) -> dict[str, tuple[int, int]]:
    """Width and depth of each memory."""
    memories = {"previous_row": (8, plan.bases[-1])}
    if len(plan.levels) > 1:
        memories["next_pass"] = 8 * plan.lanes, plan.levels[1].width
        if plan.lanes > 1:
            memories["waiting_rows"] = 8 * (plan.lanes - 1), plan.bases[-1] - plan.bases[1]
    return memories


class Pyramid(wiring.Component):
    """`pixels` is the ordered column, below the pixel above it, `LATENCY` cycles after the order.

    `frame_pixels` must come from the row buffer, for the same order.
    """

    LATENCY = RowBuffer.LATENCY + 1

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        super().__init__(
            {
                "order": In(column_order(plan)),
                "frame_pixels": In(data.ArrayLayout(8, plan.lanes)),
                "pixels": Out(data.ArrayLayout(8, plan.lanes + 1)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, order = Module(), self.order
        rams = {name: BankedRam(*size) for name, size in pyramid_memories(self.plan).items()}
        for name, ram in rams.items():
            m.submodules[name] = ram

        rows = self.frame_pixels.as_value()
        if next_pass := rams.get("next_pass"):
            m.d.comb += [
                next_pass.read_address.eq(delay(m, order.x, 1, "x")),
                next_pass.blank.eq(~delay(m, order.valid & order.from_pyramid, 1, "from_pyramid")),
            ]
            rows = rows | next_pass.read_data
            self._shrink(m, next_pass, rams.get("waiting_rows"))

        previous, early = rams["previous_row"], self.LATENCY - BankedRam.LATENCY
        blank = ~delay(m, order.valid & ~order.fresh, early, "written_before")
        previous.revisit(m, delay(m, order.address, early, "address"), blank, BankedRam.LATENCY)
        m.d.comb += [
            self.pixels.eq(Cat(previous.read_data, register(m, rows, "rows"))),
            previous.write.eq(strobes(m, order.valid, self.LATENCY)[-1]),
            previous.write_data.eq(self.pixels[-1]),
        ]
        return m

    def _shrink(self, m: Module, next_pass: BankedRam, waiting_rows: BankedRam | None) -> None:
        plan, order = self.plan, self.order
        beats, lanes = all_beats(plan.lanes), range(plan.lanes)
        # Cycles after the order at which each blend starts, and at which the column is done.
        down = self.LATENCY
        across = down + BLEND_LATENCY
        shrunk = across + BLEND_LATENCY
        done = shrunk + 1

        yields = order.valid & (order.tag.level != len(plan.levels) - 1)
        valid = strobes(m, yields, across, "shrinking_at")
        starts = history(m, order.starts_pass, done, "starts_at")
        beat = history(m, order.beat, done, "beat_at")

        # Counts -1 to 3: a column that comes with -1 yields nothing.
        quarter = Signal(range(-1, 4), reset_less=True)
        with m.If(valid[across - 1]):
            m.d.sync += quarter.eq(Mux(starts[across - 1] | (quarter == 3), -1, quarter + 1))
        yielded = strobes(m, valid[across] & ~quarter[-1], done - across, "yielded_at")

        pixels = []
        for lane in lanes:
            quarters = [max((beat.phase + lane) % PERIOD - 1, 0) for beat in beats]
            weight = register(m, lookup(beat[down - 1], quarters), f"quarter{lane}", 2)
            tall = blend(m, self.pixels[lane], self.pixels[lane + 1], weight, f"down{lane}")
            left = register(m, tall, f"left{lane}", when=valid[across])
            pixels.append(blend(m, left, tall, quarter, f"across{lane}"))

        x = Signal.like(next_pass.write_address, reset_less=True)
        m.d.sync += x.eq(Mux(starts[done], 0, x + yielded[-1]))
        m.d.comb += [next_pass.write.eq(yielded[-1]), next_pass.write_address.eq(x)]
        if waiting_rows is None:
            m.d.comb += next_pass.write_data.eq(register(m, pixels[0], "shrunk"))
            return

        bases = [base - plan.bases[1] for base in plan.bases[1:-1]]
        base = register(m, lookup(delay(m, order.tag.level, across - 1, "level"), bases), "base")
        address = Signal(bits_for(waiting_rows.depth - 1), reset_less=True)
        m.d.sync += address.eq(Mux(starts[across], base, address + yielded[0]))
        fresh = delay(m, order.fresh, across, "nothing_waits")
        waiting_rows.revisit(m, address, fresh | ~yielded[0], BankedRam.LATENCY)
        m.d.comb += waiting_rows.write.eq(yielded[-1])

        # New rows queue behind the waiting ones; those that overflow the pass wait for the next.
        for place in lanes:
            ranks = [(place - beat.waiting) % plan.lanes for beat in beats]
            sources = [
                beat.yielding_lanes(plan.lanes)[rank : rank + 1]
                for beat, rank in zip(beats, ranks, strict=True)
            ]
            source = register(m, lookup(beat[shrunk - 1], [sum(s) for s in sources]), "source")
            new = register(m, Array(pixels)[source], f"new{place}", 8)
            if place < plan.lanes - 1:
                old = waiting_rows.read_data.word_select(place, 8)
                arrives = register(m, lookup(beat[done - 1], [len(s) for s in sources]), "arrives")
                taken = [place < beat.waiting for beat in beats]
                waited = register(m, lookup(beat[done - 1], taken), "waited")
                m.d.comb += waiting_rows.write_data.word_select(place, 8).eq(Mux(arrives, new, old))
                new = Mux(waited, old, new)
            m.d.comb += next_pass.write_data.word_select(place, 8).eq(new)
