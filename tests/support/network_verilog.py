"""The network circuit as Verilog, between two AXI streams, for networks too large for Python."""

import numpy as np
from amaranth import Module, Mux, Signal
from amaranth.hdl import Fragment
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from haarware.geometry import Size
from haarware.hdl.detector.network.core import NetworkCore
from haarware.hdl.lib.streams import CLOCK_PORTS, axis_ports, clock_from_ports
from haarware.hdl.lib.words import HIT_WORD, word_hits
from haarware.hdl.targets.ecp5 import ECP5
from haarware.sim.streams import STEADY, BeatFlag, StreamPorts, simulate
from support import oracle
from support.cascades import random_cascade
from support.networks import with_network

# Hidden layers as (kernel, stride, outputs).
SCREEN = [((4, 4), 2, 8), ((3, 3), 2, 16), ((3, 3), 1, 16)]
JUDGE = [((4, 4), 2, 16), ((3, 3), 2, 32), ((3, 3), 1, 48), ((2, 2), 1, 48)]


def face_sized_model(rng):
    cascade = random_cascade(rng, Size(20, 20), stages=2, keep=0.8)
    return with_network(rng, cascade, plans=[SCREEN, JUDGE], corrects=True, largest=7)


def header_layout(plan):
    names = ("level", "x", "y", "score", "contrast")
    return data.StructLayout({name: plan.hits.proposal[name].shape for name in names})


class NetworkTop(wiring.Component):
    """An input beat with `tuser` is a hit, or with `tlast` too an end. Other beats are pixels."""

    def __init__(self, plan):
        self.plan = plan
        ports = axis_ports("i", In, data=64, user=1, last=1) | axis_ports("o", Out, data=64, last=1)
        super().__init__(CLOCK_PORTS | ports)

    def elaborate(self, platform):
        m, layout, hit = Module(), header_layout(self.plan), Signal(HIT_WORD)
        clock_from_ports(m, self)
        m.submodules.core = core = NetworkCore(self.plan)
        header = layout(self.i_tdata[: layout.size])
        m.d.comb += [
            *(core.i.payload[name].eq(header[name]) for name, _ in layout),
            core.i.payload.end.eq(self.i_tlast),
            core.i.valid.eq(self.i_tvalid & self.i_tuser),
            core.pixels.valid.eq(self.i_tvalid & ~self.i_tuser),
            core.pixels.column.eq(self.i_tdata),
            self.i_tready.eq(core.i.ready | ~self.i_tuser),
            *(hit[name].eq(core.o.payload[name]) for name, _ in HIT_WORD),
            self.o_tdata.eq(Mux(core.o.payload.end, 0, hit)),
            self.o_tlast.eq(core.o.payload.end),
            self.o_tvalid.eq(core.o.valid),
            core.o.ready.eq(self.o_tready),
        ]
        return Fragment.get(m, ECP5.fabric)


def flagged(flags, word=0):
    return np.array([[*word.to_bytes(8, "little"), flags]], np.uint8)


def frame_beats(plan, model, proposals):
    beats, per_beat = [], plan.pixels_per_beat
    for hit, window in proposals:
        fields = zip(
            header_layout(plan).members, (*hit, oracle.contrast(model, window)), strict=True
        )
        beats.append(flagged(BeatFlag.USER, header_layout(plan).const(dict(fields)).as_bits()))
        columns = np.pad(window.T, ((0, 0), (0, -len(window) % per_beat)))
        beats.append(np.pad(columns.reshape(-1, per_beat), ((0, 0), (0, 9 - per_beat))))
    return np.vstack([*beats, flagged(BeatFlag.USER | BeatFlag.LAST)]).astype(np.uint8)


def run_verilog(verilog, plan, stimulus, frames, conditions=STEADY):
    """The sorted hits of each frame that ended, and the cycle of its end."""
    trace = simulate(
        verilog,
        StreamPorts("top", "i", "o", 8),
        stimulus,
        packets=frames,
        longest_packet=100_000,
        patience=plan.capacity * (sum(plan.stage_cycles) + plan.load_cycles),
        conditions=conditions,
    )
    assert trace.failure is None
    found = (word_hits(packet.words[:-1], with_class=True).tolist() for packet in trace.packets)
    return [sorted(map(tuple, hits)) for hits in found], [packet.cycle for packet in trace.packets]
