"""`haarware virtual-board`."""

import signal
from contextlib import ExitStack, suppress
from typing import Annotated

import typer

from haarware.cli.options import DesignFolder, Json
from haarware.cli.output import print_json, print_text, progress_display, say
from haarware.errors import CheckFailed


def virtual_board(
    folder: DesignFolder,
    board: Annotated[str, typer.Option(help="The board to simulate.")] = "ulx3s-85f",
    as_json: Json = False,
) -> None:
    """Simulate a programmed board, and print its serial port."""
    from haarware.firmware import virtual

    # A shell starts background jobs with SIGINT ignored, and this one often runs as such a job.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    with ExitStack() as stack:
        with progress_display() as progress:
            running = stack.enter_context(virtual.virtual_board(folder, board, progress=progress))
        with suppress(KeyboardInterrupt):
            if as_json:
                print_json({"port": running.port})
            else:
                print_text(running.port)
            say("Give that port to `detect --port` or `verify --port`. Ctrl-C stops the board.")
            raise CheckFailed(f"the simulator stopped with status {running.process.wait()}")
