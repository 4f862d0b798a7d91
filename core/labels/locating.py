"""Finds the pictures that label files name, also after a data set has moved between computers."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path

from haarware.errors import InputError
from haarware.labels.splits import split_named, split_of
from haarware.labels.types import Entry
from haarware.media.folders import is_file, is_folder, walk
from haarware.media.pictures import PICTURE_SUFFIXES

PICTURE_FOLDERS = frozenset({"images", "image", "img", "imgs", "jpegimages"})
LABEL_FOLDERS = frozenset({"annotations", "annotation", "labels", "label"})
# Such as WIDER FACE's `wider_face_split`: the pictures are next to it, not in it.
LABELS_ONLY = r"(.*[ _-])?(annotations?|labels?|splits?|lists?)"
MAX_SEARCHED_FILES = 500_000

Index = dict[str, list[Path]]


def locate_pictures(entries: Sequence[Entry], data_set: Path | None = None) -> list[Path]:
    """Give each entry's picture; if it is missing, the name as written, for its reader to report.

    Names that were written with one folder are looked for together, so that a stranger of the same
    name elsewhere does not stand in for one missing picture.
    """
    groups: dict[tuple[Path, str], list[int]] = defaultdict(list)
    for number, entry in enumerate(entries):
        groups[entry.file.parent, os.path.split(entry.names[0])[0]].append(number)
    index = cache(_index_pictures)
    found: dict[int, Path] = {}
    guessed: set[int] = set()
    for (home, written), numbers in groups.items():
        direct = _in_usual_folder({number: entries[number] for number in numbers}, home)
        found |= direct
        folders = {_absolute(folder) for folder in {path.parent for path in direct.values()}}
        if missing := [number for number in numbers if number not in direct]:
            indexes = [index(root) for root in folders or _search_roots(data_set or home, written)]
            for number in missing:
                if path := _search(entries[number], indexes, folders):
                    found[number] = path
                    guessed.add(number)
    _check_distinct(entries, found, guessed)
    return [found.get(n) or entry.file.parent / entry.names[0] for n, entry in enumerate(entries)]


def index_by_stem(files: Iterable[Path]) -> Index:
    """List each file by its stem, and by its folder's name and stem."""
    index = defaultdict(list)
    for file in files:
        index[plain(file.stem)].append(file)
        index[plain(f"{file.parent.name}/{file.stem}")].append(file)
    return index


def look_up(index: Index, folder: str, stem: str) -> list[Path]:
    """The frames of many clips share their names, so a folder that matches narrows the search."""
    return index.get(plain(f"{folder}/{stem}")) or index.get(plain(stem), [])


def plain(name: str) -> str:
    """Windows ignores letter case, and macOS spells accented letters its own way."""
    return unicodedata.normalize("NFC", name).casefold()


def closest(candidates: Sequence[Path], near: Path, clues: Sequence[str], what: str) -> Path | None:
    """The file whose folders best match the folder `near`, and then the parts of a path, `clues`.

    One in another split is not it. Folders above the data set say nothing, whatever their names.
    """

    def apart(path: Path) -> tuple[list[str], list[str]]:
        ours, theirs = _absolute(path).parts[:-1], _absolute(near).parts
        shared = len(os.path.commonprefix([ours, theirs]))  # noqa: RUF071 (Whole names.)
        return [plain(x) for x in ours[shared:]], [plain(x) for x in (*theirs[shared:], *clues)]

    def fits(path: Path) -> bool:
        ours, theirs = map(split_of, apart(path))
        return not ours or not theirs or ours == theirs

    def likeness(path: Path) -> tuple[int, int, bool]:
        ours, theirs = apart(path)
        tail = len(os.path.commonprefix([ours[::-1], theirs[::-1]]))  # noqa: RUF071
        shared = len(set(ours) & set(theirs)) + (split_of(ours) == split_of(theirs))
        return tail, shared, not PICTURE_FOLDERS.isdisjoint(ours)

    fitting = set(filter(fits, candidates))
    best = sorted(fitting, key=lambda path: (likeness(path), path))[-2:]
    if len(best) == 2 and likeness(best[0]) == likeness(best[1]):
        raise InputError(f"{what} could be {best[0]} or {best[1]}; move one of them away")
    return best[-1] if best else None


