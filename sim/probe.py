"""Lets the two-stream harness run a detector that has an overlay."""

import numpy as np
from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import stream, wiring
from numpy.typing import NDArray

from haarware.hdl.lib.streams import Fifo, StreamRegister, clock_from_ports, connect_axis
from haarware.hdl.lib.words import OUTPUT_BEAT
from haarware.hdl.system.options import Options
from haarware.hdl.system.top import HITS, OVERLAY, detector_instance, detector_ports
from haarware.sim.streams import OutputPacket, Trace

_MIXER = 0x9E3779B97F4A7C15
# More than can end during the longest stall.
_WAITING_LINES = 4096
# No end word of a detector has this bit set.
_LINE_MARK = 1 << 63


class Probe(wiring.Component):
    """For each line of the overlay's video, it adds a word with `tlast` to the output: the mark,
    and a hash of the beats. The video pauses when the output does, unless it is a camera's.
    """

    def __init__(self, options: Options) -> None:
        self.options = options
        super().__init__(detector_ports(options.model_copy(update={"overlay": False})))

    def elaborate(self, platform: object) -> Module:
        m, joined = Module(), {name: getattr(self, name) for name in self.signature.members}
        clock_from_ports(m, self)
        m.submodules.merged = merged = StreamRegister(OUTPUT_BEAT)
        connect_axis(m, self, HITS, merged.o)
        joined |= self._merge(m, merged.i)
        m.submodules.detector = detector_instance(self.options, joined)
        return m

    def _merge(self, m: Module, out: stream.Interface) -> dict[str, Signal]:
        inner = {
            name: Signal(member.shape, name=f"inner_{name}")
            for name, member in detector_ports(self.options).items()
            if name.startswith((HITS, OVERLAY))
        }
        data, user, last, valid, ready = (
            inner[f"{OVERLAY}_t{name}"] for name in ("data", "user", "last", "valid", "ready")
        )
        so_far = Signal(64)
        mixed = ((so_far ^ data) * _MIXER)[:64]
        hashed = ((mixed ^ (mixed >> 32)) + user)[:64]
        m.submodules.lines = lines = Fifo(64, _WAITING_LINES)
        with m.If(valid & ready):
            m.d.sync += so_far.eq(Mux(last, 0, hashed))
        word = Cat(inner[f"{HITS}_tdata"], inner[f"{HITS}_tlast"])
        m.d.comb += [
            ready.eq(lines.i.ready & (getattr(self, f"{HITS}_tready") | bool(self.options.camera))),
            lines.i.valid.eq(valid & ready & last),
            lines.i.payload.eq(hashed | _LINE_MARK),
            lines.o.ready.eq(out.ready),
            inner[f"{HITS}_tready"].eq(out.ready & ~lines.o.valid),
            out.valid.eq(lines.o.valid | inner[f"{HITS}_tvalid"]),
            out.payload.eq(Mux(lines.o.valid, Cat(lines.o.payload, Const(1)), word)),
        ]
        return inner


def line_hashes(lines: NDArray[np.uint8], beat_bytes: int) -> NDArray[np.uint64]:
    """The probe's words for a frame, given a row of bytes for each of its lines."""
    beats = np.zeros((len(lines), lines.shape[1] // beat_bytes, 8), np.uint8)
    beats[:, :, :beat_bytes] = lines.reshape(len(lines), -1, beat_bytes)
    hashes = np.zeros(len(lines), np.uint64)
    for x, column in enumerate(beats.view("<u8")[:, :, 0].T):
        hashes = (hashes ^ column) * np.uint64(_MIXER)
        hashes ^= hashes >> 32
        hashes[:1] += x == 0
    return hashes | np.uint64(_LINE_MARK)


def take_lines(trace: Trace) -> NDArray[np.uint64]:
    """Remove the probe's words from a trace, which leaves the detector's packets."""
    lines, packets, pending = [], [], []
    for packet in trace.packets:
        if packet.words[-1] >= _LINE_MARK:
            lines.append(packet.words[-1])
            pending.append(packet.words[:-1])
        else:
            packets.append(OutputPacket(np.concatenate([*pending, packet.words]), packet.cycle))
            pending = []
    trace.packets = packets
    if extra := sum(map(len, pending)):
        trace.failure = trace.failure or f"{extra} words came after the last packet's end"
    return np.array(lines, np.uint64)
