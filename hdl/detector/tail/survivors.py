"""Queues the windows that outlive the front, and each frame's end behind them.

Survivors come in runs of neighbouring columns. The queue holds a run's place once, in the cycle
that the column before it left free, and then each column's verdicts. That halves its width.

    column      7    8    9    10   11   12   13
    survives    .    yes  yes  .    yes  .    .
    word             RUN  8    9    RUN  11
"""

from dataclasses import dataclass

from amaranth import Array, Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.detector.tail.pages import PagesSpec
from haarware.hdl.detector.window.spreading import Spreading
from haarware.hdl.lib.cost import Cost, adders
from haarware.hdl.lib.fabric import Fabric
from haarware.hdl.lib.pipeline import bits_for, lookup
from haarware.hdl.lib.streams import Fifo, StreamRegister
from haarware.hdl.lib.words import FAULT_BITS


@dataclass(frozen=True)
class SurvivorsSpec:
    """`tag` is the sequencer's, `verdict` the front's, and `place` a window's x, y and level.

    Until it leaves, a place is counted from the corner of the border.
    """

    pages: PagesSpec
    spreading: Spreading
    tag: data.StructLayout
    verdict: data.StructLayout
    place: data.StructLayout

    # From a verdict: a register, the run's word, the queue and the output register.
    latency = 1 + 1 + Fifo.LATENCY + 1

    @property
    def lanes(self) -> int:
        """Verdicts in a column."""
        return self.spreading.fronts

    @property
    def true_place(self) -> data.StructLayout:
        if not self.spreading.border:
            return self.place
        x, y = (signed(self.place[name].width + 1) for name in "xy")
        return data.StructLayout({**self.place.members, "x": x, "y": y})

    @property
    def survivor(self) -> data.StructLayout:
        """A window or, with `end` set, the end of a frame and its faults.

        Its `lane` is how many rows down the integral column it starts.
        """
        return data.StructLayout(
            {
                "location": self.pages.location,
                "lane": bits_for(self.spreading.front_rows[-1]),
                "place": self.true_place,
                "verdict": self.verdict,
                "end": 1,
                "faults": FAULT_BITS,
            }
        )

    @property
    def run(self) -> data.StructLayout:
        """Where a run's first window is, in the frame and in its page."""
        column = self.pages.location["column"].shape
        return data.StructLayout({"place": self.place, "column": column})

    @property
    def word(self) -> data.StructLayout:
        """Unless it starts a run or ends a frame, a word is a column of `windows`."""
        location, verdicts = self.pages.location, data.ArrayLayout(self.verdict, self.lanes)
        windows = data.StructLayout({"turned": location["turned"].shape, "verdicts": verdicts})
        body = data.UnionLayout({"run": self.run, "windows": windows, "faults": FAULT_BITS})
        return data.StructLayout(
            {"starts_run": 1, "ends_frame": 1, "page": location["page"].shape, "body": body}
        )

    def cost(self, fabric: Fabric) -> Cost:
        word, verdicts = self.word.size, self.lanes * self.verdict.size
        choosing = (self.lanes > 1) * (verdicts + 12 * self.lanes)
        registers = 2 * verdicts + self.run.size + self.survivor.size
        logic = Cost(luts=word + self.run.size + choosing, flip_flops=registers)
        counters = adders(3 + 2 * bool(self.spreading.border), self.place["x"].width - 1)
        return Fifo.cost(fabric, word, self.pages.depth) + logic + counters


