"""The errors that are the user's to mend, as opposed to faults in Haarware."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class InputError(ValueError):
    """Bad input. The message is one sentence that names the cause; commands exit with 2."""


class WriteError(InputError):
    """An output cannot be written, as on a full disk. A run over many files stops at the first."""


class CheckFailed(Exception):
    """A check ran and did not pass, such as a design that does not fit; commands exit with 1."""


def missing_extra(extra: str, purpose: str) -> InputError:
    """The error for an optional part of the install, with the line that installs it."""
    return InputError(f'{purpose} needs an extra; run: pip install "haarware[{extra}]"')


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Goes round the import of a package that only `extra` installs."""
    try:
        yield
    except ModuleNotFoundError:
        raise missing_extra(extra, purpose) from None


def first_problem(error: ValidationError) -> str:
    """Say in one line where a validated document first goes wrong."""
    problem = error.errors()[0]
    place = ".".join(repr(part).strip("'")[:40] for part in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ")
    return f"{place}: {message}" if place else message
