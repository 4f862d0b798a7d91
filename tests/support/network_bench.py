"""Runs the network circuit alone, on windows that need not come from a cascade."""

from typing import NamedTuple

import numpy as np
from amaranth.sim import Simulator

from haarware.hdl.detector.network.core import NetworkCore
from haarware.hdl.detector.network.plan import NetworkPlan
from haarware.hdl.detector.network.ports import HitRange
from support import oracle
from support.cascades import random_picture

PLACES = range(-64, 4096)


class Proposal(NamedTuple):
    hit: tuple[int, int, int, int]
    window: np.ndarray


def plan_for(model, **options):
    hits = HitRange(20, PLACES, PLACES, 15, model.max_contrast.bit_length(), 4)
    return NetworkPlan(model.network, model.window, len(model.classes) or 1, hits, **options)


def random_proposal(rng, model, window=None):
    if window is None:
        window = random_picture(rng, *model.window)
    x, y = (int(rng.choice([PLACES[0], PLACES[-1], -1, *rng.integers(0, 700, 3)])) for _ in "xy")
    score = oracle.judge(model, window) or int(rng.choice([1, 9, 32767]))
    return Proposal((int(rng.choice([0, 1, 5, 7, 19])), x, y, score), window)


def expected_hits(model, proposals):
    hits = (oracle.decide(model, *proposal) for proposal in proposals)
    return sorted((*hit, 0)[:5] for hit in hits if hit)


def run_network(plan, model, frames, *, stalls=0.0, seed=0):
    """Each frame's sorted hits, and the cycles in which `backlog` fell. Frame n has mark n."""
    core, rng = NetworkCore(plan), np.random.default_rng(seed)
    found, judged = [[]], []

    async def pause(ctx):
        while rng.random() < stalls:
            await ctx.tick()

    async def offer(ctx, **fields):
        await pause(ctx)
        ctx.set(core.i.payload, fields)
        ctx.set(core.i.valid, 1)
        await ctx.tick().until(core.i.ready)
        ctx.set(core.i.valid, 0)
        ctx.set(core.i.payload.as_value(), -1)

    async def send(ctx):
        spare = -model.window.height % plan.pixels_per_beat
        for mark, proposals in enumerate(frames):
            for (level, x, y, score), window in proposals:
                contrast = oracle.contrast(model, window)
                await offer(ctx, level=level, x=x, y=y, score=score, contrast=contrast)
                columns = np.pad(window.T, ((0, 0), (0, spare)), constant_values=201)
                for beat in columns.reshape(-1, plan.pixels_per_beat).tolist():
                    await pause(ctx)
                    ctx.set(core.pixels, {"valid": 1, "column": beat})
                    await ctx.tick()
                    ctx.set(core.pixels, {"valid": 0, "column": [77] * len(beat)})
            await offer(ctx, end=1, mark=mark % 16)

    async def receive(ctx):
        longest = sum(plan.stage_cycles) + 3 * plan.load_cycles + 300
        patience = int(longest * (sum(map(len, frames)) + len(frames)) / (1 - stalls))
        waiting, before = None, 0
        ticks = ctx.tick().sample(core.o.valid, core.o.ready, core.o.payload, core.backlog)
        for cycle in range(patience):
            # Long blocks, so that the queues fill.
            if cycle % 256 == 0:
                blocked = rng.random() < stalls
            ctx.set(core.o.ready, not blocked and rng.random() >= stalls)
            _, _, valid, ready, word, backlog = await ticks
            assert waiting is None or (valid and word == waiting), "a word was withdrawn"
            assert backlog <= plan.capacity
            judged.extend([cycle] * (before - backlog))
            waiting, before = word if valid and not ready else None, backlog
            if valid and ready and word.end:
                assert word.mark == (len(found) - 1) % 16
                found.append([])
            elif valid and ready:
                found[-1].append((word.level, word.x, word.y, word.score, word.class_index))
            if len(found) > len(frames):
                assert backlog == 0
                return
        raise AssertionError("the circuit hung")

    simulator = Simulator(core)
    simulator.add_clock(1e-6)
    simulator.add_testbench(send, background=True)
    simulator.add_testbench(receive)
    simulator.run()
    return [sorted(hits) for hits in found[:-1]], judged
