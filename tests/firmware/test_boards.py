"""Building for boards. The full-size bitstreams belong to benchmarks/firmware_boards.py."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from haarware.errors import CheckFailed, InputError
from haarware.firmware.boards import BOARDS, Board, find_board
from haarware.firmware.build import build_board
from haarware.firmware.circuit import fitted_plan
from haarware.firmware.link.packets import link_frames_per_second
from haarware.firmware.rates import board_cycles, typical_cycles
from haarware.hdl.detector.generate import design_plan, generate, propose
from haarware.hdl.system.plan import Plan
from support.cascades import accept_all
from support.needs import needs_tool
from support.spots import SPOTS


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """Stand-ins for the programs that need a board or a licence; they note how they were called."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for name in ("openFPGALoader", "vivado"):
        (folder / name).write_text(f'#!/bin/sh\necho {name} "$@" >> "{folder}/calls"\n')
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    return lambda: (folder / "calls").read_text().splitlines()


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return generate(accept_all((4, 4)), (4, 4), tmp_path_factory.mktemp("petit é"))


def test_a_ulx3s_gets_a_bitstream_that_meets_timing_and_is_programmed(tiny, programs):
    result = build_board(tiny, "ULX3S-25F", program=True)
    assert result.routed.clock_mhz > result.routed.target_mhz == 25
    assert b"Part: LFE5U-25F-6CABGA381" in result.bitstream.read_bytes()[:100]
    assert programs() == ["openFPGALoader --board ulx3s haarware_detector.bit"]
    log = (result.folder / "nextpnr.log").read_text()
    assert log.count("constrained to Bel") == 7
    assert all(f"esp32_0__{pin}__io feeds" in log for pin in ("gpio0", "en"))
    assert json.loads((result.folder / "build.json").read_text())["meets_timing"]


@needs_tool("iverilog")
def test_an_arty_gets_a_whole_vivado_project(tiny, programs, tmp_path):
    folder = build_board(tiny, "arty-a7-35", program=True).folder
    script, pins = ((folder / f"haarware_pins.{kind}").read_text() for kind in ("tcl", "xdc"))
    assert "-part xc7a35ticsg324-1L" in script
    assert set(re.findall(r"LOC (\w+)", pins)) == {"E3", "C2", "A9", "D10", "H5"}
    sources = re.findall(r'add_files "?([\w.]+)', script)
    check = ["iverilog", "-o", tmp_path / "out", *sources]
    errors = subprocess.run(check, cwd=folder, capture_output=True, text=True).stderr
    missing = set(re.findall(r"Unknown module type: (\w+)", errors))
    assert {"STARTUPE2"} <= missing <= {"STARTUPE2", "BUFGCTRL", "IBUF", "OBUFT", "FDPE"}
    assert programs() == [
        "vivado -mode batch -source haarware_pins.tcl",
        "openFPGALoader --board arty_a7_35t haarware_pins.bit",
    ]


@needs_tool("tclsh")
@pytest.mark.parametrize(("slack", "status"), [("0.2", 0), ("-0.1", 1)])
def test_the_vivado_script_writes_a_bitstream_only_if_timing_is_met(tiny, slack, status):
    folder = build_board(tiny, "arty-a7-100").folder
    command = ["tclsh", Path(__file__).with_name("vivado_stubs.tcl"), "haarware_pins", slack]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    steps = done.stdout.split()
    assert (done.returncode, "timing is missed" in done.stderr) == (status, status), done.stderr
    assert steps.count("get_ports") == 11 and "create_clock" in steps and "route_design" in steps
    assert ("write_bitstream" in steps) == (status == 0)


def test_a_detector_is_reduced_only_until_it_fits_a_tang_primer():
    tang = find_board("tang-primer-20k")
    small = propose("face-cascade", (320, 240), unrolled=16).estimate.plan
    assert fitted_plan(small, find_board("ulx3s-25f")).options == small.options
    assert fitted_plan(small, tang).options.unrolled == 16

    large = propose("face-cascade", (320, 240), unrolled=64, device="LFE5U-45F-6").estimate.plan
    fitted = fitted_plan(large, tang)
    assert fitted.options.unrolled == 16 and fitted.target is tang.device.target
    cycles = propose("face-cascade", fitted.frame, unrolled=16).estimate.crowded_cycles
    assert tang.clock_hz / cycles > link_frames_per_second(fitted.frame, 3_000_000)


def test_a_compact_cores_cycles_are_those_of_the_boards_family(compact_boxes):
    """An iCE40's memories have one port, so its core is slower than the folder's."""
    plan = fitted_plan(design_plan(compact_boxes), find_board("ulx3s-85f"))
    assert board_cycles(compact_boxes, plan) == compact_boxes.report.cycles_per_frame
    plan = Plan(SPOTS, plan.options.model_copy(update={"device": "iCE40UP5K"}))
    assert board_cycles(compact_boxes, plan) == typical_cycles(plan)
    assert typical_cycles(plan) > compact_boxes.report.cycles_per_frame


@pytest.mark.parametrize("board", BOARDS, ids=lambda board: board.name)
def test_every_board_has_the_pins_and_the_part(board):
    platform = board.new_platform()
    assert all(platform.lookup(name, 0) for name in ("uart", "led", board.reset or "led"))
    part = getattr(platform, "part", None) or platform.device
    assert part.upper().startswith(board.device.name.upper().rsplit("-", 1)[0])


def test_a_board_of_ones_own_is_one_line(tiny):
    nexys = Board(
        "nexys", "amaranth_boards.nexys4ddr:Nexys4DDRPlatform", "XC7A100T-1", "nexys_a7_100"
    )
    assert "xc7a100t" in (build_board(tiny, nexys).folder / "haarware_pins.tcl").read_text()


def test_what_cannot_work_is_refused_before_synthesis(tiny, tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"the known ones are .* ulx3s-12f"):
        build_board(tiny, "ulx4")
    for baud in (0, 9600):
        with pytest.raises(InputError, match="baud rate must be one of"):
            build_board(tiny, "ulx3s-85f", baud=baud)
    camera = generate(SPOTS, (8, 8), tmp_path / "a", camera={"clock_mhz": 1, "total": (9, 9)})
    with pytest.raises(InputError, match="omit --camera-clock"):
        build_board(camera, "ulx3s-85f")
    large = generate(SPOTS, (8, 8), tmp_path / "b", boxes=True, max_hits=2**16)
    with pytest.raises(CheckFailed, match=r"does not fit the ulx3s-12f.* block RAMs of 32"):
        build_board(large, "ulx3s-12f")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match="needs the program openFPGALoader"):
        build_board(tiny, "ulx3s-85f", program=True)