class Survivors(wiring.Component):
    """Gives out one survivor a cycle, at the earliest `latency` cycles after its verdict.

    A column's `location` comes a cycle after its verdicts, and then `claim` says that it is queued.
    The queue cannot refuse one. It has a word for each column of the ring, so the caller need only
    keep `oldest_page`, which is valid with `waiting`, and the page of the survivor at `o`.
    """

    def __init__(self, spec: SurvivorsSpec) -> None:
        self.spec = spec
        super().__init__(
            {
                "valid": In(1),
                "starts_pass": In(1),
                "tag": In(spec.tag),
                "verdicts": In(data.ArrayLayout(spec.verdict, spec.lanes)),
                "location": In(spec.pages.location),
                "claim": Out(1),
                "o": Out(stream.Signature(spec.survivor)),
                "waiting": Out(1),
                "oldest_page": Out(spec.pages.location["page"].shape),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.queue = queue = Fifo(self.spec.word, self.spec.pages.depth)
        m.submodules.next = output = StreamRegister(self.spec.survivor)
        wiring.connect(m, output.o, wiring.flipped(self.o))
        self._pack(m, queue.i)
        self._unpack(m, queue.o, output.i)
        m.d.comb += [self.waiting.eq(queue.o.valid), self.oldest_page.eq(queue.o.payload.page)]
        return m

    def _pack(self, m: Module, queue: stream.Interface) -> None:
        spec, tag, location = self.spec, self.tag, self.location
        # The left edge of the windows that end at the latest column.
        leftmost = 1 - spec.pages.width
        x = Signal(range(leftmost, 2 ** spec.place["x"].width), reset_less=True)
        with m.If(self.valid):
            m.d.sync += x.eq(Mux(self.starts_pass, leftmost, x + 1))
        latest = Signal(self.verdicts.shape(), reset_less=True)
        for lane, (kept, verdict) in enumerate(zip(latest, self.verdicts, strict=True)):
            inside = ~tag.end & self._has_windows(lane)
            m.d.sync += [kept.eq(verdict), kept.alive.eq(inside & verdict.alive)]
        arrived, ended = Signal(), Signal()
        m.d.sync += [arrived.eq(self.valid), ended.eq(self.valid & self.starts_pass & tag.end)]

        survived = arrived & Cat(verdict.alive for verdict in latest).any() & ~x[-1]
        if spec.spreading.stride > 1:
            survived &= ~x[0]
        in_run, windows_due = Signal(), Signal()
        with m.If(arrived):
            m.d.sync += in_run.eq(survived)
        windows = Signal(spec.word, reset_less=True)
        m.d.sync += [
            windows_due.eq(survived),
            windows.page.eq(location.page),
            windows.body.windows.turned.eq(location.turned),
            windows.body.windows.verdicts.eq(latest),
        ]

        word, run = queue.payload, queue.payload.body.run
        m.d.comb += [
            self.claim.eq(ended | survived),
            queue.valid.eq(ended | windows_due | (survived & ~in_run)),
            word.starts_run.eq(~ended),
            word.ends_frame.eq(ended),
            word.page.eq(location.page),
            run.place.x.eq(x),
            run.place.y.eq(tag.y),
            run.place.level.eq(tag.level),
            run.column.eq(location.column),
        ]
        with m.If(windows_due):
            m.d.comb += word.eq(windows)
        with m.Elif(ended):
            m.d.comb += word.body.faults.eq(tag.faults)

    def _has_windows(self, front: int) -> Value:
        """Whether one of a front's lanes is on a row of windows."""
        spreading, tag, rows = self.spec.spreading, self.tag, []
        for lane in spreading.lanes_of(front):
            on_grid = [tag.y[0] == lane % 2] if spreading.stride > 1 else []
            live = [tag.live[lane]] if spreading.border else []
            rows.append(Cat(tag.y >= -lane, *on_grid, *live).all())
        return Cat(rows).any()

    def _unpack(self, m: Module, queue: stream.Interface, output: stream.Interface) -> None:
        spec, word, survivor = self.spec, queue.payload, output.payload
        verdicts = word.body.windows.verdicts
        # A column's lanes go out one at a time, lowest first.
        sent = Signal(spec.lanes)
        unsent, patterns = Cat(verdict.alive for verdict in verdicts) & ~sent, range(2**spec.lanes)
        lowest = lookup(unsent, [bits & -bits for bits in patterns])
        lane = lookup(unsent, [max((bits & -bits).bit_length() - 1, 0) for bits in patterns])
        last = lookup(unsent, [bits.bit_count() <= 1 for bits in patterns]) | word.ends_frame
        if spec.lanes > 1:
            with m.If(output.valid & output.ready):
                m.d.sync += sent.eq(Mux(last, 0, sent | lowest))

        run = Signal(spec.run, reset_less=True)
        with m.If(queue.valid & queue.ready):
            m.d.sync += [run.place.x.eq(run.place.x + 1), run.column.eq(run.column + 1)]
            with m.If(word.starts_run):
                m.d.sync += run.eq(word.body.run)
                if spec.spreading.shares:
                    y = word.body.run.place.y
                    m.d.sync += run.place.y.eq(y + y[0])

        row, border = lane << (spec.spreading.stride - 1), spec.spreading.border
        m.d.comb += [
            queue.ready.eq(word.starts_run | (output.ready & last)),
            output.valid.eq(queue.valid & ~word.starts_run),
            survivor.location.page.eq(word.page),
            survivor.location.column.eq(run.column),
            survivor.location.turned.eq(word.body.windows.turned),
            survivor.lane.eq(row),
            survivor.place.level.eq(run.place.level),
            survivor.place.x.eq(run.place.x - border),
            survivor.place.y.eq((run.place.y + row)[: len(run.place.y)] - border),
            survivor.verdict.eq(Array(verdict.as_value() for verdict in verdicts)[lane]),
            survivor.end.eq(word.ends_frame),
            survivor.faults.eq(word.body.faults),
        ]
