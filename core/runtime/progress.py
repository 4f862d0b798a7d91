"""How long-running library calls tell their caller where they are."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Protocol

_awaiting_compile: list[Callable[[], None]] = []


class Progress(Protocol):
    def __call__(self, task: str, done: int = 0, total: int | None = None) -> None: ...


def silent(task: str, done: int = 0, total: int | None = None) -> None:
    """The default: report nothing."""


@contextmanager
def on_first_compile(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` once if, within the block, a kernel is not in the cache."""
    _awaiting_compile[:] = [announce]
    try:
        yield
    finally:
        _awaiting_compile.clear()


def report_compile() -> None:
    """Kernels call this, so that a caller need not import numba to hear of it."""
    with suppress(IndexError):
        _awaiting_compile.pop()()
