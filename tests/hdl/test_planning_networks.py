"""The planner and the cycle model, for a model with a network."""

import numpy as np
import pytest

from haarware.hdl.detector.generate import design_plan, generate, propose
from haarware.sim.detector import verify
from support.cascades import random_cascade, random_picture
from support.networks import with_network


def test_the_planner_gives_a_network_the_multipliers_that_the_rate_needs():
    rng = np.random.default_rng(0)
    cascade = random_cascade(rng, (8, 8), stages=1, stumps_per_stage=2, keep=0.3)
    model = with_network(rng, cascade, plans=[[((3, 3), 1, 16), ((3, 3), 1, 16)]], largest=7)
    request = {"samples": [random_picture(rng, 64, 48)], "clock_mhz": 100}
    cycles = propose(model, (64, 48), multipliers=16, **request).estimate.crowded_cycles
    for share, multipliers in (0.95, 16), (1.3, 32), (6, 128):
        plan = propose(model, (64, 48), fps=share * 100e6 / cycles, **request).estimate.plan
        assert plan.options.multipliers == multipliers


def test_the_estimate_counts_the_network_s_time(tmp_path):
    rng = np.random.default_rng(1)
    cascade = random_cascade(rng, (6, 6), stages=2, stumps_per_stage=2, keep=0.7)
    plans = [[((2, 2), 2, 4)], [((3, 3), 1, 4)]]
    model, picture = with_network(rng, cascade, plans=plans, stride=2), random_picture(rng, 64, 48)
    design = generate(model, (64, 48), tmp_path, samples=[picture], multipliers=4, unrolled=2)
    taken = verify(design, [picture] * 3).frames[-1].cycles
    assert taken > 3 * design_plan(design).pyramid_pixels
    assert design.report.cycles_per_frame == pytest.approx(taken, rel=0.05)
