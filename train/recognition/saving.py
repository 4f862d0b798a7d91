"""Changing a gallery's file, as the commands do."""

from collections.abc import Iterable
from pathlib import Path

from haarware.errors import WriteError
from haarware.recognition.gallery import Gallery
from haarware.recognition.gallery_file import (
    GALLERY_MARK,
    gallery_bytes,
    load_gallery,
    save_gallery,
)
from haarware.runtime.files import PathLike
from haarware.runtime.progress import Progress, silent
from haarware.train.destination import check_destination
from haarware.train.recognition.enrolment import Enrolment, enroll, remove_people


def enroll_to_file(
    folder: PathLike,
    out: PathLike,
    *,
    cropped: bool = False,
    add: bool = False,
    progress: Progress = silent,
) -> Enrolment:
    """`enroll`, and write the gallery to `out`. With `add`, the people there stay."""
    old = load_gallery(out) if add else None
    _check_destination(out)
    enrolment = enroll(folder, cropped=cropped, add_to=old, progress=progress)
    _replace(out, old, enrolment.gallery)
    return enrolment


def remove_from_file(
    path: PathLike, names: Iterable[str], *, progress: Progress = silent
) -> Gallery:
    """`remove_people`, and write the gallery back."""
    old = load_gallery(path)
    _check_destination(path)
    gallery = remove_people(old, names, progress=progress)
    _replace(path, old, gallery)
    return gallery


def _check_destination(path: PathLike) -> None:
    check_destination(Path(path), mark=GALLERY_MARK, what="a gallery")


def _replace(path: PathLike, old: Gallery | None, new: Gallery) -> None:
    """Learning takes a while. Saving over a change made meanwhile could undo a removal."""
    if old and gallery_bytes(load_gallery(path)) != gallery_bytes(old):
        raise WriteError(f"something else changed {path} meanwhile; run this again")
    save_gallery(new, path)
