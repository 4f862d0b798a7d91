"""Finds the people with the nearest centres, and measures the face against their templates."""

from amaranth import Array, Cat, Const, Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.lib.pipeline import bits_for, register, strobes
from haarware.hdl.recogniser.buffer import Burst
from haarware.hdl.recogniser.products import Products
from haarware.hdl.recogniser.scaling import UNIT
from haarware.recognition.tables import DIMENSIONS, SHORTLIST, SIMILARITY_SHIFT, Tables

LANES = 8
# A face is shorter than 128, and a template no longer than 128 * sqrt(64).
PRODUCT_BITS = bits_for(128 * 128 * 8 - 1) + 1
SIMILARITY = signed(PRODUCT_BITS - SIMILARITY_SHIFT)
MEASURE = signed(SIMILARITY.width + 1)
PLACE_BITS = bits_for(SHORTLIST - 1)


class Candidates(wiring.Signature):
    """Each `write` gives measure `index` of the person at `place`. Then `valid` awaits `ready`."""

    def __init__(self, tables: Tables) -> None:
        super().__init__(
            {
                "people": Out(bits_for(tables.people - 1)).array(min(SHORTLIST, tables.people)),
                "write": Out(1),
                "place": Out(PLACE_BITS),
                "index": Out(bits_for(tables.templates.shape[1])),
                "measure": Out(MEASURE),
                "valid": Out(1),
                "ready": In(1),
            }
        )


class Shortlist(wiring.Component):
    """Takes 8 cycles for each person, and about 20 for each template on the shortlist."""

    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        super().__init__({"i": In(Burst(UNIT)), "o": Out(Candidates(tables))})

    def elaborate(self, platform: object) -> Module:
        m, out = Module(), self.o
        people, templates, _ = self.tables.templates.shape
        # Template k of person p is row k * people + p, so the centres come first.
        matrix = self.tables.templates.transpose(1, 0, 2).reshape(-1, DIMENSIONS)
        m.submodules.products = products = Products(matrix, UNIT, LANES, PRODUCT_BITS)
        wiring.connect(m, wiring.flipped(self.i), products.i)
        row = products.row
        similarity = products.product[SIMILARITY_SHIFT:].as_signed()

        # An insertion sort. No similarity is as low as an empty place's.
        empty = Const(-(2**SIMILARITY.width), MEASURE)
        person, ranking, clearing = Signal.like(out.people[0]), Signal(), Signal()
        insert = strobes(m, products.done & ranking, 1)[1]
        newcomer = above = Cat(person, similarity, similarity[-1])
        beaten_above = Const(0)
        for place, listed in enumerate(out.people):
            held = Signal(MEASURE, name=f"held{place}", reset_less=True)
            entry, beaten = Cat(listed, held), register(m, similarity > held, f"beaten{place}")
            with m.If(insert & beaten):
                m.d.sync += entry.eq(Mux(beaten_above, above, newcomer))
            with m.If(clearing):
                m.d.sync += held.eq(empty)
            above, beaten_above = entry, beaten

        centre = register(m, similarity, "centre", when=out.index == 0)
        likeness = Signal(MEASURE, reset_less=True)
        with m.FSM():
            with m.State("idle"):
                m.d.comb += clearing.eq(1)
                m.d.sync += [person.eq(0), out.place.eq(0), row.payload.eq(0)]
                with m.If(products.full):
                    m.d.sync += row.valid.eq(1)
                    m.next = "rank"
            with m.State("rank"):
                m.d.comb += ranking.eq(1)
                with m.If(row.valid & row.ready):
                    m.d.sync += row.payload.eq(row.payload + 1)
                    m.d.sync += row.valid.eq(row.payload != people - 1)
                with m.If(insert):
                    m.d.sync += person.eq(person + 1)
                    with m.If(person == people - 1):
                        m.next = "choose"
            with m.State("choose"):
                m.d.sync += [out.index.eq(0), row.payload.eq(Array(out.people)[out.place])]
                m.next = "ask"
            with m.State("ask"):
                m.d.sync += row.valid.eq(1)
                m.next = "wait"
            with m.State("wait"):
                m.d.sync += row.valid.eq(0)
                with m.If(products.done):
                    m.next = "add"
            with m.State("add"):
                m.d.sync += out.measure.eq(centre + similarity)
                m.next = "write"
            with m.State("write"):
                m.d.comb += out.write.eq(1)
                m.d.sync += [out.index.eq(out.index + 1), row.payload.eq(row.payload + people)]
                with m.If((out.index == 0) | (out.measure > likeness)):
                    m.d.sync += likeness.eq(out.measure)
                m.next = "ask"
                with m.If(out.index == templates - 1):
                    m.next = "likeness"
            with m.State("likeness"):
                m.d.sync += out.measure.eq(likeness)
                m.next = "write likeness"
            with m.State("write likeness"):
                m.d.comb += out.write.eq(1)
                m.d.sync += out.place.eq(out.place + 1)
                m.next = "choose"
                with m.If(out.place == len(out.people) - 1):
                    m.d.comb += products.release.eq(1)
                    m.next = "offer"
            with m.State("offer"):
                m.d.comb += out.valid.eq(1)
                with m.If(out.ready):
                    m.next = "idle"
        return m
