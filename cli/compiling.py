"""The notice that a first run gives."""

from collections.abc import Iterator
from contextlib import contextmanager

from haarware.cli.output import say
from haarware.progress import on_first_compile


@contextmanager
def compile_notice() -> Iterator[None]:
    """Explain the wait, if the block has to compile kernels."""
    with on_first_compile(lambda: say("Compiling for this machine; later runs skip this.")):
        yield
