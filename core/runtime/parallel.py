"""Threads, for work that releases the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from haarware.errors import InputError

T = TypeVar("T")
R = TypeVar("R")

MAX_THREADS = 4096


def thread_count(threads: int | None) -> int:
    """`threads`, or by default the number of cores that this process may use."""
    if threads is None:
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
    if not 1 <= threads <= MAX_THREADS:
        raise InputError(f"the number of threads must be 1 to {MAX_THREADS}, not {threads}")
    return threads


def map_in_order(
    function: Callable[[T], R], items: Iterable[T], threads: int | None = None
) -> Iterator[R]:
    """Like `map`, on threads. It reads only a few items ahead, so `items` may be endless."""
    threads = thread_count(threads)
    if threads == 1:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[R]] = deque()
    try:
        for future in _submitted(pool, function, items):
            pending.append(future)
            if len(pending) > 4 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _submitted(
    pool: ThreadPoolExecutor, function: Callable[[T], R], items: Iterable[T]
) -> Iterator[Future[R]]:
    """If reading the items fails, the error takes its turn after the results before it."""
    try:
        for item in items:
            yield pool.submit(function, item)
    except Exception as error:
        failure: Future[R] = Future()
        failure.set_exception(error)
        yield failure


def run_together(task: Callable[[], None], threads: int) -> None:
    """Run `task` here and on up to `threads - 1` other threads, and wait for those that began.

    The task must share out its own work, and finish all of it even if it runs alone.
    """
    helpers = [_helpers(os.getpid()).submit(task) for _ in range(threads - 1)]
    task()
    for helper in helpers:
        if not helper.cancel():
            helper.result()


@cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """Starting threads takes longer than a small picture. A forked process needs its own."""
    return ThreadPoolExecutor(thread_count(None), thread_name_prefix="haarware")
