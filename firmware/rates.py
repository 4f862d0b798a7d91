"""How many frames a second a board gives."""

from haarware.firmware.boards import Board
from haarware.firmware.link.packets import link_frames_per_second
from haarware.hdl.detector.generate import stated_plan
from haarware.hdl.output.design import Design
from haarware.hdl.planning.compact import compact_estimate
from haarware.hdl.planning.estimate import Estimator
from haarware.hdl.system.options import STREAMING_OPTIONS
from haarware.hdl.system.plan import Plan


def typical_cycles(plan: Plan) -> int:
    if plan.compact:
        return compact_estimate(plan).typical_cycles
    return Estimator(plan.cascade, plan.options).estimate(plan.options).typical_cycles


def board_cycles(design: Design, plan: Plan) -> int:
    """The report's figure knows the user's samples, but holds only for the folder's own core."""
    same = _core_shape(plan) == _core_shape(stated_plan(design))
    return design.report.cycles_per_frame if same else typical_cycles(plan)


def _core_shape(plan: Plan) -> object:
    """A compact core's cycles depend on its memories, and so on its device."""
    if plan.compact:
        capacity = plan.compact.capacity
        return capacity.two_ports, capacity.band_words, capacity.strip_columns
    return plan.options.model_dump(include=set(STREAMING_OPTIONS))


def board_rate(board: Board, plan: Plan, cycles: int, baud: int) -> float:
    """Through the link, at the board's own clock, for frames that take the core `cycles`."""
    sending, scanning = 1 / link_frames_per_second(plan.frame, baud), cycles / board.clock_hz
    # A streaming core scans a frame while it comes, and a compact one afterwards.
    return 1 / (sending + scanning if plan.compact else max(sending, scanning))
