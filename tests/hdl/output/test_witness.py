"""A frame with hits, for any model."""

import subprocess

import numpy as np
import pytest

import haarware
from haarware.grouping import group_hits
from haarware.hdl.output.witness import _ascent, _SmoothModel, find_witness
from haarware.hdl.system.options import Options
from haarware.hdl.system.plan import Plan
from support.cascades import accept_all, random_cascade, random_picture
from support.needs import needs_tool
from support.networks import changed, with_network
from support.photos import stock_cascade
from support.spots import SPOTS, spotted

MODELS = {
    "face": "face-cascade",
    "eye": stock_cascade("eye"),
    "profile": stock_cascade("profileface"),
    "spots": SPOTS,
    "random": random_cascade(np.random.default_rng(0), stages=6, stumps_per_stage=5, keep=0.4),
}
BLANK = np.zeros((12, 16), np.uint8)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("options", [{}, {"min_size": 45}, {"boxes": True}])
def test_a_frame_is_drawn_in_which_software_finds_something(name, options):
    cascade = haarware.load_model(MODELS[name])
    frame = find_witness(Plan(cascade, Options(frame=(90, 70), **options)))
    hits = haarware.Detector(cascade, min_size=options.get("min_size")).hits(frame)
    assert frame.shape == (70, 90) and len(hits)
    assert "boxes" not in options or group_hits(hits, cascade.window, min_score=cascade.min_score)


def test_a_given_frame_is_preferred_unless_it_is_empty_or_overflows():
    crowd, few = spotted(0, 90, 70, spots=100), spotted(0, 90, 70, spots=1)
    plan = Plan(SPOTS, Options(frame=(90, 70), boxes=True, max_hits=64))
    assert find_witness(plan, [few * 0, crowd, few]) is few


def icarus(design):
    folder = design.folder / "testbench"
    command = ["iverilog", "-g2005", "haarware_detector_tb.v", design.verilog_path]
    subprocess.run(command, cwd=folder, check=True)
    return subprocess.check_output(["vvp", "a.out"], cwd=folder, text=True)


@needs_tool("iverilog")
@pytest.mark.parametrize("boxes", [False, True])
def test_the_testbench_has_results_though_the_sample_has_none(tmp_path, boxes):
    printed = icarus(haarware.generate(SPOTS, (16, 12), tmp_path, samples=[BLANK], boxes=boxes))
    assert printed.startswith("PASS") and " of 0 " not in printed


@needs_tool("iverilog")
def test_a_testbench_that_can_have_no_result_fails_and_generate_says_so(tmp_path):
    said = []
    design = haarware.generate(
        SPOTS, (16, 12), tmp_path, boxes=True, min_score=10**6, progress=said.append
    )
    assert icarus(design).startswith("FAIL: nothing was compared")
    assert "testbench will fail" in said[-1]


@pytest.mark.parametrize("seed", [1, 2])
def test_the_drawing_climbs_past_a_network_that_rejects_all_noise(seed):
    rng = np.random.default_rng(seed)
    model = with_network(rng, accept_all((8, 8)), plans=[[((3, 3), 1, 8)]], keep=0.02)
    [stage] = model.network.stages
    strict = stage.model_copy(update={"floor": stage.floor + abs(stage.floor) // 2})
    model = changed(model, network=model.network.model_copy(update={"stages": (strict,)}))
    detector = haarware.Detector(model)
    assert not any(len(detector.hits(random_picture(rng, 8, 8))) for _ in range(200))
    assert any(len(detector.hits(drawn)) for drawn in _ascent(_SmoothModel(model), (8, 8), rng, 6))
