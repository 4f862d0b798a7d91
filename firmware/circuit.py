"""The Verilog that a board runs: a folder's detector, made to fit, inside the top level."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from haarware.errors import CheckFailed, InputError
from haarware.firmware.boards import Board
from haarware.firmware.link.identity import BoardIdentity
from haarware.firmware.link.packets import BAUD_RATES, BLOCK_BYTES, BLOCKS_HELD
from haarware.firmware.link.uart import MIN_CYCLES_PER_BIT
from haarware.firmware.top import BoardTop
from haarware.hdl.detector.generate import design_plan
from haarware.hdl.detector.network.plan import UNIT_MULTIPLIERS
from haarware.hdl.output.design import Design
from haarware.hdl.output.verilog import to_verilog
from haarware.hdl.system.options import Options
from haarware.hdl.system.plan import Plan
from haarware.hdl.system.top import DetectorTop
from haarware.hdl.targets.target import Resources
from haarware.model.cascade import Cascade
from haarware.runtime.progress import Progress

# Fewer save next to nothing.
LEAST_MULTIPLIERS = 8
# The top level without its detector, as synthesised.
LINK_LUTS, LINK_FLIP_FLOPS = 820, 400


class BoardCircuit(NamedTuple):
    """`reduced_to` is the number of unrolled stumps, if a smaller streaming core had to be made."""

    module: str
    verilog: bytes
    baud: int
    reduced_to: int | None
    plan: Plan


def board_circuit(
    design: Design, board: Board, baud: int | None, progress: Progress
) -> BoardCircuit:
    """What is built or simulated."""
    plan, name = design_plan(design), design.report.module
    if plan.options.camera:
        raise InputError("a board takes its pictures from the link: omit --camera-clock")
    baud = board_baud(board, baud)

    generated = plan.options
    if plan.cascade.colour:  # The link carries one channel, so the host projects the colours.
        grey = plan.cascade.model_copy(update={"colour": None})
        plan = Plan(grey, generated.model_copy(update={"rgb": False}))
    fitted, detector, reduced_to = fitted_plan(plan, board), design.verilog(), None
    if fitted.compact:
        if not plan.compact:
            progress(f"Too large for the {board.name}: generating it with --core compact")
    elif fitted.options.model_copy(update={"device": plan.options.device}) != plan.options:
        reduced_to = fitted.options.unrolled
        progress(f"Too large for the {board.name}: generating it with --unrolled {reduced_to}")
    if fitted.options != generated:
        detector = to_verilog(DetectorTop(fitted), name).encode()
    top = BoardTop(fitted, BoardIdentity.of(design), board.clock_hz, baud)
    verilog = detector + b"\n" + to_verilog(top, f"{name}_board").encode()
    return BoardCircuit(f"{name}_board", verilog, baud, reduced_to, fitted)


def board_baud(board: Board, baud: int | None = None) -> int:
    """The rate that was asked for, if the board's clock allows it, or else the board's own."""
    rates = [rate for rate in BAUD_RATES if board.clock_hz / rate >= MIN_CYCLES_PER_BIT]
    if not rates:
        raise InputError(f"a clock of {board.clock_hz / 1e6:g} MHz is too slow for the serial link")
    if baud is None:
        baud = board.default_baud or max(rates)
    if baud not in rates:
        raise InputError(f"the baud rate must be one of {rates} on this board, not {baud}")
    return baud


def fitted_plan(plan: Plan, board: Board) -> Plan:
    """The plan, or else a slower one with the same hits, with room left for the link.

    Only if none leaves the router its margin is one taken that merely fits.
    """
    device, smallest = board.device, {}
    link_rams = device.target.fabric.block_count(8, BLOCKS_HELD * BLOCK_BYTES)
    link = Resources(LINK_LUTS, LINK_FLIP_FLOPS, link_rams, 0)
    for fitted in _ever_smaller(plan, board):
        if not fitted.shortfalls(device.usable, beside=link):
            return fitted
        smallest[fitted.options.core] = fitted
    reasons = []
    for core, fitted in smallest.items():
        if not (shortfalls := fitted.shortfalls(device.capacity, beside=link)):
            return fitted
        reasons.append(f"the {core} core needs {', '.join(shortfalls)}")
    raise CheckFailed(
        f"it does not fit the {board.name}: with the link {', and '.join(reasons)};"
        " generate it with a smaller model, --size or --max-hits, a larger --min-size or fewer"
        " options"
    )


def _ever_smaller(plan: Plan, board: Board) -> Iterator[Plan]:
    if plan.compact:
        yield _compact(plan.cascade, plan.options, board)
        return
    for options in _streaming_options(plan, board):
        yield Plan(plan.cascade, options, plan.streaming.steps)
    with suppress(InputError):  # The model or the frame is past the compact core's limits.
        yield _compact(plan.cascade, plan.options, board)


def _compact(cascade: Cascade, options: Options, board: Board) -> Plan:
    """The link loads it, so it needs no registers, and sends it one channel."""
    linked = {"device": board.part, "load_ports": True, "registers": False, "rgb": False}
    return Plan(cascade, options.as_compact().model_copy(update=linked))


def _streaming_options(plan: Plan, board: Board) -> Iterator[Options]:
    options = plan.options
    if plan.target is not board.device.target:
        options = options.model_copy(update={"device": board.part})
    yield options
    single = dict.fromkeys(("lanes", "engines", "pixels_per_clock"), 1)
    multipliers = min(options.multipliers, UNIT_MULTIPLIERS)
    for halvings in range(options.unrolled.bit_length()):
        smaller = single | {"unrolled": options.unrolled >> halvings}
        if plan.cascade.network:
            smaller["multipliers"] = max(
                multipliers >> halvings, min(multipliers, LEAST_MULTIPLIERS)
            )
        yield options.model_copy(update=smaller)
