"""The blocks, joined: pixels in, hits out."""

from amaranth import Cat, Module, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.detector.front.front import Front, FrontPlan
from haarware.hdl.detector.scan.framer import Framer, video_beat
from haarware.hdl.detector.scan.pyramid import Pyramid
from haarware.hdl.detector.scan.row_buffer import RowBuffer
from haarware.hdl.detector.scan.sequencer import Sequencer
from haarware.hdl.detector.tail.pages import Pages
from haarware.hdl.detector.tail.survivors import Survivors
from haarware.hdl.detector.tail.tail import Tail
from haarware.hdl.detector.timing import Timing
from haarware.hdl.detector.window.contrast import Contrast
from haarware.hdl.detector.window.integral import Integral
from haarware.hdl.detector.window.line_store import LineStore
from haarware.hdl.lib.pipeline import delay, history, register, strobes
from haarware.hdl.lib.streams import SkidBuffer
from haarware.hdl.lib.words import OUTPUT_BEAT
from haarware.hdl.system.plan import Plan


class DetectorCore(wiring.Component):
    """Ready and valid are registered on both streams.

    Between the sequencer and the survivors' queue nothing ever stalls, so there is no stall
    signal to route. Instead the sequencer stops before it could overrun a waiting window.
    """

    def __init__(self, plan: Plan) -> None:
        self.plan, self.timing = plan, Timing(plan, FrontPlan(plan))
        beat = video_beat(plan.options.pixels_per_clock)
        super().__init__(
            {"video": In(stream.Signature(beat)), "hits": Out(stream.Signature(OUTPUT_BEAT))}
        )

    def elaborate(self, platform: object) -> Module:
        m, plan, timing = Module(), self.plan, self.timing
        m.submodules.entrance = entrance = SkidBuffer(self.video.payload.shape())
        m.submodules.framer = framer = Framer(plan)
        m.submodules.row_buffer = row_buffer = RowBuffer(plan)
        m.submodules.sequencer = sequencer = Sequencer(plan)
        m.submodules.pyramid = pyramid = Pyramid(plan)
        m.submodules.line_store = line_store = LineStore(plan)
        m.submodules.integral = integral = Integral(plan)
        m.submodules.contrast = contrast = Contrast(plan)
        m.submodules.front = front = Front(plan)
        m.submodules.pages = pages = Pages(plan, timing.paging, timing.verdict - timing.sums)
        m.submodules.survivors = survivors = Survivors(plan, timing.paging)
        m.submodules.tail = tail = Tail(plan, timing.paging)

        wiring.connect(m, wiring.flipped(self.video), entrance.i)
        wiring.connect(m, entrance.o, framer.i)
        wiring.connect(m, framer.o, row_buffer.i)
        wiring.connect(m, row_buffer.slot, sequencer.slot)
        wiring.connect(m, survivors.o, tail.i)
        wiring.connect(m, tail.o, wiring.flipped(self.hits))

        order = sequencer.order
        valid = strobes(m, order.valid & order.scanned, timing.verdict)
        starts = history(m, order.starts_pass, timing.verdict, "starts_at")
        first_scanned = plan.bases[plan.scanned[0].number]
        address = history(m, order.address - first_scanned, timing.column, "address_at")
        fresh = history(m, order.fresh, timing.column, "fresh_at")
        for block, time in (
            (line_store, timing.column - LineStore.LATENCY),
            (contrast, timing.column),
        ):
            m.d.comb += [
                block.access.valid.eq(valid[time]),
                block.access.address.eq(address[time]),
                block.access.fresh.eq(fresh[time]),
            ]

        column = line_store.column.as_value()
        contrasts = contrast.contrasts.as_value()
        m.d.comb += [
            row_buffer.read.eq(order.valid & order.from_frame),
            pyramid.order.eq(order),
            pyramid.frame_pixels.eq(row_buffer.pixels),
            line_store.pixels.eq(pyramid.pixels),
            contrast.column.eq(column),
            integral.valid.eq(valid[timing.column + timing.integral_wait]),
            integral.column.eq(delay(m, column, timing.integral_wait, "column")),
            front.valid.eq(valid[timing.sums]),
            front.sums.eq(integral.sums),
            front.contrasts.eq(delay(m, contrasts, timing.contrast_wait, "contrasts")),
            tail.valid.eq(valid[timing.sums]),
            tail.sums.eq(integral.sums),
            tail.address.eq(pages.address),
            pages.stored.eq(valid[timing.sums]),
            pages.judged.eq(valid[timing.verdict]),
            pages.claim.eq(survivors.claim),
            survivors.location.eq(pages.location),
            survivors.valid.eq(valid[timing.verdict]),
            survivors.starts_pass.eq(starts[timing.verdict]),
            survivors.tag.eq(self._relay(m, order.tag, starts)),
            survivors.verdicts.eq(front.verdicts),
        ]

        held = [
            (survivors.waiting, survivors.oldest.page),
            (survivors.o.valid, survivors.o.payload.location.page),
            *((engine.busy, engine.page) for engine in tail.engines),
        ]
        m.d.comb += sequencer.room.eq(self._room(m, pages.next_page, held))
        return m

    def _relay(self, m: Module, tag: data.View, starts: list[Value]) -> Value:
        """Delay a pass's tag. It changes rarely, so each register can stand for many cycles."""
        shortest_pass = self.plan.levels[-1].width + self.plan.pass_gap
        relayed = tag.as_value()
        for time in reversed(range(self.timing.verdict - 1, -1, -shortest_pass)):
            relayed = register(m, relayed, "tag", when=starts[time])
        return relayed

    def _room(self, m: Module, next_page: Value, held: list[tuple[Value, Value]]) -> Value:
        """Whether the ring has pages to spare, counting from each window that is still wanted."""
        most = self.timing.paging.most_claims
        claims = [register(m, next_page - page, "claims", len(page)) for _, page in held]
        too_many = [
            register(m, register(m, wanted, "wanted") & (count >= most), "too_many")
            for (wanted, _), count in zip(held, claims, strict=True)
        ]
        return register(m, ~Cat(too_many).any(), "room")
