"""Searching folders for pictures."""

import os
from collections.abc import Iterator
from pathlib import Path

from haarware.errors import InputError
from haarware.runtime.files import PathLike

# Unlike `Path`'s methods, these never raise, and whoever then opens the path reports the cause.
is_folder, is_file = os.path.isdir, os.path.isfile
# Where Windows and Synology keep deleted pictures and thumbnails.
SYSTEM_FOLDERS = {"$RECYCLE.BIN", "System Volume Information", "@eaDir", "#recycle"}


def search_folder(folder: PathLike, suffixes: frozenset[str]) -> list[Path | InputError]:
    """List the files under it by name, with an error in place of each folder that is unreadable.

    Hidden files and folders are left out. If nothing is found, that is the one error.
    """
    found = list(_walk(Path(folder), suffixes, ancestors=()))
    return found or [InputError(f"there are no pictures in the folder {folder}")]


def _walk(
    folder: Path, suffixes: frozenset[str], ancestors: tuple[Path, ...]
) -> Iterator[Path | InputError]:
    real = folder.resolve()
    if real in ancestors:  # A link that leads back up.
        return
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        yield InputError(f"cannot read the folder {folder}: {error.strerror}")
        return
    for entry in entries:
        if entry.name.startswith(".") or entry.name in SYSTEM_FOLDERS:
            continue
        path = folder / entry.name
        if is_folder(path) if entry.is_symlink() else entry.is_dir():
            yield from _walk(path, suffixes, (*ancestors, real))
        elif path.suffix.lower() in suffixes:
            yield path
