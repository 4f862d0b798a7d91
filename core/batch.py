"""Detection over many pictures, folders and videos, with drawn copies and crops."""

from __future__ import annotations

import copy
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from itertools import count, groupby, islice, takewhile
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from haarware.detector import Detector
from haarware.errors import InputError, WriteError
from haarware.grouping import Box
from haarware.media.folders import VIDEO_SUFFIXES, is_folder, search_folder
from haarware.media.pictures import PICTURE_SUFFIXES, as_colour, as_image
from haarware.results.drawing import draw_boxes, save_copy
from haarware.runtime.files import PathLike
from haarware.runtime.parallel import map_in_order, thread_count
from haarware.runtime.progress import Progress, silent

if TYPE_CHECKING:
    from haarware.media.video import Frame, Video

OUTPUT_ENDING = re.compile(r"\.(boxes|(frame-\d+\.)?crop-\d+(\.[\w-]+)?)\.(png|mp4)$")


class Result(NamedTuple):
    """What one picture, or one frame of a video, holds. `time` is in seconds."""

    image: str
    boxes: list[Box]
    hits: NDArray[np.int32]
    frame: int | None = None
    time: float | None = None


@dataclass(frozen=True)
class Batch:
    """Runs a detector over files or a camera, on the detector's number of threads.

    Pictures with their boxes drawn go under the folder `draw`, and the objects cut out under
    `crops`. At most `max_frames` are read from each video.
    """

    detector: Detector
    draw: PathLike | None = None
    crops: PathLike | None = None
    max_frames: int | None = None
    progress: Progress = silent

    def files(self, paths: PathLike | Iterable[PathLike]) -> Iterator[Result | InputError]:
        """Yield results in the order of the input, and in a bad file's place its error.

        An output that cannot be written ends the run with a `WriteError`.
        """
        folders = [folder for folder in (self.draw, self.crops) if folder]
        jobs, errors = list_inputs(paths, PICTURE_SUFFIXES | VIDEO_SUFFIXES, folders, OUTPUT_ENDING)
        yield from errors
        done = 0
        for is_video, run in groupby(jobs, lambda job: _is_video(job[0])):
            if is_video:
                for path, stem in run:
                    yield from self._video_file(path, stem)
                    done += 1
            else:
                for result in self._pictures(list(run)):
                    done += 1
                    if len(jobs) > 1:
                        self.progress("Detecting", done, len(jobs))
                    yield result

    def camera(self, name: str, stop: Event) -> Iterator[Result]:
        """Yield a result for each frame as it comes, until `stop` is set."""
        from haarware.media.video import Video

        video = Video.camera(name)
        frames = takewhile(lambda frame: frame.number == 0 or not stop.is_set(), video)
        yield from self._video(video, frames, video.name, self.detector, threads=1)

    def _share(self, jobs: int | None) -> tuple[Detector, int]:
        """Give each thread whole pictures if there are enough, so that decoding is shared too."""
        threads = thread_count(self.detector.threads)
        workers = min(threads, jobs or threads)
        detector = copy.copy(self.detector)
        detector.threads = threads // workers
        return detector, workers

    def _pictures(self, jobs: list[tuple[str, str]]) -> Iterator[Result | InputError]:
        detector, workers = self._share(len(jobs))

        def detect(job: tuple[str, str]) -> Result | InputError:
            path, stem = job
            try:
                hits = detector.hits(path)
                boxes = detector.group(hits)
                if self.draw or (self.crops and boxes):
                    image = as_image(path)
                    self._save_crops(image, boxes, stem)
                    if self.draw:
                        save_copy(draw_boxes(image, boxes), Path(self.draw, f"{stem}.boxes.png"))
            except WriteError:
                raise
            except InputError as error:
                return error
            return Result(path, boxes, hits)

        return map_in_order(detect, jobs, workers)

    def _video_file(self, path: str, stem: str) -> Iterator[Result | InputError]:
        try:
            from haarware.media.video import Video  # Without PyAV, the pictures still finish.

            video = Video.file(path)
            yield from self._video(video, video, stem, *self._share(None))
        except WriteError:
            raise
        except InputError as error:
            yield error

    def _video(
        self, video: Video, frames: Iterable[Frame], stem: str, detector: Detector, threads: int
    ) -> Iterator[Result]:
        from haarware.media.video import writing_video

        def detect(frame: Frame) -> tuple[Result, Image.Image | None]:
            in_colour = detector.cascade.colour is not None
            hits = detector.hits(
                as_colour(frame.image(), video.name) if in_colour else frame.grey()
            )
            boxes = detector.group(hits)
            if self.crops and boxes:
                self._save_crops(frame.image(), boxes, f"{stem}.frame-{frame.number}")
            drawn = draw_boxes(frame.image(), boxes) if self.draw else None
            return Result(video.name, boxes, hits, frame.number, frame.time), drawn

        with ExitStack() as stack:
            if self.draw:
                target = Path(self.draw, f"{stem}.boxes.mp4")
                writer = stack.enter_context(writing_video(target, video))
            results = map_in_order(detect, islice(frames, self.max_frames), threads)
            for done, (result, drawn) in enumerate(results, 1):
                if drawn is not None:
                    writer.write(drawn, result.time or 0)
                self.progress(f"Detecting in {video.name}", done, video.length)
                yield result

    def _save_crops(self, image: Image.Image, boxes: Sequence[Box], stem: str) -> None:
        if self.crops:
            for number, box in enumerate(boxes, 1):
                crop = image.crop((box.x, box.y, box.x + box.width, box.y + box.height))
                kind = "." + re.sub(r"[^\w-]", "_", box.class_name[:32]) if box.class_name else ""
                save_copy(crop, Path(self.crops, f"{stem}.crop-{number}{kind}.png"))


