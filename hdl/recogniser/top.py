"""The recogniser's top level, with the ports that docs/recognition.md describes."""

from itertools import pairwise

from amaranth import Module, Mux, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.lib.streams import (
    CLOCK_PORTS,
    Fifo,
    SkidBuffer,
    StreamRegister,
    axis_ports,
    clock_from_ports,
    connect_axis,
)
from haarware.hdl.lib.words import FAULT_BITS, OUTPUT_BEAT
from haarware.hdl.recogniser.intake import PIXEL_BEAT, Intake
from haarware.hdl.recogniser.pooling import Pooling
from haarware.hdl.recogniser.projection import Projection
from haarware.hdl.recogniser.scaling import Scaling
from haarware.hdl.recogniser.shortlist import Shortlist
from haarware.hdl.recogniser.vote import Vote
from haarware.recognition.tables import Tables

FACE = "s_axis_face"
IDENTITY = "m_axis_identity"
UNKNOWN = 0xFFFF
IDENTITY_WORD = data.StructLayout(
    {"person": 16, "score": signed(16), "likeliest": 16, "faults": 8, "reserved": 8}
)


class RecogniserTop(wiring.Component):
    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        super().__init__(
            {
                **CLOCK_PORTS,
                **axis_ports(FACE, In, data=8, user=1, last=1),
                **axis_ports(IDENTITY, Out, data=64, last=1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        clock_from_ports(m, self)
        m.submodules.pixels = pixels = SkidBuffer(PIXEL_BEAT)
        m.submodules.intake = intake = Intake()
        m.submodules.pooling = pooling = Pooling()
        m.submodules.projection = projection = Projection(self.tables)
        m.submodules.scaling = scaling = Scaling()
        m.submodules.shortlist = shortlist = Shortlist(self.tables)
        m.submodules.vote = vote = Vote(self.tables)
        blocks: list[wiring.Component] = [
            pixels,
            intake,
            pooling,
            projection,
            scaling,
            shortlist,
            vote,
        ]
        for sender, receiver in pairwise(blocks):
            wiring.connect(m, sender.o, receiver.i)

        # A face's faults go round the blocks, and meet its verdict here.
        m.submodules.faults = faults = Fifo(FAULT_BITS, 16)
        wiring.connect(m, intake.faults, faults.i)
        m.submodules.output = words = StreamRegister(OUTPUT_BEAT)
        verdict, word = vote.o.payload, IDENTITY_WORD(words.i.payload.data)
        m.d.comb += [
            words.i.valid.eq(vote.o.valid & faults.o.valid),
            vote.o.ready.eq(words.i.valid & words.i.ready),
            faults.o.ready.eq(vote.o.ready),
            words.i.payload.last.eq(1),
            word.person.eq(UNKNOWN),
            word.faults.eq(faults.o.payload),
        ]
        with m.If(faults.o.payload == 0):
            m.d.comb += [
                word.person.eq(
                    Mux(verdict.score >= self.tables.threshold, verdict.person, UNKNOWN)
                ),
                word.score.eq(verdict.score),
                word.likeliest.eq(verdict.person),
            ]
        connect_axis(m, self, FACE, pixels.i)
        connect_axis(m, self, IDENTITY, words.o)
        return m
