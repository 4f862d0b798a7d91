"""The Verilog of a live design: a folder's detector, made to suit the board, and its top level."""

from typing import NamedTuple

from haarware.firmware.boards import Board, find_board
from haarware.firmware.circuit import board_baud
from haarware.firmware.live.plan import LivePlan, plan_live
from haarware.firmware.live.rigs import find_rig
from haarware.firmware.live.top import LiveTop
from haarware.hdl.detector.generate import design_plan
from haarware.hdl.live.sensors.sensor import FRAMES_PER_SECOND
from haarware.hdl.output.design import Design, open_design
from haarware.hdl.output.verilog import to_verilog
from haarware.hdl.system.top import DetectorTop
from haarware.runtime.files import PathLike
from haarware.runtime.progress import Progress, silent


class LiveCircuit(NamedTuple):
    module: str
    verilog: bytes
    baud: int
    plan: LivePlan


def live_circuit(
    design: Design | PathLike,
    board: Board | str,
    camera: str,
    baud: int | None = None,
    progress: Progress = silent,
) -> LiveCircuit:
    """What is built or simulated. The folder's own Verilog is not used, and stays as it is."""
    design, board = open_design(design), find_board(board)
    rig, given = find_rig(board, camera), design_plan(design)
    baud = board_baud(board, baud)
    progress(f"Generating the detector for the {board.name} and its {rig.sensor.name}")
    plan = plan_live(given.cascade, given.options, board, rig)
    if plan.zoom * plan.detector.frame.width > plan.view.width:
        progress(f"RAM is short, so the screen shows {plan.preview}; the detector still sees more")
    if plan.detector.compact:
        progress(
            f"Only the compact core fits, so about {plan.frames_per_second:.2g} of the camera's"
            f" {FRAMES_PER_SECOND} frames a second are searched; the screen shows them all"
        )
    name = design.report.module
    detector = to_verilog(DetectorTop(plan.detector), name)
    top = to_verilog(LiveTop(plan, baud), f"{name}_live")
    return LiveCircuit(f"{name}_live", f"{detector}\n{top}".encode(), baud, plan)
