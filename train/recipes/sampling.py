"""Each step's examples: hard ones, drawn afresh from far more than boosting could hold."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from haarware.media.pictures import Grey
from haarware.model.cascade import Cascade
from haarware.runtime.parallel import map_in_order
from haarware.train.data.bags import Bags, map_bags
from haarware.train.data.mining import mine_enough
from haarware.train.learners.boosting import Signs, Weights
from haarware.train.learners.stumps import VOTE_SCALE
from haarware.train.learners.windows import Windows
from haarware.train.recipes.job import Job, Step

SAMPLES = 50_000
SAMPLES_AN_OBJECT = 40
MAX_CORNERS = 250_000_000
RENDERS_A_SAMPLE = 2
HITS_A_SAMPLE = 6
MAX_WINDOWS = 3e8
HAULS = 8
MIN_FALSE_HITS = 50
# The margin that a window must gain to stand for its object from a pixel further off.
MISFIT_COST = 1.5

# Weight stops growing for these shares, the hardest, so that wrong labels cannot take over.
HARDEST_OBJECTS = 0.06
HARDEST_BACKGROUNDS = 0.03


class Sample(NamedTuple):
    pixels: Grey
    weights: Weights


def sample_size(job: Job) -> int:
    """How many examples of each class a step trains on."""
    wanted = min(SAMPLES, max(SAMPLES_AN_OBJECT * len(job.training.objects), SAMPLES // 5))
    limit = MAX_CORNERS // (2 * (job.window.width + 1) * (job.window.height + 1))
    return min(max(round(wanted * job.settings.effort), 500), limit)


def draw_objects(job: Job, cascade: Cascade, rng: np.random.Generator) -> tuple[Sample, float]:
    """Render many objects, let each bag's best window stand for it, and keep the hard ones.

    Also returns the margin that parts the hardest from the rest.
    """

    def best_windows(bags: Bags) -> tuple[Grey, NDArray[np.float64]]:
        scores, alive = Windows(bags.pixels).run(cascade)
        margins = scores / VOTE_SCALE
        merit = np.where(alive, margins, -np.inf).reshape(bags.places, -1)
        merit -= MISFIT_COST * bags.misfit / job.stride
        best = merit.argmax(axis=0) * merit.shape[1] + np.arange(merit.shape[1])
        best = best[alive[best]]
        return bags.pixels[best], margins[best]

    count = sample_size(job)
    batches = map_bags(
        best_windows, job.training.objects, job.window, RENDERS_A_SAMPLE * count, rng,
        variety=job.variety, threads=job.threads,
    )  # fmt: skip
    pixels, margins = (np.concatenate(part) for part in zip(*batches, strict=True))
    if not len(pixels):
        return Sample(pixels, margins), 0
    boundary = float(np.quantile(margins, HARDEST_OBJECTS))
    return _resample(pixels, _logistic(boundary - margins), count, rng), boundary


class FalseHits:
    """The last few steps' hauls. Scanning is the dearest work, so each haul serves several."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self._hauls: dict[int, tuple[Grey, NDArray[np.float64]]] = {}

    def draw(self, history: list[Step], boundary: float, rng: np.random.Generator) -> Sample:
        """Draw from those that are still hits, the higher-scoring the likelier."""
        steps = range(len(history) + 1)[-HAULS:]
        self._hauls = {n: self._hauls.get(n) or self._mine(history[:n]) for n in steps}
        cascade = self.job.before(history).cascade

        def still_hits(step: int) -> tuple[Grey, NDArray[np.float64], NDArray[np.float64]]:
            pixels, chances = self._hauls[step]
            scores, alive = Windows(pixels).run(cascade)
            return pixels[alive], scores[alive] / VOTE_SCALE, chances[alive]

        parts = zip(*map_in_order(still_hits, steps, self.job.threads), strict=True)
        pixels, margins, chances = map(np.concatenate, parts)
        if not len(pixels):
            return Sample(pixels, margins)
        count = sample_size(self.job)
        # Where few reach the boundary, lower it, or a handful would carry all the weight.
        hardest = np.quantile(margins, 1 - HARDEST_BACKGROUNDS * min(count / len(pixels), 1))
        return _resample(pixels, _logistic(margins - min(boundary, hardest)) - chances, count, rng)

    def _mine(self, history: list[Step]) -> tuple[Grey, NDArray[np.float64]]:
        """False hits, and the logarithm of the chance that each had of being kept."""
        job, count = self.job, sample_size(self.job)
        cascade, row = job.before(history)
        rng, greed = job.rng(len(history), 0), 1 / VOTE_SCALE
        haul = mine_enough(
            cascade,
            job.training.backgrounds,
            count,
            rng,
            job.mapper,
            windows=HITS_A_SAMPLE * count / max(row.false_alarm, 1e-12),
            most=MAX_WINDOWS * job.settings.effort,
            greed=greed,
        )
        if len(haul.pixels) < count:
            return haul.pixels, np.zeros(len(haul.pixels))
        margins = (Windows(haul.pixels).run(cascade)[0] - cascade.final_floor) * greed
        return haul.pixels, np.minimum(margins - haul.priorities[-1], 0)


def mix(
    objects: Sample, backgrounds: Sample, rng: np.random.Generator
) -> tuple[Windows, Signs, Weights]:
    """Shuffle two samples together, each with half of the weight."""
    order = rng.permutation(len(objects.pixels) + len(backgrounds.pixels))
    pixels = np.concatenate([objects.pixels, backgrounds.pixels])[order]
    weights = np.concatenate([s.weights / s.weights.sum() for s in (objects, backgrounds)])[order]
    return Windows(pixels), np.where(order < len(objects.pixels), 1, -1).astype(np.int8), weights


def _logistic(excess: NDArray[np.float64]) -> NDArray[np.float64]:
    """The logarithm of a weight that levels off past the boundary. A margin is half a logit."""
    return -np.logaddexp(0, -2 * excess)


def _resample(
    pixels: Grey, wanted: NDArray[np.float64], count: int, rng: np.random.Generator
) -> Sample:
    """Priority sampling by the weights `exp(wanted)`: light ones are thinned and made heavier."""
    priorities = wanted + rng.standard_exponential(len(wanted))
    kept = np.argsort(-priorities)[:count]
    least = priorities[kept[-1]] if len(wanted) > count else -math.inf
    return Sample(pixels[kept], np.exp(np.maximum(wanted[kept], least) - wanted.max()))
