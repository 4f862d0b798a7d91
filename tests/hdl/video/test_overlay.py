"""The overlay alone: boxes that no small model gives, at times that no detector keeps to."""

from typing import NamedTuple

import numpy as np
import pytest
from amaranth.sim import Simulator

from haarware.geometry import Size
from haarware.grouping import Box
from haarware.hdl.lib.raster import Raster
from haarware.hdl.system.reference import outlined
from haarware.hdl.video.grouping import Grouping
from haarware.hdl.video.overlay import Overlay, OverlaySpec

FRAME = Size(36, 6)
BLANK = np.zeros(FRAME[::-1], np.uint8)
EDGES = [Box(0, 0, 1, 6, 1), Box(35, 1, 1, 1, 1), Box(11, 0, 20, 6, 1)]
OTHERS = [Box(3, 0, 2, 4, 1), Box(14, 5, 5, 1, 1), Box(31, 2, 5, 4, 1)]


class Run(NamedTuple):
    lines: list[list[int]]
    delays: set[int]
    missed: int


def run(frames, lists, *, live, per_beat=1, line_cycles=0, frame_gap=0, stalls=0.0):
    """`frames` are lists of lines. `lists` are (cycle, boxes); each is offered from its cycle."""
    grouping = Grouping(FRAME, Size(4, 4), 1, 1, 64, (Size(4, 4),), 0)
    overlay = Overlay(OverlaySpec(Raster(FRAME, per_beat), False, grouping, live))
    rng, entered, left, lines, missed = np.random.default_rng(0), [], [], [[]], []
    beats = sum(len(line) for frame in frames for line in frame) // per_beat

    async def put(ctx, port, payload):
        ctx.set(port.payload, payload)
        ctx.set(port.valid, 1)
        await ctx.tick().until(port.ready)
        ctx.set(port.valid, 0)

    async def idle(ctx, cycles):
        for _ in range(cycles):
            await ctx.tick()

    async def video(ctx):
        for frame in frames:
            for y, line in enumerate(frame):
                for x in range(0, len(line), per_beat):
                    word = int.from_bytes(bytes(line[x : x + per_beat]), "little")
                    last = x + per_beat == len(line) and len(line) != 3 * per_beat
                    await put(ctx, overlay.i, {"data": word, "user": x == y == 0, "last": last})
                await idle(ctx, line_cycles - len(line) // per_beat)
            await idle(ctx, frame_gap)

    async def boxes(ctx):
        for cycle, found in lists:
            await idle(ctx, cycle - len(missed))
            for x, y, width, height, _ in found:
                edges = {"left": x, "top": y, "right": x + width, "bottom": y + height}
                await put(ctx, overlay.boxes, {"edges": edges})
            await put(ctx, overlay.boxes, {"end": 1})

    async def screen(ctx):
        i, o = overlay.i, overlay.o
        ticks = ctx.tick().sample(i.valid & i.ready, o.valid & o.ready, o.payload, overlay.missed)
        while len(left) < beats:
            assert len(missed) < 20_000, "the overlay hung"
            ctx.set(o.ready, rng.random() >= stalls)
            _, _, enters, leaves, beat, misses = await ticks
            missed.append(misses)
            entered.extend([len(missed)] * enters)
            if leaves:
                left.append(len(missed))
                lines.extend([[]] if beat.user and lines[-1] else [])
                lines[-1] += beat.data.to_bytes(per_beat, "little")
                lines.extend([[]] if beat.last else [])

    simulator = Simulator(overlay)
    simulator.add_clock(1e-6)
    for bench in (video, boxes):
        simulator.add_testbench(bench, background=True)
    simulator.add_testbench(screen)
    simulator.run()
    return Run(lines[:-1], set(np.subtract(left, entered[: len(left)])), sum(missed))


def drawn(*lists):
    return [line for boxes in lists for line in outlined(BLANK, boxes).tolist()]


@pytest.mark.parametrize(("per_beat", "stalls"), [(1, 0.5), (3, 0), (6, 0.8)])
def test_each_frame_waits_for_the_boxes_of_the_one_before(per_beat, stalls):
    lists = [(0, EDGES), (1500, []), (0, OTHERS)]
    result = run([BLANK.tolist()] * 4, lists, live=False, per_beat=per_beat, stalls=stalls)
    assert result.lines == drawn([], EDGES, [], OTHERS)
    assert not result.missed


@pytest.mark.parametrize("live", [False, True])
def test_broken_frames_pass_as_they_are_and_spoil_no_other(live):
    whole = BLANK.tolist()
    # A line of three beats has no end.
    broken = [[*whole[:2], [7] * 3], [*whole[:5], [7] * 3], [*whole, [7] * 36], [[7] * 50, [7] * 5]]
    frames = [whole, *(frame for bad in broken for frame in (bad, whole))]
    pace = {"line_cycles": 70, "frame_gap": 100} if live else {"stalls": 0.5}
    result = run(frames, [(0, EDGES)] * len(frames), live=live, **pace)
    assert list(map(len, result.lines)) == [len(line) for frame in frames for line in frame]
    ends = np.cumsum(list(map(len, frames)))[2::2]
    for end in ends:
        # Live video has no time to mark the first line of a frame that starts early.
        assert result.lines[end - 6 + live : end] == drawn(EDGES)[live:]


PACE = {"live": True, "line_cycles": 60, "frame_gap": 100}
PERIOD = 6 * 60 + 100


def test_live_video_shows_the_newest_boxes_that_were_ready():
    lists = [(370, EDGES), (2 * PERIOD + 100, OTHERS), (2 * PERIOD + 200, EDGES)]
    lists.append((4 * PERIOD + 370, []))
    result = run([BLANK.tolist()] * 6, lists, **PACE)
    # The second list is late, and the third comes while the second still waits.
    assert result.lines == drawn([], EDGES, EDGES, OTHERS, OTHERS, [])
    assert result.delays == {Overlay.LATENCY} and not result.missed


@pytest.mark.parametrize("early", range(20, 50, 3))
def test_boxes_that_race_a_frame_are_on_all_of_it_or_none(early):
    result = run([BLANK.tolist()] * 3, [(PERIOD - early, EDGES)], **PACE)
    assert result.lines in (drawn([], EDGES, EDGES), drawn([], [], EDGES))
    assert result.delays == {Overlay.LATENCY} and not result.missed


def test_live_video_keeps_its_delay_when_there_is_no_time_to_draw():
    crowd = [Box(x, 2, 4, 3, 1) for x in range(0, 32, 2)]
    result = run([BLANK.tolist()] * 3, [(200, crowd)], **PACE)
    assert result.delays == {Overlay.LATENCY} and result.missed
    for line, wanted in zip(result.lines, drawn([], crowd, crowd), strict=True):
        assert line in (wanted, [0] * FRAME.width)
