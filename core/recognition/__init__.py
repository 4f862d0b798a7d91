"""Say whose face it is: galleries, and the integer reference that searches them."""

from pathlib import Path

from haarware.runtime.files import PathLike


def is_gallery(path: PathLike) -> bool:
    """Tell a gallery, even a damaged one, from a detector's model, which is text."""
    try:
        with Path(path).open("rb") as file:
            return file.read(2) == b"PK"
    except OSError:
        return False
