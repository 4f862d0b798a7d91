"""Reading and writing files so that a failure names its cause and loses nothing.

Every write names its kind of `Output`, and replaces only an earlier file of that kind.
"""

import os
import secrets
import stat
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from haarware.errors import InputError, WriteError
from haarware.runtime.outputs import Output

PathLike = str | os.PathLike[str]


def read_bytes(path: PathLike, *, what: str, limit: int) -> bytes:
    """Read a user's file of at most `limit` bytes; `what` names its kind in messages."""
    try:
        with Path(path).open("rb") as file:
            status = os.fstat(file.fileno())
            # A read takes all the memory that it asks for, but only a regular file has a size.
            size = status.st_size if stat.S_ISREG(status.st_mode) else limit
            if size <= limit and len(content := file.read(size + 1)) <= limit:
                return content
    except OSError as error:
        raise InputError(f"cannot read {what} {path}: {error.strerror}") from None
    raise InputError(f"{what} {path} is larger than the limit of {limit >> 20} MB")


def check_output(path: PathLike, kind: Output) -> None:
    """Refuse now, before long work, what `replacing` would refuse after it. Leaves no trace."""
    with _writing(Path(path)):
        folder = next(filter(Path.exists, _guard(Path(path), kind).parents))
        with tempfile.TemporaryFile(dir=folder) as trial:
            trial.write(b"\0")


@contextmanager
def replacing(path: PathLike, kind: Output) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` if the block succeeds."""
    path = Path(path)
    with _writing(path):
        target = _guard(path, kind)
        with suppress(FileExistsError):  # Writing then fails with the clearer "Not a directory".
            target.parent.mkdir(parents=True, exist_ok=True)
        scratch = target.with_name(f".partial-{secrets.token_hex(6)}{path.suffix}")
        try:
            scratch.touch(mode=0o600 if kind.private else 0o666)
            yield scratch
            _sync(scratch)
            with suppress(OSError):  # A private file stays private.
                scratch.chmod(scratch.stat().st_mode & (target.stat().st_mode | stat.S_IRWXU))
            scratch.replace(_guard(path, kind))  # Again, since the block may have taken hours.
        finally:
            with suppress(OSError):
                scratch.unlink()


def write_files(contents: Mapping[Path, str | bytes], kind: Output) -> None:
    """Write files that belong together: none is replaced until all have been written."""
    with ExitStack() as stack:
        for path, content in contents.items():
            scratch = stack.enter_context(replacing(path, kind))
            scratch.write_bytes(content.encode() if isinstance(content, str) else content)
            _sync(scratch)  # Some disks only now say that they are full.


def write_file(path: PathLike, content: str | bytes, kind: Output) -> None:
    """Write one file atomically."""
    write_files({Path(path): content}, kind)


def _guard(path: Path, kind: Output) -> Path:
    """The file that `path` leads to, if it is absent, empty or an earlier output of this kind."""
    # Replacing a link instead of its target would leave the old contents behind.
    target = Path(os.path.realpath(path))
    if not (path.exists() or target.exists()):
        return target
    if not target.is_file():
        other = "a folder" if target.is_dir() else "a device or a pipe"
        raise WriteError(f"cannot write {path}: it is {other}")
    status = target.stat()
    if status.st_size and not kind.recognises(target):
        raise WriteError(
            f"{path} exists and is not {kind.what}; choose another name, or delete it first"
        )
    if not status.st_mode & 0o222:
        raise WriteError(f"cannot write {path}: it is write-protected")
    return target


@contextmanager
def _writing(target: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # Not the file's fault: the block printed, and nobody was reading.
        raise
    except OSError as error:
        raise WriteError(f"cannot write {target}: {error.strerror or error}") from None


def _sync(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())
