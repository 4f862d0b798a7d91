"""What a recipe works with: the pictures, split for training and validation, and the workers."""

import hashlib
import os
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from haarware.errors import InputError
from haarware.geometry import Size
from haarware.model.cascade import Cascade
from haarware.runtime.files import PathLike
from haarware.runtime.progress import Progress
from haarware.train.data.backgrounds import Background, count_windows, load_backgrounds
from haarware.train.data.mining import Mapper
from haarware.train.data.objects import Objects, Positives
from haarware.train.data.reading import Reader
from haarware.train.learners.windows import blank_cascade
from haarware.train.settings import Settings


class Share(NamedTuple):
    objects: Objects
    backgrounds: list[Background]


@dataclass(frozen=True)
class Job:
    settings: Settings
    window: Size
    training: Share
    held_back: Share
    skipped: list[str]
    mapper: Mapper
    threads: int | None
    progress: Progress

    def rng(self, *purpose: int) -> np.random.Generator:
        """Random numbers that do not depend on what was drawn before, so that runs can resume."""
        return np.random.default_rng(np.random.SeedSequence(self.settings.seed, spawn_key=purpose))

    def before(self, history: "list[Step]") -> "Step":
        """The last step, or else the untrained cascade."""
        return history[-1] if history else Step(blank_cascade(self.window), Row(0, 0, 1.0, 1.0))

    def fingerprint(self) -> str:
        """Differs between jobs that could give different models."""
        digest = hashlib.sha256(repr(replace(self.settings, window=self.window)).encode())
        for objects, backgrounds in (self.training, self.held_back):
            digest.update(objects.tiles.data)
            for background in backgrounds:
                digest.update(background.corners().tobytes() + b"%d," % background.checksum)
        return digest.hexdigest()


class Row(NamedTuple):
    """The cascade after one step, measured on held-back pictures. `false_alarm` is per window."""

    stages: int
    stumps: int
    recall: float
    false_alarm: float
    seconds: float = 0.0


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
    for source in (*positives, *backgrounds):
        if not os.path.exists(source):  # noqa: PTH110 (Path takes "" for the current folder.)
            raise InputError(f"there is no file or folder named {os.fspath(source)!r}")
    reader = Reader(threads, progress)
    found = Positives.find(positives, settings)
    window = settings.window or found.natural_window()
    found.check_count(window)
    scenes = load_backgrounds(backgrounds, settings, reader)
    scenes = [scene for scene in scenes if count_windows(scene.size, window)]
    if not scenes:
        raise InputError(f"every background is smaller than the {window} window")
    objects = found.cut(window, scenes, reader)

    def share(held: bool) -> Share:
        chosen = np.flatnonzero(_held_back(len(objects)) == held)
        pictures = [scenes[n] for n in np.flatnonzero(_held_back(len(scenes)) == held)]
        names = [objects.names[n] for n in chosen]
        return Share(Objects(objects.tiles[chosen], names), pictures or scenes)

    return Job(
        settings, window, share(False), share(True), reader.skipped, mapper, threads, progress
    )


def _held_back(count: int) -> NDArray[np.bool_]:
    """A tenth, in runs: neighbours in a list often show one person or scene, and stay together."""
    return np.equal(np.arange(count) // max(count // 200, 1) % 10, 9)
