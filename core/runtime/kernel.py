"""The decorators for numba functions.

Indices are not checked, and dividing by zero does not raise. numba's cache notices edits only to
a kernel's own file, so keep a kernel and the kernels that it calls in one file.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, ParamSpec, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache

from haarware.runtime.progress import report_compile

P = ParamSpec("P")
R = TypeVar("R")


class _Cache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        self._prepare(context)
        try:
            return self._load_overload(signature, context)
        except Exception:  # A damaged file raises whatever its bytes happen to lead to.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # A full disk, or a damaged index that cannot be replaced, only costs the next run time.
        with suppress(Exception):
            super().save_overload(signature, compiled)

    def _prepare(self, context: Any) -> None:
        context.refresh()


class _BareCache(_Cache):
    def _prepare(self, context: Any) -> None:
        """Skip numba's set-up of its allocator and whole library, a third of a short run."""


def _cached(function: Callable[P, R], cache: type[_Cache], **options: bool) -> Callable[P, R]:
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(
        function
    )
    # numba tries beside the source, then the user's cache folder, and raises if it can use neither.
    with suppress(RuntimeError):
        compiled._cache = cache(function)
    return cast(Callable[P, R], compiled)


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, keep the code on disk, and release the GIL while it runs."""
    return _cached(function, _Cache)


def bare_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """A kernel that makes and returns no arrays. It loads from the cache much sooner."""
    return _cached(function, _BareCache, _nrt=False)


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """Part of a kernel, compiled into its caller. It may use arrays, but not make or return any."""
    decorate = numba.njit(
        error_model="numpy",
        forceinline=True,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        _nrt=False,
    )
    return cast(Callable[P, R], decorate(function))


class _CompileListener(event.Listener):
    def on_start(self, _: object) -> None:
        report_compile()

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _CompileListener())
