"""The paper's recipe: Algorithm 3 of Sochman and Matas, with the settings of their section 4."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from haarware.media.pictures import Grey
from haarware.model.cascade import Stage, Stump
from haarware.train.data.mining import mine_enough
from haarware.train.data.rendering import place, to_grey
from haarware.train.learners.boosting import Correction, Ensemble, Signs, boost
from haarware.train.learners.search import StumpSearch
from haarware.train.learners.stumps import VOTE_SCALE, assemble, make_stump, with_floor
from haarware.train.learners.windows import Split, Windows
from haarware.train.recipes.job import Job, Row, Share, Step
from haarware.train.recipes.sampling import MIN_FALSE_HITS, Sample, mix

# The paper does not give its Delta_min or J_max.
CORRECTION = Correction(tolerance=0.001, max_steps=1000)
MAX_WINDOWS = 1e9


class Examples(NamedTuple):
    windows: Windows
    labels: Signs
    carried: NDArray[np.int32]


@dataclass
class PaperRecipe:
    """`f`, `d` and `f_final` are the paper's. `carry` is not: it keeps the score between stages."""

    job: Job
    f: float = 0.4
    d: float = 0.999
    f_final: float = 1e-4
    objects: int = 3175
    backgrounds: int = 5000
    carry: bool = False

    def step(self, history: list[Step]) -> Step | str:
        """One pass through the loop of Algorithm 3."""
        job, rng = self.job, self.job.rng(len(history))
        cascade, last = before = job.before(history)
        if last.false_alarm <= self.f_final:
            return f"the false-alarm rate has reached {self.f_final:g}"
        if last.stumps >= job.settings.max_stumps:
            return f"the budget of {job.settings.max_stumps} stumps is spent"
        job.progress(f"Stage {last.stages + 1}")
        training = self._examples(job.training, job.rng(0, 0), before, rng)
        if isinstance(training, str):
            return training
        validation = self._examples(job.held_back, job.rng(0, 1), before, rng)
        if isinstance(validation, str):
            return validation
        stumps: list[Stump] = []
        for stumps in islice(
            self._classifiers(training, last, rng), job.settings.max_stumps - last.stumps
        ):
            floor, d_reached, f_reached = self._threshold(stumps, validation)
            if f_reached < self.f:
                break
        if not stumps:
            return "no stump tells the objects from the backgrounds"
        stage = Stage(carry=self.carry, stumps=(*stumps[:-1], with_floor(stumps[-1], floor)))
        row = Row(
            last.stages + 1,
            last.stumps + len(stumps),
            last.recall * d_reached,
            last.false_alarm * f_reached,
        )
        return Step(assemble(job.blank, [*cascade.stages[: last.stages], stage]), row)

    def _classifiers(
        self, examples: Examples, last: Row, rng: np.random.Generator
    ) -> Iterator[list[Stump]]:
        """Step 1: the stage after each round of boosting."""
        windows, labels, carried = examples
        # Uniform if no score is carried; otherwise exp(-margin), with the classes kept in ratio.
        weights = np.exp(-labels * (carried - carried.mean()) / VOTE_SCALE)
        for members in (labels > 0, labels < 0):
            weights[members] /= weights[members].mean()
        ensemble: Ensemble[Split] = Ensemble(labels, weights)
        settings = self.job.settings
        search = StumpSearch(
            windows, labels, rng, free=False, effort=settings.effort, threads=self.job.threads
        )
        for _ in boost(
            ensemble,
            lambda weights: search.find(weights, last.stumps + len(ensemble.alphas)),
            CORRECTION if settings.booster == "tcacu" else None,
        ):
            yield list(map(make_stump, ensemble.hypotheses, ensemble.alphas))

    def _threshold(self, stumps: list[Stump], examples: Examples) -> tuple[int, float, float]:
        """The highest floor that detects more than `d`, and the rates that it reaches."""
        windows, labels, carried = examples
        votes = np.array([stump.votes for stump in stumps])
        said = windows.outputs([Split.of(stump) for stump in stumps]) > 0
        scores = carried + np.where(said, votes[:, 1:], votes[:, :1]).sum(axis=0)
        objects, backgrounds = np.sort(scores[labels > 0]), scores[labels < 0]
        floor = int(objects[math.ceil((1 - self.d) * len(objects)) - 1])
        return floor, float((objects >= floor).mean()), float((backgrounds >= floor).mean())

    def _examples(
        self, share: Share, fixed: np.random.Generator, before: Step, rng: np.random.Generator
    ) -> Examples | str:
        """Step 4: the same objects at every stage, less those rejected, and new false hits."""
        objects = perturbed(self.job, share, self.objects, fixed)
        objects = objects[Windows(objects).run(before.cascade)[1]]
        if not len(objects):
            return "the positives are too flat to learn from"
        false_hits = mine_enough(
            before.cascade,
            share.backgrounds,
            self.backgrounds,
            rng,
            self.job.mapper,
            windows=2 * self.backgrounds / max(before.row.false_alarm, 1e-12),
            most=MAX_WINDOWS,
        ).pixels
        if len(false_hits) < MIN_FALSE_HITS:
            return f"the backgrounds gave only {len(false_hits)} more false hits"
        positive, negative = (Sample(x, np.ones(len(x))) for x in (objects, false_hits))
        windows, labels, _ = mix(positive, negative, rng)
        return Examples(windows, labels, windows.run(before.cascade)[0] * self.carry)


def perturbed(job: Job, share: Share, count: int, rng: np.random.Generator) -> Grey:
    """Objects turned by up to 5 degrees, moved by up to a pixel, and scaled by up to 5%."""
    tiles = share.objects.tiles[np.resize(rng.permutation(len(share.objects)), count)]
    zoom = np.repeat(rng.uniform(0.95, 1.05, (count, 1)), 2, axis=1)
    zoom[:, 0] *= rng.choice([-1, 1] if job.settings.mirror else [1], count)
    turn, offset = rng.uniform(-5, 5, count), rng.uniform(-1, 1, (count, 2))
    return to_grey(place(tiles, job.window, zoom=zoom, turn=turn, offset=offset))
