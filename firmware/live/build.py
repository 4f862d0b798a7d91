"""From a generated folder to the bitstream of a live design."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from haarware.firmware.bitstream import (
    BoardSources,
    make_bitstream,
    program_board,
    require_programmer,
)
from haarware.firmware.boards import Board, find_board
from haarware.firmware.live.circuit import live_circuit
from haarware.firmware.live.pads import INSTANCE, PCLK_SOURCE, Pads
from haarware.firmware.live.plan import LivePlan
from haarware.firmware.live.rigs import Rig, find_rig
from haarware.hdl.live.timing import PIXEL_MHZ
from haarware.hdl.live.tmds import SYMBOL_BITS
from haarware.hdl.output.design import Design, open_design
from haarware.hdl.synthesis.build import write_summary
from haarware.hdl.synthesis.clocks import CORE, NeededClock, RoutedClock
from haarware.hdl.system.options import STREAMING_OPTIONS
from haarware.hdl.targets.target import Resources
from haarware.runtime.files import PathLike
from haarware.runtime.progress import Progress, silent


@dataclass(frozen=True)
class LiveBuild:
    """A circuit that misses timing gets no `bitstream`."""

    plan: LivePlan
    baud: int
    folder: Path
    resources: Resources
    clocks: Mapping[str, RoutedClock]
    bitstream: Path | None

    @property
    def missed_clocks(self) -> list[str]:
        return [
            f"{clock.mhz:.1f} MHz for the {name} clock, where {clock.target_mhz:g} is needed"
            for name, clock in self.clocks.items()
            if clock.is_missed
        ]

    def as_json(self) -> dict[str, object]:
        plan, core = self.plan, self.clocks[CORE]
        shape = {
            "core",
            "max_hits",
            *(() if plan.detector.compact else (*STREAMING_OPTIONS, "camera")),
        }
        return {
            "board": plan.board.name,
            "camera": plan.sensor.name,
            "baud": self.baud,
            "folder": str(self.folder),
            "bitstream": self.bitstream and str(self.bitstream),
            "device": plan.board.device.name,
            **self.resources._asdict(),
            "clock_mhz": core.mhz,
            "target_mhz": core.target_mhz,
            "clocks": {name: clock._asdict() for name, clock in self.clocks.items()},
            "meets_timing": not self.missed_clocks,
            "frames_per_second": plan.frames_per_second,
            "frame": plan.detector.frame,
            "preview": plan.preview,
            "detector": plan.detector.options.model_dump(include=shape),
        }


def build_live(
    design: Design | PathLike,
    board: Board | str,
    camera: str,
    *,
    baud: int | None = None,
    program: bool = False,
    progress: Progress = silent,
) -> LiveBuild:
    """Build a detector's folder into its `build/BOARD-CAMERA`; with `program`, load the board."""
    design, board = open_design(design), find_board(board)
    rig = find_rig(board, camera)
    if program:
        require_programmer(board)
    circuit = live_circuit(design, board, camera, baud, progress)
    folder = design.build_folder(f"{board.name}-{rig.sensor.name}")
    made, bitstream = make_bitstream(
        BoardSources(board, Pads(circuit), circuit.verilog),
        folder / design.report.module,
        progress,
        clock_mhz=rig.clocking.CORE_MHZ,
        clocks=_needed_clocks(rig),
    )
    result = LiveBuild(circuit.plan, circuit.baud, folder, made.resources, made.clocks, bitstream)
    write_summary(folder, result.as_json())
    if program and bitstream:
        program_board(board, bitstream, progress)
    return result


def _needed_clocks(rig: Rig) -> dict[str, NeededClock]:
    mhz = {CORE: rig.clocking.CORE_MHZ, "pixel": PIXEL_MHZ, "serial": PIXEL_MHZ * SYMBOL_BITS / 2}
    clocks = {
        name: NeededClock(mhz[name], port, f"{INSTANCE}.clocking.{cell}")
        for name, (cell, port) in rig.clocking.SOURCES.items()
    }
    cell, port = PCLK_SOURCE
    return clocks | {"camera": NeededClock(rig.sensor.pclk_mhz, port, cell)}
