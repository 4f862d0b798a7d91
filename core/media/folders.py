"""Searching folders for pictures."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from haarware.errors import InputError
from haarware.runtime.files import PathLike

# Unlike `Path`'s methods, these never raise, and whoever then opens the path reports the cause.
is_folder, is_file = os.path.isdir, os.path.isfile
# Where Windows and Synology keep deleted pictures and thumbnails.
SYSTEM_FOLDERS = {"$RECYCLE.BIN", "System Volume Information", "@eaDir", "#recycle"}
# Files that lie among pictures, and that nobody would take for one.
COMPANIONS = frozenset(
    {".aae", ".cache", ".checkpoint", ".csv", ".dat", ".data", ".db", ".gallery", ".ini", ".json"}
    | {".jsonl", ".lst", ".md", ".names", ".tsv", ".txt", ".vec", ".xml", ".xmp", ".yaml", ".yml"}
)
VIDEO_SUFFIXES = frozenset(
    {".264", ".265", ".3g2", ".3gp", ".asf", ".avi", ".dv", ".f4v", ".flv", ".h264", ".h265"}
    | {".hevc", ".ivf", ".m2t", ".m2ts", ".m2v", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4"}
    | {".mpeg", ".mpg", ".mts", ".mxf", ".nut", ".ogv", ".ts", ".vob", ".webm", ".wmv", ".y4m"}
)

log = logging.getLogger(__name__)


def search_folder(folder: PathLike, suffixes: frozenset[str]) -> list[Path | InputError]:
    """List the files under it by name, with an error in place of each folder that is unreadable.

    Files of other kinds are counted in a logged warning. If nothing is found, that is the error.
    """
    entries = list(walk(Path(folder)))
    note_skipped(folder, (entry for entry in entries if isinstance(entry, Path)), suffixes)
    found = [x for x in entries if isinstance(x, InputError) or x.suffix.lower() in suffixes]
    return found or [InputError(f"there are no pictures in the folder {folder}")]


def note_skipped(folder: PathLike, files: Iterable[Path], suffixes: frozenset[str]) -> None:
    """Count the files that could be pictures, but are of no kind that is read."""
    kinds = Counter(file.suffix.lower() or "with no suffix" for file in files)
    skipped = Counter({x: count for x, count in kinds.items() if x not in suffixes | COMPANIONS})
    if skipped:
        listed = ", ".join(f"{count} {kind}" for kind, count in skipped.most_common(8))
        message = "Skipped %d of the files in %s, of kinds that are not read: %s"
        log.warning(message, skipped.total(), folder, listed)


def walk(folder: Path, ancestors: tuple[Path, ...] = ()) -> Iterator[Path | InputError]:
    """Yield every file under the folder that is not hidden, in order of name."""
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
            yield from walk(path, (*ancestors, real))
        else:
            yield path
