"""`verify` must not pass a broken circuit, hang, or harm a file, whatever it is given."""

import json
import re
import resource
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import haarware
from haarware import InputError
from haarware.firmware.driver import write_driver
from haarware.grouping import Box
from haarware.hdl.lib.words import hit_words
from haarware.hdl.output.design import open_design
from haarware.hdl.system.reference import Expected
from haarware.hdl.video.words import Flag, box_words
from haarware.sim import cache, detector
from haarware.sim.comparison import found_in, word_differences
from haarware.sim.streams import OutputPacket, Trace, simulate
from support.spots import SPOTS, spotted

BLANK, SPOTTED = np.zeros((12, 16), np.uint8), spotted(0, 16, 12)


@pytest.fixture(scope="module")
def design(tmp_path_factory):
    return haarware.generate(SPOTS, (16, 12), tmp_path_factory.mktemp("sound"), registers=True)


@pytest.fixture
def copy(design, tmp_path):
    return open_design(shutil.copytree(design.folder, tmp_path / "copy"))


@pytest.mark.parametrize("stalls", [False, True])
def test_a_picture_without_hits_is_followed_by_a_frame_with_some(design, stalls):
    result = haarware.verify(design, [BLANK], stalls=stalls)
    assert result.mismatches == []
    assert [len(frame.hits) for frame in result.frames] == [0]
    assert result.summary().startswith(f"bit-exact: {result.compared} hits in a drawn scene")
    assert result.compared > 0


def test_a_dead_output_and_a_zeroed_identity_are_both_caught(copy):
    text = copy.verilog_path.read_text()
    start = text.index("module haarware_detector(")
    end = text.index("endmodule", start)
    top = re.sub(r"\bm_axis_hits_tdata\b(?=\)| =)", "cut", text[start:end])
    top = top.replace("  input aclk;\n", "  input aclk;\n  wire [63:0] cut;\n")
    text = f"{text[:start]}{top}assign m_axis_hits_tdata = 0;\n{text[end:]}"
    copy.verilog_path.write_text(text.replace(f"32'd{0x48414152}", "32'd0"))
    mismatches = haarware.verify(copy, [BLANK]).mismatches
    assert mismatches[0].startswith("frame 1 (added): level 0")
    assert "registers: identity after reset: circuit 0x0, reference 0x48414152" in mismatches


def test_every_reading_of_a_register_counts(design, monkeypatch):
    """One simulation, whose record is then spoilt in each place in turn."""
    kept = []

    def once(*arguments, **keywords):
        kept[:] = kept or [simulate(*arguments, **keywords)]
        return kept[0]

    monkeypatch.setattr(detector, "simulate", once)
    assert haarware.verify(design, [SPOTTED]).bit_exact
    readings = kept[0].readings
    assert len(readings) > 80 and any(reading.irq for reading in readings)
    for place, right in enumerate(readings):
        for wrong in right._replace(value=right.value ^ 1), right._replace(irq=not right.irq):
            readings[place] = wrong
            assert not haarware.verify(design, [SPOTTED]).bit_exact, place
        readings[place] = right


def test_a_swapped_model_fails_even_if_it_finds_the_same(copy):
    haarware.save_model(SPOTS.model_copy(update={"min_score": 10}), copy.folder / "model.json")
    assert "model.json is not what the circuit" in haarware.verify(copy, [BLANK]).mismatches[-1]
    with pytest.raises(InputError, match="generate the circuit again"):
        write_driver(copy)


def test_a_circuit_that_can_report_nothing_fails(tmp_path):
    design = haarware.generate(SPOTS, (16, 12), tmp_path, boxes=True, min_score=10**6)
    [mismatch] = haarware.verify(design, [SPOTTED]).mismatches
    assert mismatch.startswith("nothing was compared")


