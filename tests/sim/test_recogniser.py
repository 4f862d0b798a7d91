"""The recogniser's Verilog against the reference. Each gallery costs one compilation."""

import json
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from haarware import InputError, save_gallery
from haarware.hdl.lib.words import Fault
from haarware.hdl.recogniser.generate import design_tables, generate, propose
from haarware.hdl.recogniser.top import FACE, IDENTITY
from haarware.recognition.gallery import Gallery
from haarware.recognition.gallery_file import tables_bytes
from haarware.sim.recogniser import Answer, expected_answers, verify
from haarware.sim.streams import BeatFlag, Conditions, StreamPorts, raster_beats, simulate
from haarware.train.recognition.learning import learn_gallery
from support.needs import needs_tool
from support.people import (
    hard_faces,
    random_tables,
    synthetic_faces,
    synthetic_people,
    write_people,
)

FACES = np.concatenate([hard_faces(), *(synthetic_faces(n, 2, seed=1) for n in range(9))])


def with_people(tables):
    return Gallery(tuple(synthetic_people(tables.people, 1)), tables)


@pytest.fixture(scope="module")
def gallery():
    return learn_gallery(synthetic_people(6))


@pytest.fixture(scope="module")
def design(gallery, tmp_path_factory):
    return generate(gallery, tmp_path_factory.mktemp("a circuit é"))


@pytest.mark.parametrize("stalls", [False, True])
def test_a_learnt_gallery_is_bit_exact(design, stalls):
    result = verify(design, FACES, stalls=stalls, seed=3)
    assert result.mismatches == []
    assert {answer.person for answer in result.answers} == {None, *range(6)}
    if stalls:
        assert result.cycles_per_face > design.report.cycles_per_frame
    else:
        assert result.cycles_per_face == pytest.approx(design.report.cycles_per_frame, abs=1)


@pytest.mark.parametrize(
    ("people", "templates", "stumps", "extreme"),
    [(1, 2, 0, False), (3, 7, 63, False), (5, 8, 16, True), (600, 2, 3, False)],
)
def test_random_tables_are_bit_exact(tmp_path, people, templates, stumps, extreme):
    tables = random_tables(people, people, templates, stumps, extreme)
    design = generate(with_people(tables), tmp_path)
    result = verify(design, FACES)
    assert result.mismatches == []
    assert len({answer.score for answer in result.answers}) > (0 if extreme else 10)
    assert result.cycles_per_face == pytest.approx(design.report.cycles_per_frame, rel=0.01)


def test_every_broken_face_gets_one_flagged_word_and_the_next_is_exact(design):
    good = raster_beats(FACES[12])
    (exact,) = expected_answers(design_tables(design), FACES[12:13])
    unended = good.copy()
    unended[-1, 1] = 0
    idle, reset = (np.array([[0, flag]], np.uint8) for flag in (BeatFlag.IDLE, BeatFlag.RESET))
    cases = [
        (good[5:], None),
        (np.delete(good, 40, axis=0), Fault.SHORT_LINE),
        (np.insert(good, 40, good[40], axis=0), Fault.LONG_LINE),
        (unended, Fault.LONG_LINE),
        (good[:1], Fault.EARLY_START),
        (good[:-1], Fault.EARLY_START),
    ]
    stimulus, wanted = [], []
    for wait in 0, 2500, 6000, 8500, 9300:  # A reset finds the face in each block in turn.
        stimulus += [good, idle.repeat(wait, axis=0), reset]
    for beats, fault in cases:
        stimulus += [beats, good]
        wanted += [Answer(None, 0, 0, fault), exact] if fault else [exact]
    trace = simulate(
        design.verilog(),
        StreamPorts(design.report.module, FACE, IDENTITY),
        stimulus,
        packets=len(wanted),
        longest_packet=1,
        patience=20_000,
        conditions=Conditions(0, 0.5),
        private=True,
    )
    assert (trace.failure, exact.person) == (None, 0)
    assert [Answer.from_word(int(packet.words[0])) for packet in trace.packets] == wanted


