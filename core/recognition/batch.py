"""Recognition over many pictures and folders, with drawn copies."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from haarware.batch import output_stems
from haarware.errors import InputError, WriteError
from haarware.files import PathLike, replacing
from haarware.folders import is_folder, search_folder
from haarware.grouping import Box
from haarware.parallel import map_in_order
from haarware.pictures import PICTURE_SUFFIXES, Grey, read_picture
from haarware.recognition.recogniser import Identity, Recogniser

_DRAWN = ".names.png"


class Named(NamedTuple):
    """The faces in one picture. A crop's box is the whole of it."""

    image: str
    faces: list[tuple[Box, Identity]]


def identify_files(
    recogniser: Recogniser,
    paths: PathLike | Iterable[PathLike],
    *,
    cropped: bool = False,
    draw: PathLike | None = None,
) -> Iterator[Named | InputError]:
    """Yield results in the order of the input, and in a bad file's place its error.

    Copies with the names drawn go under the folder `draw`; a `WriteError` there ends the run.
    """
    folder = None if draw is None else Path(draw)
    files: list[str] = []
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        if not is_folder(path):
            files.append(os.fspath(path))
            continue
        for entry in search_folder(path, PICTURE_SUFFIXES):
            if isinstance(entry, InputError):
                yield entry
            elif not _earlier_stem(entry, folder):
                files.append(str(entry))
    # An earlier copy that is named as an input must outlive this run.
    taken = filter(None, (_earlier_stem(Path(file), folder) for file in files))
    stems = output_stems(files, taken) if folder else files

    def identify(job: tuple[str, str]) -> Named | InputError:
        file, stem = job
        try:
            faces = _faces(recogniser, read_picture(file), cropped)
            if folder:
                _draw(file, faces, folder / f"{stem}{_DRAWN}")
        except WriteError:
            raise
        except InputError as error:
            return error
        return Named(file, faces)

    # Threads would only wait for each other over crops.
    yield from map_in_order(identify, zip(files, stems, strict=True), 1 if cropped else None)


def _faces(recogniser: Recogniser, grey: Grey, cropped: bool) -> list[tuple[Box, Identity]]:
    if not cropped:
        return recogniser.identify(grey)
    height, width = grey.shape
    return [(Box(0, 0, width, height, 0), recogniser.identify_crop(grey))]


def _earlier_stem(file: Path, folder: Path | None) -> str | None:
    """If an earlier run drew this file into `folder`, the stem that it was named by."""
    if not (folder and file.name.endswith(_DRAWN)):
        return None
    stem = Path(os.path.realpath(file.parent), file.name.removesuffix(_DRAWN))
    folder = Path(os.path.realpath(folder))
    return str(stem.relative_to(folder)) if folder in stem.parents else None


def _draw(file: str, faces: list[tuple[Box, Identity]], target: Path) -> None:
    from haarware.drawing import draw_boxes

    labels = [identity.name or "unknown" for _, identity in faces]
    with replacing(target) as scratch:
        draw_boxes(file, [box for box, _ in faces], labels).save(scratch, compress_level=1)
