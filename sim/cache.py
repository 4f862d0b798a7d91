"""Keeps compiled programs by what they were made from, and makes a damaged one again."""

import atexit
import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import RLock

from platformdirs import user_cache_path

from haarware.hdl.tools import check_cache, scratch_folder
from haarware.runtime.files import replacing
from haarware.runtime.outputs import OWN_FILE
from haarware.runtime.progress import Progress

# Programs that were used longer ago than this many others leave the cache.
CACHED_PROGRAMS = 200
# Threads that want the same program wait for the first to make it. One build can need another.
_BUILDING = RLock()


def cached(
    build: Callable[[Path], None], identity: object, progress: Progress, *, private: bool = False
) -> Path:
    """The file `result` that `build` leaves in a scratch folder, made once for each identity.

    A `private` one lasts only as long as this process, since it holds people's templates.
    """
    store = Path(_own_store().name) if private else user_cache_path("haarware") / "simulators"
    with _BUILDING:
        return _found_or_built(store, _digest(repr(identity).encode()), build, progress)


def _found_or_built(
    store: Path, key: str, build: Callable[[Path], None], progress: Progress
) -> Path:
    # A file's name ends with the digest of its contents.
    for path in store.glob(f"{key}-*.exe"):
        with suppress(OSError):
            if path.stem == f"{key}-{_digest(path.read_bytes())}" and os.access(path, os.X_OK):
                with suppress(OSError):
                    path.touch()
                return path
        progress(f"A file in the cache {store} is damaged; making it again")
        with suppress(OSError):
            path.unlink()

    check_cache(store)
    with scratch_folder() as folder:
        build(folder)
        path = store / f"{key}-{_digest((folder / 'result').read_bytes())}.exe"
        with replacing(path, OWN_FILE) as copy:
            shutil.copyfile(folder / "result", copy)
            copy.chmod(0o700)
    with suppress(OSError):  # Another run may be clearing them out too.
        by_age = sorted(store.glob("[0-9a-f]*.exe"), key=lambda program: -program.stat().st_mtime)
        for old in by_age[CACHED_PROGRAMS:]:
            old.unlink()
    return path


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


@cache
def _own_store() -> tempfile.TemporaryDirectory[str]:
    store = tempfile.TemporaryDirectory(prefix="haarware-")
    atexit.register(store.cleanup)
    return store
