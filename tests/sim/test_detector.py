"""The emitted Verilog against the reference and against brute force."""

import re
import shutil

import numpy as np
import pytest

from haarware.hdl.detector.generate import generate
from haarware.hdl.lib.words import hit_words
from haarware.hdl.output.design import open_design
from haarware.hdl.system.reference import Expected
from haarware.hdl.video.words import Flag
from haarware.model.cascade import Cascade, Stage, Stump
from haarware.sim.comparison import word_differences
from haarware.sim.compiler import Simulator
from haarware.sim.detector import verify
from support import oracle
from support.cascades import (
    PAINTERS,
    accept_all,
    extreme_pictures,
    patchy_picture,
    random_cascade,
    random_picture,
)
from support.circuits import as_set
from support.needs import needs_tool

CONFIGURATIONS = [
    ((8, 6), (41, 33), {"unrolled": 12}),
    ((4, 4), (23, 17), {"unrolled": 1, "lanes": 3, "engines": 2}),
    ((5, 11), (32, 47), {"unrolled": 6, "lanes": 2, "pixels_per_clock": 4, "min_size": 7}),
    ((13, 9), (24, 40), {"unrolled": 3, "lanes": 6, "engines": 3, "pixels_per_clock": 8}),
    ((6, 6), (45, 30), {"unrolled": 12, "lanes": 4, "pixels_per_clock": 3, "max_size": 12}),
    ((8, 7), (8, 7), {"unrolled": 11, "pixels_per_clock": 8, "name": "one_window"}),
]


@pytest.mark.parametrize(("window", "frame", "options"), CONFIGURATIONS)
def test_random_cascades_are_bit_exact(window, frame, options, tmp_path):
    rng = np.random.default_rng(sum(window + frame))
    cascade = random_cascade(rng, window, keep=0.75, telling=options.get("engines") == 2)
    design = generate(cascade, frame, tmp_path, **options)
    count = 30 if window == frame else 2
    pictures = [*extreme_pictures(*frame), *(paint(rng, *frame) for paint in PAINTERS)]
    pictures += [random_picture(rng, *frame) for _ in range(count)]
    for stalls in (False, True):
        result = verify(design, pictures, stalls=stalls, seed=stalls)
        assert result.mismatches == []
        assert sum(len(frame.hits) for frame in result.frames[-count:]) > 0
        sizes = options.get("min_size"), options.get("max_size")
        assert as_set(result.frames[-1].hits) == set(oracle.hits(cascade, pictures[-1], *sizes))


def test_sums_at_their_bounds(tmp_path):
    """White and half-white windows drive features, contrast and scores to their extremes."""
    whole, half = (0, 0, 16, 16), (0, 0, 8, 16)
    features = [[(*whole, 16)] * 3, [(*whole, -16)] * 3, [(*whole, -1), (*half, 2)], [(*half, 0)]]
    stumps = [
        Stump(rects=rects, threshold=threshold, votes=(-(2**24), 2**24 + number), floor=-(2**28))
        for threshold in (2**31 - 1, -(2**31) + 1)
        for number, rects in enumerate(features)
    ]
    cascade = Cascade(
        window=(16, 16),
        contrast_shift=0,
        min_contrast=0,
        threshold_shift=24,
        score_shift=14,
        stages=[Stage(carry=True, stumps=stumps)],
    )
    pictures = extreme_pictures(24, 20)
    result = verify(generate(cascade, (24, 20), tmp_path, unrolled=4), pictures)
    assert result.mismatches == []
    for picture, frame in zip(pictures, result.frames, strict=True):
        assert as_set(frame.hits) == set(oracle.hits(cascade, picture)) != set()


@pytest.mark.parametrize(("unrolled", "engines", "lanes"), [(6, 1, 1), (1, 3, 2)])
def test_no_frame_exceeds_the_worst_case(unrolled, engines, lanes, tmp_path):
    options = {"unrolled": unrolled, "engines": engines, "lanes": lanes}
    design = generate(accept_all(stumps=6), (60, 40), tmp_path, **options)
    result = verify(design, [random_picture(np.random.default_rng(0), 60, 40)] * 3)
    assert result.mismatches == []
    measured, report = result.frames[-1].cycles, design.report
    assert measured <= report.worst_case_cycles_per_frame < 1.4 * measured
    assert report.cycles_per_frame == pytest.approx(measured, rel=0.1)
    if unrolled == 6:
        assert report.cycles_per_frame == report.worst_case_cycles_per_frame == measured


