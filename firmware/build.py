"""From a generated folder to a board's bitstream, or its Vivado project."""

from dataclasses import dataclass
from pathlib import Path

from haarware.firmware.bitstream import (
    BoardSources,
    build_project,
    make_bitstream,
    program_board,
    require_programmer,
    write_project,
)
from haarware.firmware.boards import Board, find_board
from haarware.firmware.circuit import board_circuit
from haarware.firmware.pins import LinkPins
from haarware.firmware.rates import board_cycles, board_rate
from haarware.hdl.output.design import Design, open_design
from haarware.hdl.synthesis.build import Build, write_summary
from haarware.hdl.system.plan import Plan
from haarware.hdl.targets.target import VendorFlow
from haarware.runtime.files import PathLike
from haarware.runtime.progress import Progress, silent

# A device that is expected to be so many times as fast as the board's clock meets it untimed.
_UNTIMED_MARGIN = 3


@dataclass(frozen=True)
class BoardBuild:
    """`routed` is None for a Vivado project. A circuit that misses timing gets no `bitstream`.

    `reduced_to` is the number of unrolled stumps, if a smaller streaming core had to be made.
    """

    board: Board
    baud: int
    # From the host's pictures to its results, at the board's own clock.
    frames_per_second: float
    folder: Path
    routed: Build | None
    bitstream: Path | None
    reduced_to: int | None
    core: str

    def as_json(self) -> dict[str, object]:
        return {
            "board": self.board.name,
            "core": self.core,
            "baud": self.baud,
            "folder": str(self.folder),
            "bitstream": self.bitstream and str(self.bitstream),
            "reduced_to": self.reduced_to,
            **(self.routed.as_json() if self.routed else {}),
            "core_frames_per_second": self.routed and self.routed.frames_per_second,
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
    if program:
        require_programmer(board)
    circuit = board_circuit(design, board, baud, progress)
    sources = BoardSources(board, LinkPins(circuit.module, board), circuit.verilog)
    cycles, folder = board_cycles(design, circuit.plan), design.build_folder(board.name)

    if isinstance(flow := board.device.target.flow, VendorFlow):
        write_project(sources, flow, folder)
        routed, bitstream = None, build_project(board, flow, folder, progress) if program else None
    else:
        stem = folder / design.report.module
        routed, bitstream = _route(sources, circuit.plan, cycles, stem, progress)
    rate, core = board_rate(board, circuit.plan, cycles, circuit.baud), circuit.plan.options.core
    result = BoardBuild(
        board, circuit.baud, rate, folder, routed, bitstream, circuit.reduced_to, core
    )
    write_summary(folder, result.as_json())
    if program and bitstream:
        program_board(board, bitstream, progress)
    return result


def _route(
    sources: BoardSources, plan: Plan, cycles: int, stem: Path, progress: Progress
) -> tuple[Build, Path | None]:
    device, mhz = sources.board.device, sources.board.clock_hz / 1e6
    # Where any placement is fast enough, the placer need not weigh timing. It is still checked.
    # A compact core is soon placed, and its clock is what a user of it wants to know.
    untimed = _UNTIMED_MARGIN * mhz <= device.planning_mhz and not plan.compact
    made, bitstream = make_bitstream(
        sources, stem, progress, clock_mhz=mhz, router_arguments=["--no-tmdriv"] * untimed
    )
    routed = Build(
        device, made.resources, made.clock_mhz, mhz, cycles, stem.parent, large_rams=made.large_rams
    )
    return routed, bitstream
