"""What a recipe works with: the pictures, split for training and validation, and the workers."""

import hashlib
import os
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from haarware.errors import InputError
from haarware.geometry import Size
from haarware.labels import LabelledPicture
from haarware.model.cascade import Cascade, Colour
from haarware.runtime.files import PathLike
from haarware.runtime.progress import Progress
from haarware.train.data.backgrounds import (
    Background,
    count_windows,
    find_backgrounds,
    load_backgrounds,
)
from haarware.train.data.bags import Variety
from haarware.train.data.colour_samples import sample_in_colour
from haarware.train.data.mining import Mapper
from haarware.train.data.objects import Objects, Positives
from haarware.train.data.reading import Reader
from haarware.train.learners.windows import blank_cascade
from haarware.train.recipes.colour import choose_colour
from haarware.train.settings import Settings

# Of a window's shorter side. It lets a window frame an object that fills the picture.
BORDER = 0.2
MIN_SIDE_FOR_STRIDE = 12
# The share of objects that are learnt at a steep tilt. Stumps alone cannot afford any.
TILTED = 0.3


class Share(NamedTuple):
    objects: Objects
    backgrounds: list[Background]


@dataclass(frozen=True)
class Job:
    """If the cascade `proposes` windows to a network, it is scanned and trained for that."""

    settings: Settings
    window: Size
    proposes: bool
    classes: tuple[str, ...]
    boxes: tuple[Size, ...]
    training: Share
    held_back: Share
    skipped: list[str]
    mapper: Mapper
    threads: int | None
    progress: Progress
    colour: Colour | None = None
    """The mix that has already been applied to every object and background."""
    pictures: tuple[list[LabelledPicture], list[LabelledPicture]] = ([], [])
    """The files of the positives and of the backgrounds."""

    @property
    def stride(self) -> int:
        coarse = self.proposes and min(self.window) >= MIN_SIDE_FOR_STRIDE
        return self.settings.stride or (2 if coarse else 1)

    @property
    def blank(self) -> Cascade:
        """The untrained model."""
        usual = round(BORDER * min(self.window)) if self.proposes else 0
        border = usual if self.settings.border is None else self.settings.border
        return blank_cascade(self.window, stride=self.stride, border=border)

    @property
    def variety(self) -> Variety:
        return Variety(self.settings.mirror, TILTED if self.proposes else 0, self.stride)

    def rng(self, *purpose: int) -> np.random.Generator:
        """Random numbers that do not depend on what was drawn before, so that runs can resume."""
        return np.random.default_rng(np.random.SeedSequence(self.settings.seed, spawn_key=purpose))

    def before(self, history: "list[Step]") -> "Step":
        """The last step, or else the untrained cascade."""
        return history[-1] if history else Step(self.blank, Row(0, 0, 1.0, 1.0))

    def fingerprint(self) -> str:
        """Differs between jobs that could give different models."""
        settings = replace(self.settings, window=self.window)
        digest = hashlib.sha256(repr((settings, self.classes, self.boxes)).encode())
        for objects, backgrounds in (self.training, self.held_back):
            digest.update(objects.tiles.data)
            digest.update(objects.classes.tobytes() + objects.sets.tobytes())
            for background in backgrounds:
                digest.update(background.corners().tobytes() + b"%d," % background.checksum)
        return digest.hexdigest()


class Row(NamedTuple):
    """The model after one step, measured on held-back pictures. `false_alarm` is per window."""

    stages: int
    stumps: int
    recall: float
    false_alarm: float
    seconds: float = 0.0
    weights: int = 0


class Step(NamedTuple):
    cascade: Cascade
    row: Row


class Recipe(Protocol):
    def step(self, history: list[Step]) -> Step | str:
        """Take the cascade one step further, or say why it is finished."""


def load_job(
    positives: list[PathLike],
    backgrounds: list[PathLike],
    settings: Settings,
    mapper: Mapper,
    threads: int | None,
    progress: Progress,
) -> Job:
    if not positives or not backgrounds:
        raise InputError("training needs both positives and backgrounds")
    if settings.boxes_from not in (None, *range(1, len(positives) + 1)):
        raise InputError(
            f"--boxes-from is 1 to {len(positives)}, the number of --positives, "
            f"not {settings.boxes_from}"
        )
    for source in (*positives, *backgrounds):
        if not os.path.exists(source):  # noqa: PTH110 (Path takes "" for the current folder.)
            raise InputError(f"there is no file or folder named {os.fspath(source)!r}")
    found = Positives.find(positives, settings)
    window = settings.window or found.natural_window()
    found.check_count(window)
    most = min(window) // 2
    if not 0 <= (settings.border or 0) <= most:
        raise InputError(f"a {window} window's border is 0 to {most}, not {settings.border}")
    logos = [LabelledPicture(path, ()) for path in found.logos]
    pictures = found.pictures + logos, find_backgrounds(backgrounds, settings)
    colour = None
    if settings.colour:
        progress("Choosing a mix of colours")
        if not (samples := sample_in_colour(*pictures, window, threads)):
            raise InputError("--colour needs positives and backgrounds in colour, not grey")
        colour = choose_colour(samples, threads).colour
    reader = Reader(threads, progress, colour)
    scenes = load_backgrounds(pictures[1], settings, reader)
    scenes = [scene for scene in scenes if count_windows(scene.size, window)]
    if not scenes:
        raise InputError(f"every background is smaller than the {window} window")
    objects = found.cut(window, scenes, reader)

    held_objects = np.zeros(len(objects), np.bool_)
    for number in np.unique(objects.classes):
        members = objects.classes == number
        held_objects[members] = _held_back(members.sum())

    def share(held: bool) -> Share:
        chosen = np.flatnonzero(held_objects == held)
        own = [scenes[n] for n in np.flatnonzero(_held_back(len(scenes)) == held)]
        return Share(objects.subset(chosen), own or scenes)

    return Job(
        settings,
        window,
        settings.learns_network,
        found.classes,
        found.class_boxes(window),
        share(False),
        share(True),
        reader.skipped,
        mapper,
        threads,
        progress,
        colour,
        pictures,
    )


def _held_back(count: int) -> NDArray[np.bool_]:
    """A tenth, in runs: neighbours in a list often show one person or scene, and stay together."""
    return np.equal(np.arange(count) // max(count // 200, 1) % 10, 9)
