"""The grouper alone, on hits that no small frame could give."""

import numpy as np
import pytest

from haarware.geometry import Size
from haarware.grouping import group_for, group_hits
from haarware.hdl.lib.words import END_WORD
from haarware.hdl.system.options import Options
from haarware.hdl.system.plan import Plan
from haarware.hdl.video.words import Flag, by_score, word_boxes
from haarware.sim.grouper import GrouperBench
from haarware.sim.streams import Conditions
from support.cascades import accept_all
from support.hits import clustered_hits
from support.networks import random_model

CAPACITY, THRESHOLD, TOP_SCORE = 3000, 3, 2**15 - 1
CASCADE = accept_all((24, 14)).model_copy(update={"score_base": TOP_SCORE - 3})
PLAN = Plan(
    CASCADE, Options(frame=(8192, 1080), boxes=True, max_hits=CAPACITY, min_score=THRESHOLD)
)


@pytest.fixture(scope="module")
def run():
    bench = GrouperBench(PLAN)

    def run(frames, faults=0, stalls=0.3):
        trace = bench.run(frames, faults=faults, conditions=Conditions(stalls, stalls))
        assert trace.failure is None
        ends = [END_WORD.from_bits(int(packet.words[-1])) for packet in trace.packets]
        boxes = [by_score(word_boxes(packet.words[:-1])) for packet in trace.packets]
        assert [end.count for end in ends] == [len(found) for found in boxes]
        return boxes, [end.faults for end in ends]

    return run


def grouped(hits):
    return group_hits(hits, PLAN.window, min_score=THRESHOLD)


def scattered(seed, count, top_score=TOP_SCORE):
    return clustered_hits(np.random.default_rng(seed), PLAN.frame, PLAN.window, count, top_score)


@pytest.mark.parametrize("stalls", [0, 0.4])
@pytest.mark.parametrize("top_score", [2, 40, TOP_SCORE])
def test_boxes_are_those_of_software(run, stalls, top_score):
    frames = [scattered(count, count, top_score) for count in (300, 0, 1, 2, 3, 0, 0, 17, 1200)]
    boxes, flags = run(frames, stalls=stalls)
    assert boxes == [grouped(hits) for hits in frames]
    assert len(boxes[-1]) >= 64
    assert not any(flags)


def test_sums_hold_a_full_store_of_top_scores_in_the_far_corner(run):
    hits = np.tile([0, 8192 - 24, 1080 - 14, TOP_SCORE], (CAPACITY, 1))
    assert run([hits]) == ([[(8192 - 24, 1080 - 14, 24, 14, CAPACITY * TOP_SCORE)]], [0])


@pytest.mark.parametrize("count", [CAPACITY + 1, 2 * CAPACITY])
def test_too_many_hits_are_flagged_and_grouped_in_batches(run, count):
    crowd, after = scattered(1, count), scattered(2, 50)
    boxes, flags = run([crowd, after])
    assert sorted(boxes[0]) == sorted(grouped(crowd[:CAPACITY]) + grouped(crowd[CAPACITY:]))
    assert boxes[1] == grouped(after)
    assert flags == [Flag.TOO_MANY_HITS, 0]


def test_a_store_full_of_lone_hits_takes_nearly_the_longest_time():
    hits = np.array([(0, 13 * (n % 600), 8 * (n // 600), TOP_SCORE) for n in range(CAPACITY)])
    (packet,) = GrouperBench(PLAN).run([hits]).packets
    assert len(packet.words) == 2 * CAPACITY + 1
    assert 0.99 < packet.cycle / PLAN.grouper.most_cycles(CAPACITY) <= 1


def test_the_bound_allows_for_the_closest_seeds_and_no_more():
    plan = Plan(CASCADE, Options(frame=(102, 62), boxes=True))
    every_window = [(0, x, y, 1) for x in range(102 - 24 + 1) for y in range(62 - 14 + 1)]
    assert len(group_hits(every_window, plan.window)) == plan.grouper.grouping.most_seeds == 49


def test_the_cores_faults_reach_the_end_word(run):
    assert run([scattered(3, 20), scattered(3, 0)], faults=0b1010)[1] == [0b1010] * 2


def outermost(model, level):
    """Where a correction can take the windows in a level's corners."""
    (width, height), border = model.window, model.border
    for x in (-border - 4, level.width + border - width + 4):
        for y in (-border - 4, level.height + border - height + 4):
            yield level.number, x, y
            for step, ratio in ((1, 52429), (-1, 81920))[: 1 + bool(level.number)]:
                moved = (
                    (((2 * place + side) * ratio + 2**16 >> 16) - side) >> 1
                    for place, side in ((x, width), (y, height))
                )
                yield level.number + step, *moved


@pytest.mark.parametrize("boxes", [[(7, 20)], [(12, 10), (24, 20), (1, 3), (7, 20), (12, 10)]])
def test_classes_and_hits_outside_the_frame_group_as_in_software(boxes):
    rng, frame = np.random.default_rng(len(boxes)), Size(1900, 1000)
    model = random_model(
        rng, (12, 10), classes=len(boxes), boxes=boxes, border=5, corrects=True, colour=None
    )
    plan = Plan(model, Options(frame=frame, boxes=True, min_score=0))
    corners = [place for level in plan.levels for place in outermost(model, level)]

    def rows(places, top_score):
        scores = rng.integers(1, top_score + 1, len(places))
        kinds = rng.integers(len(boxes), size=len(places))
        return np.column_stack([places, scores, kinds])[:, : 4 + bool(model.classes)]

    # Hits that are equal in place, and some in all else too.
    crowd = np.tile(clustered_hits(rng, frame, model.window, 300, 1)[:, :3], (2, 1))
    frames = [rows([place], 9) for place in corners]
    frames += [rows([*corners, *crowd], top) for top in (2, model.max_hit_score)]
    trace = GrouperBench(plan).run(frames, conditions=Conditions(0.2, 0.2))
    assert trace.failure is None
    found = [by_score(word_boxes(packet.words[:-1], model.classes)) for packet in trace.packets]
    wanted = [group_for(model, hits, frame) for hits in frames]
    assert list(map(repr, found)) == list(map(repr, wanted))
    assert [] in found and len(found[-1]) > 20
    assert {box.class_name for box in found[-1]} == set(model.classes or [None])