def _in_usual_folder(entries: dict[int, Entry], home: Path) -> dict[int, Path]:
    """Take the folder that holds the most; on a tie, the first."""
    by_split = defaultdict(list)
    for number, entry in entries.items():
        ending = entry.file.stem.rpartition("_")[2]  # instances_val2017.json describes val2017/.
        by_split[ending if split_named(ending) else ""].append(number)
    found: dict[int, Path] = {}
    for split, numbers in by_split.items():
        usual = [".", "images", "data"]
        usual += [split, f"../{split}", f"../images/{split}"] if split else []
        usual += ["../JPEGImages", "../images", ".."]
        best: dict[int, Path] = {}
        # OpenCV and Darknet read their lists from the working folder.
        for folder in filter(is_folder, [*(home / name for name in usual), Path()]):
            here = {n: path for n in numbers if (path := _existing(folder, entries[n].names))}
            best = max(best, here, key=len)
            if 2 * len(best) > len(numbers):
                break
        found |= best
    return found


def _existing(folder: Path, names: Sequence[str]) -> Path | None:
    return next((path for name in names if is_file(path := folder / name)), None)


def _search_roots(home: Path, written: str) -> list[Path]:
    """The label file's folder, and those of its neighbours that look like the same data set's."""
    home, names = _absolute(home), {plain(part) for part in written.split("/")[-3:]}
    top = home.parent.parent if plain(home.parent.name) in LABEL_FOLDERS else home.parent
    neighbours = _neighbours(top)
    if top != home.parent or re.fullmatch(LABELS_ONLY, plain(home.name)):
        names |= PICTURE_FOLDERS | {plain(x.name) for x in neighbours if split_named(x.name)}
    return [home, *(folder for folder in neighbours if plain(folder.name) in names)]


def _neighbours(folder: Path) -> list[Path]:
    with suppress(OSError), os.scandir(folder) as entries:
        return sorted(Path(entry) for entry in entries if entry.is_dir())
    return []


def _index_pictures(root: Path) -> Index:
    files = islice(walk(root), MAX_SEARCHED_FILES)
    return index_by_stem(
        file for file in files if isinstance(file, Path) and file.suffix.lower() in PICTURE_SUFFIXES
    )


def _search(entry: Entry, indexes: Sequence[Index], within: set[Path]) -> Path | None:
    file = entry.file
    for name in map(Path, entry.names):
        has_suffix = name.suffix.lower() in PICTURE_SUFFIXES
        folder = name.parent.name or file.parent.name
        candidates = [
            path
            for index in indexes
            for path in look_up(index, folder, name.stem if has_suffix else name.name)
            if (not has_suffix or path.suffix.lower() == name.suffix.lower())
            and (not within or path.parent in within)
        ]
        title = [] if file.stem in entry.names else [file.stem]  # Unless it is the picture's.
        clues = [*title, *name.parts[-4:-1]]
        if found := closest(candidates, file.parent, clues, f"{name.name!r} in {entry.file}"):
            return found
    return None


def _check_distinct(entries: Sequence[Entry], found: dict[int, Path], guessed: set[int]) -> None:
    guesses = {found[number]: entries[number] for number in guessed}
    for number, path in found.items() if guessed else ():
        entry = entries[number]
        other = guesses.get(_absolute(path), entry)
        if os.path.split(other.names[0])[0] != os.path.split(entry.names[0])[0]:
            raise InputError(
                f"{entry.file} names {entry.names[0]!r} and {other.names[0]!r}, but there is only "
                f"{path}; put the pictures in the folders that it names"
            )


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (`resolve` would follow links.)
