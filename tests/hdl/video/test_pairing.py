"""Beats come out of their pairs as they went in."""

import numpy as np
import pytest
from amaranth import Module
from amaranth.lib import wiring
from amaranth.sim import Simulator

from haarware.hdl.lib.streams import Fifo
from haarware.hdl.video.pairing import Pairer, Unpairer, pair_layout


@pytest.mark.parametrize("flagged", [0.02, 0.5])
def test_every_beat_and_flag_survives_and_plain_beats_share_words(flagged):
    m, rng = Module(), np.random.default_rng(0)
    m.submodules.pairer = pairer = Pairer(1)
    m.submodules.queue = queue = Fifo(pair_layout(1), 4)
    m.submodules.unpairer = unpairer = Unpairer(1)
    wiring.connect(m, pairer.o, queue.i)
    wiring.connect(m, queue.o, unpairer.i)
    flags = rng.integers(1, 8, 600) * (rng.random(600) < flagged)
    flags[-1] = 2
    beats = (rng.integers(0, 256, 600) | flags << 8).tolist()
    received, words = [], []

    async def bench(ctx):
        sent = 0
        for _ in range(4 * len(beats)):
            offers = sent < len(beats) and rng.random() < 0.7
            ctx.set(pairer.i.valid, offers)
            ctx.set(pairer.i.payload.as_value(), beats[sent] if offers else int(rng.integers(2048)))
            ctx.set(unpairer.o.ready, rng.random() < 0.6)
            sent += ctx.get(pairer.i.valid & pairer.i.ready)
            words.append(ctx.get(queue.i.valid & queue.i.ready))
            if ctx.get(unpairer.o.valid & unpairer.o.ready):
                received.append(ctx.get(unpairer.o.payload.as_value()))
            await ctx.tick()

    simulator = Simulator(m)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    assert received == beats
    assert sum(words) <= len(beats) / 2 + np.count_nonzero(flags)
