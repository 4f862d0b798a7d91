"""Recognition over many pictures and folders, with drawn copies."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from haarware.batch import list_inputs
from haarware.errors import InputError, WriteError
from haarware.grouping import Box
from haarware.media.pictures import PICTURE_SUFFIXES, Grey, read_picture
from haarware.recognition.recogniser import Identity, Recogniser
from haarware.runtime.files import PathLike
from haarware.runtime.parallel import map_in_order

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
    ending = re.compile(f"{re.escape(_DRAWN)}$")
    jobs, errors = list_inputs(paths, PICTURE_SUFFIXES, [draw] if draw else [], ending)
    yield from errors

    def identify(job: tuple[str, str]) -> Named | InputError:
        file, stem = job
        try:
            faces = _faces(recogniser, read_picture(file), cropped)
            if draw:
                _draw(file, faces, Path(draw, f"{stem}{_DRAWN}"))
        except WriteError:
            raise
        except InputError as error:
            return error
        return Named(file, faces)

    # Threads would only wait for each other over crops.
    yield from map_in_order(identify, jobs, 1 if cropped else None)


def _faces(recogniser: Recogniser, grey: Grey, cropped: bool) -> list[tuple[Box, Identity]]:
    if not cropped:
        return recogniser.identify(grey)
    height, width = grey.shape
    return [(Box(0, 0, width, height, 0), recogniser.identify_crop(grey))]


def _draw(file: str, faces: list[tuple[Box, Identity]], target: Path) -> None:
    from haarware.results.drawing import draw_boxes, save_copy

    labels = [identity.name or "unknown" for _, identity in faces]
    save_copy(draw_boxes(file, [box for box, _ in faces], labels), target)
