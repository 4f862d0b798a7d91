"""Unbounded proofs, by Yosys and its ABC, that the stream buffers behave as queues.

The handshakes and the data are free inputs. A checker follows one word of the solver's choosing
through the buffer, so a lost, repeated, changed or reordered word is a counterexample.
"""

import pytest
from amaranth import Module, ResetSignal, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.lib.streams import Fifo, SkidBuffer, StreamRegister
from haarware.hdl.output.verilog import to_verilog
from support.proofs import never_high


class Checker(wiring.Component):
    valid: In(1)
    data: In(1)
    ready: In(1)
    follow: In(1)
    broken: Out(1)

    def __init__(self, buffer, capacity, latency):
        self.buffer, self.capacity, self.latency = buffer, capacity, latency
        super().__init__()

    def elaborate(self, platform):
        m = Module()
        m.submodules.buffer = buffer = self.buffer
        i, o = buffer.i, buffer.o
        m.d.comb += [i.valid.eq(self.valid), i.payload.eq(self.data), o.ready.eq(self.ready)]
        pushed, popped = i.valid & i.ready, o.valid & o.ready

        held, ahead, starved = Signal(4), Signal(4), Signal(3)
        following, word, stalled, offered = Signal(), Signal(), Signal(), Signal()
        m.d.sync += [
            held.eq(held + pushed - popped),
            stalled.eq(o.valid & ~o.ready),
            offered.eq(o.payload & o.valid),
            starved.eq((starved + 1) * ((held > 0) & ~o.valid)),
        ]
        with m.If(~following & self.follow & pushed):
            m.d.sync += [following.eq(1), word.eq(self.data), ahead.eq(held - popped)]
        with m.Elif(following & popped):
            m.d.sync += [following.eq(ahead > 0), ahead.eq(ahead - (ahead > 0))]
        m.d.comb += self.broken.eq(
            ~(
                ResetSignal()
                | (held <= self.capacity)
                & (~o.valid | (held > 0))
                & (starved < self.latency)
                & (~stalled | o.valid & (o.payload == offered))
                & (~(following & (ahead == 0) & o.valid) | (o.payload == word))
            )
        )
        return m


def holds_for_ever(checker, folder):
    """Whether no run, however long, from any RAM contents and with any resets, breaks a rule."""
    (folder / "checker.v").write_text(to_verilog(checker, "top"))
    return never_high(folder, "read_verilog checker.v; prep -flatten -top top; memory")


@pytest.mark.parametrize(
    ("make", "capacity", "latency"),
    [
        (lambda: StreamRegister(1), 1, 1),
        (lambda: SkidBuffer(1), 2, 1),
        (lambda: Fifo(1, 4), 5, Fifo.LATENCY),
        (lambda: Fifo(1, 8), 9, Fifo.LATENCY),
    ],
    ids=["register", "skid", "fifo of 4", "fifo of 8"],
)
def test_buffers_keep_the_handshake_and_every_word(make, capacity, latency, tmp_path):
    assert holds_for_ever(Checker(make(), capacity, latency), tmp_path)


@pytest.mark.parametrize(("capacity", "latency"), [(4, Fifo.LATENCY), (5, Fifo.LATENCY - 1)])
def test_the_proof_can_fail(capacity, latency, tmp_path):
    assert holds_for_ever(Checker(Fifo(1, 4), capacity, latency), tmp_path) is False
