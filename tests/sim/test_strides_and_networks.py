"""Circuits for models with a stride, a border or a network, against brute force."""

import numpy as np
import pytest

from haarware.hdl.detector.generate import design_plan, generate
from haarware.hdl.lib.words import word_hits
from haarware.sim.detector import frame_beats, run_detector
from haarware.sim.streams import Conditions
from support import oracle
from support.cascades import random_cascade, random_picture
from support.networks import changed, with_network


def assert_exact(cascade, frame, rng, folder, **options):
    pictures = [random_picture(rng, *frame) for _ in range(3)]
    design = generate(cascade, frame, folder, samples=pictures, **options)
    plan, sizes = design_plan(design), (options.get("min_size"), options.get("max_size"))
    wanted = [sorted(oracle.hits(cascade, picture, *sizes)) for picture in pictures]
    assert all(wanted)
    frames = [frame_beats(plan, picture) for picture in pictures]
    # A frame that is cut short must leave nothing behind.
    stimulus = [frames[0][: len(frames[0]) // 2], *frames]
    for stalls in (0.3, 0):
        trace = run_detector(
            plan, design.verilog(), stimulus, 4, conditions=Conditions(stalls, stalls)
        )
        assert trace.failure is None
        for packet, hits in zip(trace.packets[1:], wanted, strict=True):
            found = word_hits(packet.words[:-1], with_class=bool(cascade.classes))
            assert sorted(map(tuple, found.tolist())) == hits
            assert packet.words[-1] == len(hits)
    taken = trace.packets[-1].cycle - trace.packets[1].cycle
    assert taken <= 2 * design.report.worst_case_cycles_per_frame


@pytest.mark.parametrize(
    ("window", "frame", "stride", "border", "options"),
    [
        ((6, 6), (23, 19), 2, 3, {"unrolled": 3, "lanes": 2}),
        ((8, 9), (24, 31), 2, 4, {"unrolled": 2, "lanes": 3, "pixels_per_clock": 2, "min_size": 9}),
        ((4, 5), (17, 11), 1, 2, {"unrolled": 6, "lanes": 4}),
    ],
)
def test_strides_and_borders(window, frame, stride, border, options, tmp_path):
    rng = np.random.default_rng(sum(frame))
    cascade = random_cascade(rng, window, stages=2, stumps_per_stage=3, keep=0.8, telling=True)
    assert_exact(changed(cascade, stride=stride, border=border), frame, rng, tmp_path, **options)


@pytest.mark.parametrize(
    ("window", "fields", "options"),
    [
        ((8, 6), {"stride": 2, "border": 2, "corrects": True, "classes": 3}, {"unrolled": 2}),
        ((5, 7), {}, {"unrolled": 4, "lanes": 2, "engines": 2}),
    ],
)
def test_networks(window, fields, options, tmp_path):
    rng = np.random.default_rng(sum(window))
    cascade = random_cascade(rng, window, stages=2, stumps_per_stage=2, keep=0.6)
    model = with_network(rng, cascade, plans=[[((3, 3), 2, 3)]], **fields)
    assert_exact(model, (26, 20), rng, tmp_path, multipliers=4, **options)
