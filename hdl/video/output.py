"""The last step before the output port: boxes as words, or hits held to a threshold."""

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.lib.cost import Cost
from haarware.hdl.lib.pipeline import bits_for, register
from haarware.hdl.lib.streams import StreamRegister
from haarware.hdl.lib.words import END_WORD, HIT_WORD, OUTPUT_BEAT
from haarware.hdl.video.grouping import Grouping
from haarware.hdl.video.words import MAX_DRAWN_BOXES, PLACE_WORD, SCORE_WORD, Flag


class BoxWords(wiring.Component):
    """Two words for each of the grouper's boxes, and an end word that counts the boxes.

    If they are `drawn` too, it flags a frame that has more than the overlay can show, and the first
    to end after the overlay has `missed` a line.
    """

    def __init__(self, grouping: Grouping, most_boxes: int, *, drawn: bool) -> None:
        self.grouping, self.most_boxes, self.drawn = grouping, most_boxes, drawn
        super().__init__(
            {
                "i": In(stream.Signature(grouping.result)),
                "missed": In(1),
                "o": Out(stream.Signature(OUTPUT_BEAT)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, result, edges = Module(), self.i.payload, self.i.payload.edges
        count, place_sent = Signal(bits_for(self.most_boxes)), Signal()
        place, score, end = Signal(PLACE_WORD), Signal(SCORE_WORD), Signal(END_WORD)
        missed = Signal(name="missed_a_line")
        undrawn = register(m, count > MAX_DRAWN_BOXES, "undrawn") & self.drawn | missed
        m.d.comb += [
            place.x.eq(edges.left),
            place.y.eq(edges.top),
            place.width.eq((edges.right - edges.left)[: len(edges.left)]),
            place.height.eq((edges.bottom - edges.top)[: len(edges.top)]),
            score.score.eq(result.score),
            *(score[name].eq(result[name]) for name in self.grouping.class_field),
            end.count.eq(count),
            end.faults.eq(result.flags | Mux(undrawn, Flag.TOO_MANY_BOXES, 0)),
        ]
        m.d.sync += self.i.ready.eq(0)
        with m.If(self.o.valid):
            m.d.sync += self.o.valid.eq(~self.o.ready)
        with m.Elif(self.i.valid & ~self.i.ready):
            word = Mux(result.end, end, Mux(place_sent, score, place))
            m.d.sync += [
                self.o.valid.eq(1),
                self.o.payload.data.eq(word),
                self.o.payload.last.eq(result.end),
                self.i.ready.eq(result.end | place_sent),
                place_sent.eq(~result.end & ~place_sent),
                count.eq(Mux(result.end, 0, count + ~place_sent)),
                missed.eq(missed & ~result.end),
            ]
        with m.If(self.missed):
            m.d.sync += missed.eq(1)
        return m


class HitFilter(wiring.Component):
    """Drops hits that score less than `threshold`, and corrects the end word's count."""

    COST = Cost(luts=130, adder_bits=50, chains=2, flip_flops=290)

    def __init__(self, most_hits: int) -> None:
        self.most_hits = most_hits
        super().__init__(
            {
                "i": In(stream.Signature(OUTPUT_BEAT)),
                "o": Out(stream.Signature(OUTPUT_BEAT)),
                "threshold": In(32),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.judged = judged = StreamRegister(OUTPUT_BEAT)
        m.submodules.counted = counted = StreamRegister(OUTPUT_BEAT)
        wiring.connect(m, wiring.flipped(self.i), judged.i)
        wiring.connect(m, counted.o, wiring.flipped(self.o))
        score = HIT_WORD(self.i.payload.data).score
        strong = register(m, score >= self.threshold, "strong", when=self.i.ready)

        count, last = Signal(bits_for(self.most_hits)), judged.o.payload.last
        m.d.comb += [
            counted.i.payload.eq(judged.o.payload),
            counted.i.valid.eq(judged.o.valid & (last | strong)),
            judged.o.ready.eq(counted.i.ready),
        ]
        with m.If(last):
            m.d.comb += END_WORD(counted.i.payload.data).count.eq(count)
        with m.If(counted.i.valid & counted.i.ready):
            m.d.sync += count.eq(Mux(last, 0, count + 1))
        return m
