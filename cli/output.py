"""Results go to standard output; progress and messages go to standard error."""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from haarware.errors import WriteError
from haarware.runtime.progress import Progress


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def print_text(text: str) -> None:
    """Print results, with a failure that is not mistaken for that of a file being written."""
    try:
        print(text, flush=True)
    except BrokenPipeError:  # Typer then exits quietly.
        raise
    except OSError as error:
        raise WriteError(f"cannot write the results: {error.strerror}") from None


def print_json(result: Mapping[str, object]) -> None:
    print_text(json.dumps(result))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print rows under a header; a header of empty strings is left out."""
    from rich.console import Console
    from rich.table import Column, Table

    columns = (Column(name, overflow="fold") for name in header)
    table = Table(*columns, box=None, pad_edge=False, show_header=any(header))
    for row in rows:
        table.add_row(*map(str, row))
    Console(markup=False, emoji=False, highlight=False).print(table)


@contextmanager
def progress_display() -> Iterator[Progress]:
    """Show a library call's progress: a bar on a terminal, otherwise a line for each new task."""
    if not sys.stderr.isatty():
        current = None

        def announce(task: str, done: int = 0, total: int | None = None) -> None:
            nonlocal current
            if task != current:
                say(task)
            current = task

        yield announce
        return

    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    ) as display:
        bar = display.add_task("", total=None)

        def update(task: str, done: int = 0, total: int | None = None) -> None:
            display.update(bar, description=task, completed=done, total=total)

        yield update
