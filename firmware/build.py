"""From a generated folder to a board's bitstream, or its Vivado project."""

import json
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from haarware.firmware.boards import Board, find_board
from haarware.firmware.circuit import board_circuit, must_fit
from haarware.firmware.link.packets import link_frames_per_second
from haarware.firmware.pins import Pins
from haarware.hdl.detector.generate import design_plan
from haarware.hdl.output.design import Design, open_design
from haarware.hdl.synthesis import Build
from haarware.hdl.synthesis.delay_lines import fold_netlist
from haarware.hdl.synthesis.nextpnr import place_and_route
from haarware.hdl.synthesis.yosys import synthesise
from haarware.hdl.targets.devices import Family
from haarware.hdl.tools import require, run_tool, scratch_folder, tool_command
from haarware.runtime.files import PathLike, write_files
from haarware.runtime.progress import Progress, silent

TOP, CIRCUIT = "haarware_pins", "circuit.v"
VIVADO = ["vivado", "-mode", "batch", "-source", f"{TOP}.tcl"]
# Vivado would write a bitstream that misses timing.
_STOP_IF_LATE = f"""phys_opt_design
report_timing_summary -file {TOP}_timing.rpt
if {{[get_property SLACK [get_timing_paths]] < 0}} {{error "timing is missed"}}"""


@dataclass(frozen=True)
class BoardBuild:
    """`routed` is None for a Vivado project. A circuit that misses timing gets no `bitstream`.

    `reduced_to` is the number of unrolled stumps, if the folder's own circuit was too large.
    """

    board: Board
    baud: int
    # What the link allows; the core is far faster.
    frames_per_second: float
    folder: Path
    routed: Build | None
    bitstream: Path | None
    reduced_to: int | None

    def as_json(self) -> dict[str, object]:
        return {
            "board": self.board.name,
            "baud": self.baud,
            "folder": str(self.folder),
            "bitstream": self.bitstream and str(self.bitstream),
            "reduced_to": self.reduced_to,
            **(self.routed.as_json() if self.routed else {}),
            "frames_per_second": self.frames_per_second,
        }


def build_board(
    design: Design | PathLike,
    board: Board | str,
    *,
    baud: int | None = None,
    program: bool = False,
    progress: Progress = silent,
) -> BoardBuild:
    """Build a detector's folder into its `build/BOARD`, and with `program`, load the board."""
    design, board = open_design(design), find_board(board)
    platform, needs_vivado = board.new_platform(), board.device.family is Family.XILINX
    if program:
        for tool in ("openFPGALoader", *["vivado"] * needs_vivado):
            require(tool, "programming this board")
    circuit = board_circuit(design, board, baud, progress)
    platform.add_file(CIRCUIT, circuit.verilog)
    plan = platform.prepare(
        Pins(circuit.module, board),
        TOP,
        emit_src=False,
        debug_verilog=not needs_vivado,
        script_after_route=_STOP_IF_LATE,
    )

    folder = design.folder / "build" / board.name
    routed = bitstream = None
    if needs_vivado:
        project = (CIRCUIT, f"{TOP}.v", f"{TOP}.xdc", f"{TOP}.tcl")
        write_files({folder / name: plan.files[name] for name in project})
        if program:
            progress("Running Vivado")
            run_tool("Vivado", VIVADO, folder, folder / "build.log")
            bitstream = folder / f"{TOP}.bit"
    else:
        folder.mkdir(parents=True, exist_ok=True)
        with scratch_folder() as scratch:
            plan.extract(scratch)
            routed = _route(design, board, scratch, folder, progress)
            if routed.meets_timing:
                progress("Packing the bitstream")
                packed = _pack(board, scratch)
                bitstream = folder / f"{design.report.module}{packed.suffix}"
                write_files({bitstream: packed.read_bytes()})
    rate = link_frames_per_second(design_plan(design).frame, circuit.baud)
    result = BoardBuild(board, circuit.baud, rate, folder, routed, bitstream, circuit.reduced_to)
    write_files({folder / "build.json": json.dumps(result.as_json(), indent=2) + "\n"})
    if program and bitstream:
        progress(f"Programming the {board.name}")
        command = ["openFPGALoader", "--board", board.loader, bitstream.name]
        run_tool("openFPGALoader", command, folder, folder / "program.log")
    return result


def _route(design: Design, board: Board, scratch: Path, logs: Path, progress: Progress) -> Build:
    device, platform, target = board.device, board.new_platform(), board.clock_hz / 1e6
    progress(f"Synthesising for the {board.name}")
    sources = [CIRCUIT, f"{TOP}.debug.v"]
    needed = synthesise(scratch, sources, TOP, device.family, log=logs / "yosys.log")
    if device.family is Family.ECP5:
        package = platform.package.replace("BG", "CABGA").replace("MG", "CSFBGA")
        arguments = [f"--package={package}", f"--lpf={TOP}.lpf", "--textcfg=routed.config"]
    else:
        needed = fold_netlist(scratch, TOP, needed)
        # The board fixes the revision of the die.
        part = (f"--device={platform.part}", "--vopt", f"family={platform.family}")
        device = replace(device, arguments=part)
        arguments = ["--vopt", f"cst={TOP}.cst", "--vopt", "sspi_as_gpio", "--write=placed.json"]
    must_fit(needed, board)
    if 3 * target <= device.planning_mhz:
        arguments.append("--no-tmdriv")  # Any placement is fast enough; timing is still checked.
    progress("Placing and routing")
    used, clocks = place_and_route(scratch, device, target, arguments, logs / "nextpnr.log")
    reached = min(mhz for mhz, _ in clocks.values())
    return Build(board.device, used, reached, target, design.report.cycles_per_frame, logs)


def _pack(board: Board, scratch: Path) -> Path:
    if board.device.family is Family.ECP5:
        name, command = "packed.bit", [*tool_command("ecppack"), "--compress", "routed.config"]
    else:
        name, command = "packed.fs", [sys.executable, "-m", "apycula.gowin_pack", "placed.json"]
        # Boards put LEDs and buttons on configuration pins. nextpnr must agree about SSPI.
        command += [f"--{pins}_as_gpio" for pins in ("ready", "done", "sspi")]
        command += ["-d", board.new_platform().family, "-o"]
    run_tool("packing", [*command, name], scratch)
    return scratch / name