def test_waves_replace_only_waves_and_a_full_disk_ends_the_run(design, tmp_path):
    picture, waves = tmp_path / "a.png", tmp_path / "a.vcd"
    Image.fromarray(SPOTTED).save(picture)
    with pytest.raises(InputError, match=r"a\.png exists and is not a waveform"):
        haarware.verify(design, picture, waves=picture)
    for _ in range(2):
        assert haarware.verify(design, picture, waves=waves).bit_exact
    before = waves.read_bytes()

    done = subprocess.run(
        [sys.executable, "-m", "haarware.cli", "verify", design.folder, picture, "--waves", waves],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) // 2,) * 2),
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 2
    assert done.stderr.endswith(f"cannot write {waves}: File too large\n")
    assert (waves.read_bytes(), sorted(tmp_path.iterdir())) == (before, [picture, waves])


@pytest.mark.parametrize(
    "damage",
    [lambda p: p.write_bytes(b""), lambda p: p.write_bytes(b"pragram"), lambda p: p.chmod(0o600)],
)
def test_a_damaged_program_in_the_cache_is_made_again(tmp_path, monkeypatch, damage):
    monkeypatch.setattr(cache, "user_cache_path", tmp_path.joinpath)
    said, built = [], []

    def program():
        def build(folder):
            built.append((folder / "result").write_bytes(b"program"))

        return cache.cached(build, "the same", said.append)

    assert program() == program() and len(built) == 1
    damage(program())
    assert program().read_bytes() == b"program" and len(built) == 2
    assert [str(tmp_path) in message for message in said] == [True]


def test_a_shed_frame_may_lack_hits_but_not_invent_any_and_classes_count():
    wanted = np.array([[0, -1, 2, 30, 1], [0, -1, 2, 30, 1], [1, 4, 5, 60, 0]], np.int32)

    def differences(hits, flags=0, allowed=Flag.SHED):
        words = np.append(hit_words(hits), np.uint64(len(hits) | flags << 32))
        return list(word_differences(words, Expected(wanted, None, Flag(0)), "ab", allowed))

    assert differences(wanted) == differences(wanted[1:], Flag.SHED) == []
    assert differences(wanted[1:])[0].startswith("level 0, x -1, y 2: circuit score 30 of class 1,")
    assert differences(wanted, Flag.SHED, allowed=0) == ["the end word flags a fault: SHED"]
    assert differences(wanted[[2, 2]], Flag.SHED)
    assert differences(wanted ^ (0, 0, 0, 0, 1), Flag.SHED)

    box = Box(1, 2, 3, 4, 5, "a")
    words = np.append(box_words([box._replace(class_name="b")], "ab"), np.uint64(1))
    assert len(list(word_differences(words, Expected(wanted, [box], Flag(0)), "ab"))) == 2


def test_a_circuit_that_sheds_everything_fails(tmp_path, monkeypatch):
    camera = {"clock_mhz": 1, "total": (20, 14)}
    design = haarware.generate(SPOTS, (16, 12), tmp_path, camera=camera)
    nothing = OutputPacket(np.array([Flag.SHED << 32], np.uint64), 1)
    monkeypatch.setattr(detector, "simulate", lambda *_, packets, **__: Trace([nothing] * packets))
    [mismatch] = haarware.verify(design, [SPOTTED]).mismatches
    assert mismatch.startswith("nothing was compared: the circuit shed")


def test_registers_from_before_the_mailbox_are_refused_and_not_called_wrong(copy):
    report = json.loads((copy.folder / "report.json").read_text()) | {"boxes": True}
    del report["core"]
    (copy.folder / "report.json").write_text(json.dumps(report))
    with pytest.raises(InputError, match="generate it again"):
        haarware.verify(copy.folder, [SPOTTED])


def test_one_box_is_not_boxes():
    assert found_in(1, 1, "boxes", 1) == "1 box in 1 frame"
    assert found_in(2, 2, "boxes", 2) == "2 boxes in 2 frames"
