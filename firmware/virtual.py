"""A simulated board behind a pseudo-terminal, which host code cannot tell from a serial port."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from haarware.errors import InputError
from haarware.firmware.boards import Board, find_board
from haarware.firmware.circuit import board_circuit
from haarware.hdl.output.design import Design, open_design
from haarware.runtime.files import PathLike
from haarware.runtime.progress import Progress, silent
from haarware.sim.compiler import Simulator, compile_harness

HARNESS = Path(__file__).with_name("virtual_board.cpp")


class VirtualBoard(NamedTuple):
    port: str
    process: subprocess.Popen[bytes]


@contextmanager
def virtual_board(
    design: Design | PathLike,
    board: Board | str = "ulx3s-85f",
    *,
    baud: int | None = None,
    simulator: Simulator | None = None,
    progress: Progress = silent,
) -> Iterator[VirtualBoard]:
    """Simulate, pin by pin, the top level that `build_board` would build."""
    if os.name != "posix":
        raise InputError("the virtual board needs pseudo-terminals; on Windows, use WSL")
    import tty

    board = find_board(board)
    circuit = board_circuit(open_design(design), board, baud, progress)
    program = compile_harness(
        circuit.verilog,
        circuit.module,
        [HARNESS],
        {},
        simulator=simulator or Simulator.best(),
        progress=progress,
    )
    with ExitStack() as stack:
        # Holding the host's end open lets hosts come and go; the simulator ends when we let go.
        board_end, host_end = os.openpty()
        stack.callback(os.close, host_end)
        with os.fdopen(board_end, "r+b", buffering=0) as pins:
            tty.setraw(host_end)
            os.set_blocking(board_end, False)
            port = os.ttyname(host_end)
            command = [str(program), str(board.clock_hz / circuit.baud)]
            # In a session of its own, so that Ctrl-C reaches only us.
            process = subprocess.Popen(command, stdin=pins, stdout=pins, start_new_session=True)
        stack.callback(process.wait)
        stack.callback(process.kill)
        yield VirtualBoard(port, process)
