"""Planning a live design, and its pins. Its routes belong to benchmarks/live.py."""

import json
import re

import pytest

from haarware.errors import CheckFailed
from haarware.firmware.boards import find_board
from haarware.firmware.live import build as live_build
from haarware.firmware.live.circuit import LiveCircuit
from haarware.firmware.live.pads import Pads
from haarware.firmware.live.plan import plan_live
from haarware.firmware.live.rigs import find_rig
from haarware.hdl.detector.generate import generate
from haarware.hdl.synthesis.clocks import RoutedClock
from haarware.hdl.synthesis.flow import Implementation
from haarware.hdl.system.options import Options
from haarware.hdl.targets.ecp5 import Trellis
from haarware.hdl.targets.target import Resources
from haarware.model.file import load_model
from support.spots import SPOTS


def planned(model, size, board, camera="ov7670", **options):
    board = find_board(board)
    return plan_live(model, Options(frame=size, **options), board, find_rig(board, camera))


def test_face_fills_the_screen_on_a_45f_whatever_shape_its_folder_has():
    kept = {"min_size": 24, "min_score": 77, "name": "mine"}
    plan = planned(load_model("face"), (320, 240), "ulx3s-45f", unrolled=1, overlay=True, **kept)
    options = plan.detector.options
    assert plan.fits and plan.preview == (320, 240) and options.unrolled > 1
    assert options.model_dump(include=set(kept)) == kept and options.boxes and not options.overlay


def test_the_picture_is_coarser_where_ram_is_short():
    plan = planned(SPOTS, (640, 480), "ulx3s-25f")
    assert plan.fits and (plan.detector.frame, plan.preview) == ((640, 480), (160, 120))


def test_the_compact_core_serves_where_no_other_fits():
    plan = planned(load_model("face"), (160, 120), "tang-primer-20k", "ov5640")
    assert plan.fits and plan.detector.compact and plan.preview == (160, 120)
    assert 5 <= plan.frames_per_second <= 15


def test_what_does_not_fit_is_refused_with_a_size_that_does():
    model = load_model("face-cascade")
    with pytest.raises(CheckFailed, match="does not fit the ulx3s-12f") as refusal:
        planned(model, (640, 480), "ulx3s-12f")
    size = re.search(r"--size (\d+)x(\d+)", str(refusal.value)).groups()
    assert planned(model, tuple(map(int, size)), "ulx3s-12f").fits


def test_no_size_is_offered_where_too_many_hits_are_the_cause():
    with pytest.raises(CheckFailed, match=r"12f; choose a larger board or a smaller --max-hits"):
        planned(SPOTS, (80, 60), "ulx3s-12f", boxes=True, max_hits=2**16)


@pytest.mark.parametrize("serial_mhz", [126, 125.9])
def test_only_a_design_that_meets_every_clock_gets_a_bitstream(
    haarware, hits_design, monkeypatch, serial_mhz
):
    """Stand-ins take the place of the Verilog and the tools."""
    circuit = LiveCircuit("top", b"", 0, planned(SPOTS, (32, 24), "ulx3s-85f"))

    def implement(*_, clocks, **__):
        reached = dict.fromkeys(clocks, 200) | {"serial": serial_mhz}
        routed = {name: RoutedClock(reached[name], clocks[name].target_mhz) for name in clocks}
        return Implementation(Resources(1, 2, 3, 4), 0, routed)

    def pack(flow, platform, folder):
        (folder / "packed.bit").write_text("bits")
        return folder / "packed.bit"

    monkeypatch.setattr(live_build, "live_circuit", lambda *_: circuit)
    monkeypatch.setattr("haarware.firmware.bitstream.implement", implement)
    monkeypatch.setattr(Trellis, "pack", pack)
    options = "--board", "ulx3s-85f", "--camera", "ov7670", "--json"
    status, out, err = haarware("build", hits_design.folder, *options)
    built = json.loads(out)
    targets = {name: clock["target_mhz"] for name, clock in built["clocks"].items()}
    assert targets == {"core": 75, "pixel": 25.2, "serial": 126, "camera": 24}
    if serial_mhz == 126:
        assert status == 0 and built["bitstream"].endswith("ov7670/haarware_detector.bit")
    else:
        assert (status, built["bitstream"]) == (1, None) and "125.9 MHz for the serial clock" in err


@pytest.mark.parametrize(
    ("size", "options", "message"),
    [
        ((16, 12), "--camera ov7670", "--camera needs --board"),
        ((16, 12), "--board ulx3s-85f --camera ov2640", "the known ones are ov7670, ov5640"),
        ((16, 12), "--board arty-a7-35 --camera ov7670", "an ov5640 on tang-primer-20k"),
        ((16, 12), "--board ulx3s-85f --camera ov5640", "no design for an ov5640 on the ulx3s-85f"),
        ((16, 12), "--board ulx3s-85f --camera ov7670 --baud 9600", "not 9600"),
        ((8, 481), "--board ulx3s-85f --camera ov7670", "cannot fill a frame of 8x481"),
    ],
)
def test_what_cannot_work_is_refused(haarware, tmp_path, size, options, message):
    generate(SPOTS, size, tmp_path)
    outcome = haarware("build", tmp_path, *options.split())
    assert outcome.status == 2 and message in outcome.err and not (tmp_path / "build").exists()


def located(board, camera):
    """Each port's pin, from the constraints that the router would get."""
    plan = planned(SPOTS, (32, 24), board, camera)
    files = plan.board.new_platform().prepare(Pads(LiveCircuit("top", b"", 0, plan)), "pins").files
    text = files.get("pins.lpf") or files["pins.cst"]
    return dict(re.findall(r'(?:LOCATE COMP|IO_LOC) "(\S+)" (?:SITE ")?(\w+)', text))


def test_the_ulx3s_s_camera_is_on_the_documented_rows_of_its_header():
    pins, header = located("ulx3s-45f", "ov7670"), find_board("ulx3s-45f").new_platform().connectors
    names = ["scl", "sda", "pclk", "xclk", "vsync", "href", *["data"] * 8, "resetb", "pwdn"]
    for number, name in enumerate(names):
        port = f"camera_0__{name}__io" + f"[{13 - number}]" * (name == "data")
        assert pins[port] == header["gpio", 0].mapping[f"{number // 2}{'+-'[number % 2]}"]
    assert [pins[f"screen_0__d__p[{lane}]"] for lane in range(3)] == ["A16", "A14", "A12"]


def test_the_dock_s_camera_is_on_its_socket_and_no_pin_is_claimed_twice():
    pins = located("tang-primer-20k", "ov5640")
    socket = find_board("tang-primer-20k").new_platform().lookup("dvp")
    ours = {"d": "data", "rst": "resetb", "vs": "vsync", "hs": "href"}
    for signal in socket.ios:
        port = f"camera_0__{ours.get(signal.name, signal.name)}__io"
        assert [pin for name, pin in pins.items() if name.startswith(port)] == signal.ios[0].names
    assert len(set(pins.values())) == len(pins)
