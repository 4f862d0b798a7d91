"""Searching folders for pictures."""

import logging
import os
from collections import Counter
from collections.abc import Iterator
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
    found: list[Path | InputError] = []
    others: Counter[str] = Counter()
    for entry in walk(Path(folder)):
        if isinstance(entry, InputError) or (suffix := entry.suffix.lower()) in suffixes:
            found.append(entry)
        elif suffix not in COMPANIONS:
            others[suffix or "with no suffix"] += 1
    kinds = ", ".join(f"{count} {suffix}" for suffix, count in others.most_common(8))
    if not found:
        unread = f", only files of kinds that are not read: {kinds}" if others else ""
        return [InputError(f"there are no pictures in the folder {folder}{unread}")]
    if others:
        log.warning(
            "Skipped %d of the files in %s, of kinds that are not read: %s",
            *(others.total(), folder, kinds),
        )
    return found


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
