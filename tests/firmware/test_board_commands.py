"""The commands, as a user with a board would run them."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import av
import pytest
from PIL import Image

from haarware.model.file import save_model
from support.cable import Cable
from support.spots import SPOTS, spotted


@pytest.fixture
def files(tmp_path):
    save_model(SPOTS, tmp_path / "spots.json")
    Image.fromarray(spotted(0, 70, 50)).save(tmp_path / "a.png")
    with av.open(tmp_path / "b.mkv", "w") as video:
        stream = video.add_stream("ffv1", 10, width=64, height=40, pix_fmt="gray")
        for frame in (av.VideoFrame.from_ndarray(spotted(n, 64, 40), "gray") for n in (1, 2)):
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
    return tmp_path / "spots.json", tmp_path / "a.png", tmp_path / "b.mkv"


def test_detect_prints_the_same_with_a_board_as_without(haarware, hits_port, files, tmp_path):
    software = haarware("detect", *files, "--json", "--raw")
    board = haarware("detect", *files, "--json", "--raw", "--port", hits_port, "--draw", tmp_path)
    assert (board.status, board.out) == (0, software.out)
    assert [bool(json.loads(line)["boxes"]) for line in board.out.splitlines()] == [True] * 3
    assert (tmp_path / "a.boxes.png").exists() and (tmp_path / "b.boxes.mp4").exists()


def test_a_lost_board_ends_detect_with_one_message(haarware, hits_port, files):
    with Cable(hits_port) as cable:
        cable.to_board = lambda packet: (packet[0] == 2 and cable.unplug()) or packet
        outcome = haarware("detect", *files, "--json", "--port", cable.port)
    assert (outcome.status, outcome.out) == (1, "") and outcome.err.count("unplugged") == 1


def test_the_virtual_board_serves_verify_until_it_is_stopped(haarware, hits_design, files):
    command = [sys.executable, "-m", "haarware.cli", "virtual-board", hits_design.folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as board:
        try:
            port = board.stdout.readline().strip()
            outcome = haarware("verify", hits_design.folder, files[1], "--port", port, "--json")
        finally:
            board.send_signal(signal.SIGINT)
    result = json.loads(outcome.out)
    assert (outcome.status, result["bit_exact"], board.returncode) == (0, True, 0)
    assert result["hits"] > 0


def test_generate_passes_every_option_on(haarware, files):
    options = "--overlay --rgb --registers --max-hits 100 --min-score 7 --estimate --json"
    report = json.loads(haarware("generate", files[0], "--size", "32x32", *options.split()).out)
    keys = "boxes", "overlay", "rgb", "registers", "max_hits", "min_score"
    assert [report[key] for key in keys] == [True, True, True, True, 100, 7]


def test_build_writes_a_vivado_project(haarware, hits_design):
    outcome = haarware("build", hits_design.folder, "--board", "arty-a7-100", "--json")
    assert outcome.status == 0 and "vivado -mode batch" in outcome.err
    assert Path(json.loads(outcome.out)["folder"], "haarware_pins.tcl").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("build --program", "need --board"),
        ("build --board ulx3s-85f --device LFE5U-25F-6", "has its own"),
        ("verify a.png --port none --stalls", "only for simulation"),
    ],
)
def test_options_that_do_not_go_together_are_refused(haarware, hits_design, arguments, message):
    command, *rest = arguments.split()
    outcome = haarware(command, hits_design.folder, *rest)
    assert outcome.status == 2 and message in outcome.err
