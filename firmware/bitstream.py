"""From a top level and its pins to a programmed board, by open tools or by the maker's."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from amaranth import Elaboratable

from haarware.firmware.boards import Board
from haarware.hdl.synthesis.clocks import NeededClock
from haarware.hdl.synthesis.flow import Implementation, implement
from haarware.hdl.targets.target import OpenFlow, VendorFlow
from haarware.hdl.tools import require, run_tool, scratch_folder
from haarware.runtime.files import write_file, write_files
from haarware.runtime.outputs import OWN_FILE
from haarware.runtime.progress import Progress

TOP, CIRCUIT = "haarware_pins", "circuit.v"


class BoardSources(NamedTuple):
    """`pins` joins the top module of `verilog` to the board's platform."""

    board: Board
    pins: Elaboratable
    verilog: bytes


def make_bitstream(
    sources: BoardSources,
    stem: Path,
    progress: Progress,
    *,
    clock_mhz: float,
    clocks: Mapping[str, NeededClock] | None = None,
    router_arguments: Sequence[str] = (),
) -> tuple[Implementation, Path | None]:
    """Route, with logs beside `stem`. If timing is met, write `stem` with the family's suffix."""
    device, platform = sources.board.device, sources.board.new_platform()
    flow = device.target.flow
    assert isinstance(flow, OpenFlow)
    platform.add_file(CIRCUIT, sources.verilog)
    project = platform.prepare(sources.pins, TOP, emit_src=False, debug_verilog=True)
    with scratch_folder() as scratch:
        project.extract(scratch)
        made = implement(
            scratch,
            [CIRCUIT, f"{TOP}.debug.v"],
            TOP,
            device,
            clock_mhz=clock_mhz,
            arguments=lambda _: [*flow.board_arguments(device, platform, TOP), *router_arguments],
            logs=stem.parent,
            progress=progress,
            clocks=clocks,
        )
        if any(clock.is_missed for clock in made.clocks.values()):
            return made, None
        progress("Packing the bitstream")
        packed = flow.pack(platform, scratch)
        bitstream = stem.with_suffix(packed.suffix)
        write_file(bitstream, packed.read_bytes(), OWN_FILE)
    return made, bitstream


def write_project(sources: BoardSources, flow: VendorFlow, folder: Path) -> None:
    platform = sources.board.new_platform()
    platform.add_file(CIRCUIT, sources.verilog)
    overrides = {name: text.format(top=TOP) for name, text in flow.overrides.items()}
    project = platform.prepare(sources.pins, TOP, emit_src=False, debug_verilog=False, **overrides)
    names = CIRCUIT, *(name.format(top=TOP) for name in flow.files)
    write_files({folder / name: project.files[name] for name in names}, OWN_FILE)


def build_project(board: Board, flow: VendorFlow, folder: Path, progress: Progress) -> Path:
    """Run the maker's tool on what `write_project` wrote, and return the bitstream."""
    progress(f"Running {flow.name}")
    run_tool(flow.name, vendor_command(board), folder, folder / "build.log")
    return folder / flow.bitstream.format(top=TOP)


def vendor_command(board: Board) -> list[str]:
    """What builds the board's project in its folder; nothing where open tools do."""
    flow = board.device.target.flow
    return [word.format(top=TOP) for word in flow.command] if isinstance(flow, VendorFlow) else []


def require_programmer(board: Board) -> None:
    """Refuse now, before the long work, what `program_board` could not finish."""
    for tool in ("openFPGALoader", *vendor_command(board)[:1]):
        require(tool, "programming this board")


def program_board(board: Board, bitstream: Path, progress: Progress) -> None:
    progress(f"Programming the {board.name}")
    command = ["openFPGALoader", "--board", board.loader, bitstream.name]
    run_tool("openFPGALoader", command, bitstream.parent, bitstream.with_name("program.log"))