def list_inputs(
    paths: PathLike | Iterable[PathLike],
    suffixes: frozenset[str],
    out: Sequence[PathLike],
    ending: re.Pattern[str],
) -> tuple[list[tuple[str, str]], list[InputError]]:
    """Return each file to read with the stem of its outputs, and the folders' errors.

    A file in one of the folders `out` whose name has the `ending` is an earlier run's output. A
    search skips it; if it is named as an input, no output of this run takes its place.
    """

    def earlier_stems(file: Path) -> list[str]:
        if not ending.search(file.name):
            return []
        stem = _real(file.parent) / ending.sub("", file.name)
        return [str(stem.relative_to(home)) for home in map(_real, out) if home in stem.parents]

    files, errors = [], []
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        if not is_folder(path):
            files.append(os.fspath(path))
            continue
        for entry in search_folder(path, suffixes):
            if isinstance(entry, InputError):
                errors.append(entry)
            elif not earlier_stems(entry):
                files.append(str(entry))
    reserved = (stem for file in files for stem in earlier_stems(Path(file)))
    stems = output_stems(files, reserved) if out else files
    return list(zip(files, stems, strict=True)), errors


def output_stems(files: Sequence[str], reserved: Iterable[str] = ()) -> list[str]:
    """Name each file's outputs by its path below the folder that holds them all.

    Names that are `reserved` or would still clash, even where letter case is ignored, get a number.
    """
    real = cache(_real)
    paths = [real(Path(file).parent).parts[1:] for file in files]
    shared = len(os.path.commonprefix(paths))  # noqa: RUF071 (These are tuples of whole names.)
    numbers: dict[str, Iterator[int]] = {}
    taken, stems = {stem.casefold() for stem in reserved}, []
    for file, folders in zip(files, paths, strict=True):
        plain = stem = str(Path(*folders[shared:], Path(file).stem))
        while stem.casefold() in taken:
            stem = f"{plain}-{next(numbers.setdefault(plain.casefold(), count(2)))}"
        taken.add(stem.casefold())
        stems.append(stem)
    return stems


def _real(path: PathLike) -> Path:
    return Path(os.path.realpath(path))  # `resolve` raises at a loop of links.


def _is_video(path: str) -> bool:
    return Path(path).suffix.lower() in VIDEO_SUFFIXES
