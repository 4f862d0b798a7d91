"""The grouper alone, on hits that no small frame could give."""

import numpy as np
import pytest

from haarware.grouping import group_hits
from haarware.hdl.lib.words import END_WORD
from haarware.hdl.system.options import Options
from haarware.hdl.system.plan import Plan
from haarware.hdl.video.words import Flag, by_score, word_boxes
from haarware.sim.grouper import GrouperBench
from haarware.sim.streams import Conditions
from support.cascades import accept_all
from support.hits import clustered_hits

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
