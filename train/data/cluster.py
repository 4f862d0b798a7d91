"""Where mining runs: on this machine's threads, or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from haarware.errors import InputError, needs_extra
from haarware.runtime.parallel import map_in_order
from haarware.runtime.progress import Progress
from haarware.train.data.mining import Haul, Mapper, Task

CONNECT_SECONDS = 10


@contextmanager
def workers(scheduler: str | None, threads: int | None, progress: Progress) -> Iterator[Mapper]:
    if scheduler is None:
        yield partial(map_in_order, threads=threads)
        return
    with needs_extra("cluster", "a scheduler"):
        from distributed import Client, KilledWorker
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach the Dask scheduler at {scheduler}: {error}") from None

    def on_cluster(function: Callable[[Task], Haul], tasks: list[Task]) -> Iterator[Haul]:
        # Bound into the call, so that Dask does not search a task's fields for its own keys.
        calls = (partial(function, _by_path(task)) for task in tasks)
        try:
            if not client.nthreads():
                progress(f"Waiting for a worker to join {scheduler}")
            futures = deque(client.submit(call, pure=False) for call in calls)
            while futures:
                yield futures.popleft().result()
        except (CancelledError, KilledWorker, OSError) as error:
            raise InputError(f"mining on the cluster at {scheduler} failed: {error}") from None

    with client:
        yield on_cluster


def _by_path(task: Task) -> Task:
    """Workers read the pictures themselves, so any of them can redo a lost task."""
    views = (view._replace(background=replace(view.background, cached=None)) for view in task.views)
    return task._replace(views=tuple(views))