@pytest.mark.parametrize(
    ("frame", "options"),
    [((39, 26), {}), ((30, 21), {"max_size": 8}), ((40, 26), {"pixels_per_clock": 2})],
    ids=["the last row yields none", "one level", "wide beats"],
)
def test_with_everything_unrolled_the_cycles_are_exact(frame, options, tmp_path):
    design = generate(accept_all(), frame, tmp_path, **options)
    result = verify(design, [random_picture(np.random.default_rng(0), *frame)] * 4)
    assert result.frames[-1].cycles == design.report.worst_case_cycles_per_frame


def test_the_scan_runs_on_while_survivors_wait(tmp_path):
    rng = np.random.default_rng(3)
    cascade = accept_all(stumps=6).model_copy(update={"min_contrast": 2})
    picture = patchy_picture(rng, 100, 40)
    design = generate(cascade, (100, 40), tmp_path, unrolled=1, samples=[picture])
    result = verify(design, [picture] * 3)
    assert result.mismatches == []
    assert result.frames[-1].cycles <= 1.02 * design.report.cycles_per_frame


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    rng = np.random.default_rng(5)
    folder = tmp_path_factory.mktemp("circuit") / "a folder, with é"
    cascade = random_cascade(rng, (5, 4), stages=2, stumps_per_stage=2, keep=0.8)
    return generate(cascade, (40, 12), folder, unrolled=2), random_picture(rng, 40, 12)


def test_a_changed_constant_is_caught(small, tmp_path):
    design, picture = small
    copy = open_design(shutil.copytree(design.folder, tmp_path / "copy"))
    # The first word of the tail's table of stumps; its top bits are flags and votes.
    changed, count = re.subn(
        r"(stumps\[0\] = (\d+)'h)([0-9a-f]+)",
        lambda match: f"{match[1]}{int(match[3], 16) ^ 1 << int(match[2]) - 5:x}",
        copy.verilog_path.read_text(),
    )
    assert count == 1
    copy.verilog_path.write_text(changed)
    result = verify(copy, [picture])
    assert not result.bit_exact
    assert re.fullmatch(
        r"frame 0: level \d, x \d+, y \d+: circuit .+, reference .+", result.mismatches[0]
    )


def test_a_circuit_that_hangs_is_stopped(small, tmp_path):
    design, picture = small
    copy = open_design(shutil.copytree(design.folder, tmp_path / "copy"))
    text = copy.verilog_path.read_text()
    copy.verilog_path.write_text(text.replace("assign rst = ~ aresetn;", "assign rst = 1'b1;"))
    assert "no progress" in verify(copy, [picture]).mismatches[0]


def test_cxxrtl_is_bit_exact_and_writes_waves(small, tmp_path):
    design, picture = small
    waves = tmp_path / "run é.vcd"
    result = verify(design, [picture] * 2, simulator=Simulator.CXXRTL, stalls=True, waves=waves)
    assert result.mismatches == []
    assert len(result.frames[0].hits) > 0
    assert "m_axis_hits_tdata" in waves.read_text()


@needs_tool("verilator")
def test_the_synthesised_netlist_is_bit_exact(small):
    design, picture = small
    result = verify(design, [picture] * 2, netlist=True, stalls=True)
    assert result.mismatches == []
    assert len(result.frames[0].hits) > 0


def test_pictures_of_another_size_are_fitted(small):
    design, picture = small
    result = verify(design, [picture, np.kron(picture, np.ones((2, 2), np.uint8))])
    assert [frame.fitted_from for frame in result.frames] == [None, (80, 24)]
    assert result.bit_exact


def test_differences_name_the_place_and_both_values():
    wanted = np.array([[0, 1, 2, 30], [1, 4, 5, 60], [2, 0, 0, 1]])
    found = np.array([[0, 1, 2, 31], [1, 7, 7, 9], [2, 0, 0, 1], [2, 0, 0, 1]])

    def differences(hits, end_word):
        words = np.append(hit_words(hits), np.uint64(end_word))
        return list(word_differences(words, Expected(wanted, None, Flag(0))))

    assert differences(wanted, 3) == []
    assert differences(found, 4 | 2 << 32) == [
        "the end word flags a fault: LONG_LINE",
        "level 0, x 1, y 2: circuit score 31, reference score 30",
        "level 1, x 4, y 5: circuit no hit, reference score 60",
        "level 1, x 7, y 7: circuit score 9, reference no hit",
        "level 2, x 0, y 0: circuit score 1 and score 1, reference score 1",
        "end word: circuit 0x0000000200000004, reference 0x0000000000000003",
    ]
