"""From pictures to a model: reads, runs a recipe step by step, and measures the result."""

import os
import shlex
import time
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from haarware.errors import InputError
from haarware.model.cascade import Cascade
from haarware.runtime.files import PathLike
from haarware.runtime.progress import Progress, silent
from haarware.train.checkpoint import Checkpoint, check_checkpoint_path
from haarware.train.data.cluster import workers
from haarware.train.recipes.compact import CompactRecipe
from haarware.train.recipes.job import Job, Recipe, Row, Step, load_job
from haarware.train.recipes.paper import PaperRecipe
from haarware.train.settings import Settings
from haarware.train.validation import Validation, validate

DEFAULTS = Settings()
Sources = PathLike | Iterable[PathLike]


@dataclass(frozen=True)
class Training:
    """A model and how it came about. `ending` says why training stopped where it did."""

    cascade: Cascade
    rows: list[Row]
    ending: str
    validation: Validation
    skipped: list[str]
    mean_tile: NDArray[np.float64]


def train(
    positives: Sources,
    backgrounds: Sources,
    settings: Settings = DEFAULTS,
    *,
    checkpoint: PathLike | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Training:
    """Train a detector. Only the pictures and `settings` decide the model.

    The file `checkpoint` is rewritten after every step, and a later call with the same pictures
    and settings goes on from it. `scheduler` is the address of a Dask cluster to mine on.
    """
    if checkpoint is not None:
        check_checkpoint_path(Path(checkpoint))
    with workers(scheduler, threads, progress) as mapper:
        job = load_job(
            _listed(positives), _listed(backgrounds), settings, mapper, threads, progress
        )
        saved = None if checkpoint is None else Checkpoint(Path(checkpoint), job)
        recipe: Recipe = PaperRecipe(job) if settings.recipe == "paper" else CompactRecipe(job)
        history, ending = grow(recipe, saved)
    cascade, rows = history[-1].cascade, [step.row for step in history]
    progress("Validating")
    validation = validate(job, cascade, rows[-1].false_alarm)
    finish = {"min_score": validation.default_min_score(), "notes": _notes(job)}
    mean_tile = job.training.objects.tiles.mean(axis=0)
    return Training(
        cascade.model_copy(update=finish), rows, ending, validation, job.skipped, mean_tile
    )


def grow(recipe: Recipe, checkpoint: Checkpoint | None = None) -> tuple[list[Step], str]:
    """Run a recipe to its end; return its steps, and why it ended."""
    history = checkpoint.load() if checkpoint else []
    while True:
        start = time.monotonic()
        step = recipe.step(history)
        if isinstance(step, str):
            if not history:
                raise InputError(f"training cannot start: {step}")
            return history, step
        history.append(Step(step.cascade, step.row._replace(seconds=time.monotonic() - start)))
        if checkpoint:
            checkpoint.save(history)


def _listed(paths: Sources) -> list[PathLike]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def _notes(job: Job) -> dict[str, str]:
    """The options that train this model again, and how much it saw; no paths."""
    settings = replace(job.settings, window=job.window)
    options = [
        f"--{field.name.replace('_', '-')} {value}"
        for field in fields(settings)
        if type(value := getattr(settings, field.name)) not in (bool, tuple)
    ]
    options += ["--no-mirror"] * (not settings.mirror)
    options += [f"--class {shlex.quote(name)}" for name in settings.classes]
    objects, backgrounds = job.training
    return {
        "command": " ".join(["haarware train", *options]),
        "trained on": f"{len(objects)} objects and {len(backgrounds)} backgrounds",
    }
