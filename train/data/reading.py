"""Finds and reads thousands of pictures, of which a few may be damaged."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from haarware.errors import InputError
from haarware.labels import LabelledPicture
from haarware.media.pictures import Grey, find_pictures
from haarware.model.cascade import Colour
from haarware.reference.colour import as_channel
from haarware.runtime.parallel import map_in_order
from haarware.runtime.progress import Progress

R = TypeVar("R")

# More unreadable pictures than this is a wrong path or a broken copy, not bad luck.
MAX_UNREADABLE = 0.1
REPORT_SUFFIX = ".report.png"


def plain_pictures(source: Path) -> list[Path]:
    """A picture, or those under a folder but for the reports that earlier runs left there."""
    return [path for path in find_pictures([source]) if not path.name.endswith(REPORT_SUFFIX)]


@dataclass
class Reader:
    """`skipped` gathers a message for each picture that could not be read."""

    threads: int | None
    progress: Progress
    colour: Colour | None = None
    skipped: list[str] = field(default_factory=list)

    def read(self, path: Path) -> Grey:
        return as_channel(path, self.colour)

    def map(
        self,
        function: Callable[[LabelledPicture, Grey], R],
        pictures: Sequence[LabelledPicture],
        what: str,
    ) -> Iterator[R]:
        def read(picture: LabelledPicture) -> R | InputError:
            try:
                pixels = self.read(picture.path)
            except InputError as error:
                return error
            return function(picture, pixels)

        allowed = min(max(MAX_UNREADABLE * len(pictures), 1), len(pictures) - 1)
        failures: list[str] = []
        for done, result in enumerate(map_in_order(read, pictures, self.threads), 1):
            self.progress(f"Reading {what}", done, len(pictures))
            if not isinstance(result, InputError):
                yield result
                continue
            failures.append(str(result))
            if len(failures) > allowed:
                raise InputError(
                    f"at least {len(failures)} of the {len(pictures)} pictures given as {what} "
                    f"are unreadable; the first: {failures[0]}"
                )
        self.skipped += failures
