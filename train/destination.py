"""Finding out before long work, rather than after it, that its result could not be kept."""

from pathlib import Path
from tempfile import TemporaryFile

from haarware.errors import WriteError
from haarware.runtime.files import check_replaceable


def check_destination(path: Path, *, mark: bytes, what: str) -> None:
    """Refuse a path that cannot be written, or that `check_replaceable` does. Leaves no trace."""
    check_replaceable(path, mark=mark, what=what)
    if path.exists() and not path.is_file():
        raise WriteError(f"cannot write {path}: it is not a regular file")
    try:
        with TemporaryFile(dir=next(filter(Path.exists, path.absolute().parents))) as trial:
            trial.write(b"\0")
    except OSError as error:
        raise WriteError(f"cannot write {path}: {error.strerror}") from None