def test_the_commands_accept_a_gallery_and_verify_can_fail(haarware, gallery, tmp_path):
    path, out = tmp_path / "gallery", tmp_path / "out"
    crops = write_people(tmp_path / "crops", {"a": 0, "b": 50}, pictures=1, seed=1)
    save_gallery(gallery, path)
    assert json.loads(haarware("generate", path, "--out", out, "--json").out)["names"][5] == "p005"
    assert not any(gallery.people[0].faces[0].tobytes() in f.read_bytes() for f in out.iterdir())
    summary = json.loads(haarware("verify", out, crops, "--json").out)
    assert (summary["bit_exact"], summary["faces"], summary["named"]) == (True, 2, 1)

    stricter = Gallery(gallery.people, replace(gallery.tables, threshold=30_000))
    shutil.copy(generate(stricter, tmp_path / "other").folder / "tables.npz", out)
    outcome = haarware("verify", out, crops)
    assert outcome.status == 1
    assert "1-0.png): person: circuit 0, reference None" in outcome.out
    assert haarware("generate", path, "--estimate", "--lanes", 2).status == 2


def test_what_cannot_fit_or_keep_up_is_refused_at_once(gallery):
    with pytest.raises(InputError, match=r"block RAMs of 56; the LFE5U-45F-6 would hold it"):
        propose(with_people(random_tables(0, 137, 6, 30)), device="LFE5U-25F-6")
    with pytest.raises(InputError, match="out of reach"):
        propose(gallery, fps=10**5)
    assert propose(gallery, fps=5000).report.clock_mhz == 20.6


TESTBENCH = """
module bench;
  reg clock = 0, running = 0;
  reg [7:0] pixels [0:1023];
  reg [10:0] sent = 0;
  wire ready, answered;
  wire [63:0] word;
  haarware_recogniser core (
    .aclk(clock), .aresetn(running), .s_axis_face_tready(ready), .s_axis_face_tvalid(!sent[10]),
    .s_axis_face_tdata(pixels[sent]), .s_axis_face_tuser(sent == 0), .s_axis_face_tlast(&sent[4:0]),
    .m_axis_identity_tdata(word), .m_axis_identity_tvalid(answered), .m_axis_identity_tready(1'b1)
  );
  initial begin $readmemh("face.hex", pixels); #4 running = 1; #30000 $finish; end
  always #1 clock = !clock;
  always @(posedge clock) if (running) begin
    if (ready && !sent[10]) sent <= sent + 1;
    if (answered !== 0) begin $display("%h", word); $finish; end
  end
endmodule
"""


@needs_tool("iverilog")
def test_no_unknown_bit_reaches_the_answer_in_a_four_state_simulator(design, tmp_path):
    (tmp_path / "bench.v").write_text(TESTBENCH)
    (tmp_path / "face.hex").write_text(FACES[14].tobytes().hex("\n"))
    subprocess.run(["iverilog", "-g2005", "bench.v", design.verilog_path], cwd=tmp_path, check=True)
    word = subprocess.check_output(["vvp", "a.out"], cwd=tmp_path, text=True).split()[0]
    assert [Answer.from_word(int(word, 16))] == expected_answers(
        design_tables(design), FACES[14:15]
    )


def test_a_check_always_sees_a_name_and_a_stranger(design):
    for face, person in (FACES[12], 0), (np.zeros((32, 32), np.uint8), None):
        result = verify(design, [face])
        assert ([answer.person for answer in result.answers], result.compared) == ([person], 2)
        assert result.mismatches == []


def test_a_check_in_which_nobody_can_be_named_fails(design, gallery, tmp_path):
    copy = shutil.copytree(design.folder, tmp_path / "copy")
    (copy / "tables.npz").write_bytes(tables_bytes(replace(gallery.tables, threshold=30_000)))
    nothing, swapped = verify(copy, [np.zeros((32, 32), np.uint8)]).mismatches
    assert nothing.startswith("nothing was compared")
    assert "tables.npz is not what the circuit was generated from" in swapped
