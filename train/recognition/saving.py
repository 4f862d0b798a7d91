"""Changing a gallery's file, as the commands do."""

from collections.abc import Iterable
from pathlib import Path

from haarware.errors import InputError, WriteError
from haarware.recognition.gallery import Gallery
from haarware.recognition.gallery_file import gallery_bytes, load_gallery, save_gallery
from haarware.runtime.files import PathLike, check_output
from haarware.runtime.outputs import GALLERY
from haarware.runtime.progress import Progress, silent
from haarware.train.recognition.enrolment import Enrolment, enroll, remove_people


def enroll_to_file(
    folder: PathLike,
    out: PathLike,
    *,
    cropped: bool = False,
    add: bool = False,
    replace: bool = False,
    progress: Progress = silent,
) -> Enrolment:
    """`enroll`, and write the gallery to `out`.

    A gallery that is already there needs `add`, which keeps its people, or `replace`.
    """
    if add and replace:
        raise InputError("give --add or --replace, not both")
    old = load_gallery(out) if add else None
    check_output(out, GALLERY)
    if not (add or replace):
        _check_absent(out)
    enrolment = enroll(folder, cropped=cropped, add_to=old, progress=progress)
    if not (add or replace):
        _check_absent(out)  # Another run may have finished meanwhile.
    _replace(out, old, enrolment.gallery)
    return enrolment


def remove_from_file(
    path: PathLike, names: Iterable[str], *, progress: Progress = silent
) -> Gallery:
    """`remove_people`, and write the gallery back."""
    old = load_gallery(path)
    check_output(path, GALLERY)
    gallery = remove_people(old, names, progress=progress)
    _replace(path, old, gallery)
    return gallery


def _check_absent(path: PathLike) -> None:
    if Path(path).exists() and Path(path).stat().st_size:
        raise WriteError(
            f"{path} is already a gallery; give --add to keep its people, or --replace to lose them"
        )


def _replace(path: PathLike, old: Gallery | None, new: Gallery) -> None:
    """Learning takes a while. Saving over a change made meanwhile could undo a removal."""
    if old and gallery_bytes(load_gallery(path)) != gallery_bytes(old):
        raise WriteError(f"something else changed {path} meanwhile; run this again")
    save_gallery(new, path)
