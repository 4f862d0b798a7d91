"""The default recipe: a cascade proposes, a small network screens, and a larger one judges."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from haarware.model.cascade import Cascade
from haarware.model.network import (
    CARRY_SHIFT,
    CORRECTION_BITS,
    CORRECTIONS,
    MAX_OUTPUT,
    MIN_OUTPUT,
    Network,
    NetworkStage,
)
from haarware.reference.network import Judge, StageRunner
from haarware.runtime.parallel import thread_count
from haarware.train.data.bags import Bags, map_bags
from haarware.train.learners.convolutions import LayerShape
from haarware.train.learners.fitting import BATCH, Fitting
from haarware.train.learners.layouts import screen_and_judge
from haarware.train.learners.rounding import integer_layers, real_inputs
from haarware.train.learners.windows import Windows
from haarware.train.recipes.decks import Dealer, Lessons, input_scaling
from haarware.train.recipes.job import Job, Row, Step
from haarware.train.recipes.proposer import ProposerRecipe
from haarware.train.recipes.sampling import MIN_FALSE_HITS

SCREEN = Lessons(examples=6_000_000, rounds=6, windows=3e8)
JUDGE = Lessons(examples=14_000_000, rounds=14, windows=3e9)
# A score of this much is a logit of one.
LOGIT = 64
# The share of the cascade's false hits that the screen passes, and the least logit of a hit.
SCREEN_PASSES = 0.08
LEAST_LOGIT = -1.0
# How much of the score so far each stage keeps, in 256ths.
CARRY = 48
# Objects come in all sizes, but a coarser level has fewer windows: each is likelier to hold one.
SCREEN_BONUS, JUDGE_BONUS = 10, 26
SCORE_SHIFT = 9
_MEASURED = 20_000


class NetworkRecipe:
    """The cascade's steps, and then one step for each of the network's two stages."""

    def __init__(self, job: Job) -> None:
        self.job, self.proposer = job, ProposerRecipe(job)
        # What a real output of one is worth in the model: each class's, then the corrections'.
        self._units = [LOGIT] * max(len(job.classes), 1) + [1 << CORRECTION_BITS] * CORRECTIONS
        outputs = len(self._units)
        self.screen, self.judge = screen_and_judge(job.window, outputs, job.settings.max_weights)

    def step(self, history: list[Step]) -> Step | str:
        job, rng = self.job, self.job.rng(len(history), 1)
        cascade, last = job.before(history)
        if not cascade.network:
            step = self.proposer.step(history)
            if isinstance(step, Step) or not history:
                return step
        elif cascade.network.corrects:
            return "the network is trained"
        first = not cascade.network
        dealer = Dealer(job, cascade, SCREEN if first else JUDGE, rng)
        if (found := dealer.mine()) < MIN_FALSE_HITS:
            return f"the backgrounds gave only {found} more false hits"
        model = self._add_screen(dealer) if first else self._add_judge(dealer)
        assert model.network
        recall, false_alarm = self._recall(model, rng), dealer.false_alarm(model)
        weights = model.network.weight_count
        return Step(model, Row(last.stages, last.stumps, recall, false_alarm, weights=weights))

    def _add_screen(self, dealer: Dealer) -> Cascade:
        cascade = dealer.cascade
        stage = self._learn("screen", self.screen, dealer, [LOGIT], SCREEN_BONUS)
        pixels = dealer.typical_false_hits
        outputs = StageRunner(stage, cascade.window).outputs(dealer.inputs(pixels))[:, 0]
        scores = (stage.carry * _proposal_scores(cascade, pixels)[0] >> CARRY_SHIFT) + outputs
        floor = int(np.quantile(scores, 1 - SCREEN_PASSES).clip(MIN_OUTPUT, MAX_OUTPUT))
        stages = (stage.model_copy(update={"floor": floor}),)
        gain, damping = input_scaling(cascade)
        network = Network(gain=gain, damping=damping, score_shift=SCORE_SHIFT, stages=stages)
        return Cascade(**{**dict(cascade), "network": network})

    def _add_judge(self, dealer: Dealer) -> Cascade:
        job, cascade = self.job, dealer.cascade
        assert cascade.network
        stages = (
            *cascade.network.stages,
            self._learn("judge", self.judge, dealer, self._units, JUDGE_BONUS),
        )
        network = cascade.network.model_copy(update={"stages": stages, "corrects": True})
        parts = {"network": network, "classes": job.classes, "boxes": job.boxes}
        return Cascade(**{**dict(cascade), **parts})

    def _learn(
        self, name: str, shapes: Sequence[LayerShape], dealer: Dealer, units: list[int], bonus: int
    ) -> NetworkStage:
        """Each round deals new objects, and the false hits that the network so far likes best."""
        job, task = self.job, f"Network: training the {name}"
        classes = max(len(units) - CORRECTIONS, 1)
        fitting = Fitting(shapes, classes, dealer.rounds * (dealer.lesson // BATCH), dealer.rng)
        # Small products gain nothing from BLAS's threads, and could round differently on them.
        with threadpool_limits(1, "blas"):
            for number in range(dealer.rounds):
                job.progress(task, number, dealer.rounds)
                if number:
                    dealer.mine()
                deck, order = dealer.deal(fitting)
                fitting.learn(deck, order, thread_count(job.threads))
        sample = real_inputs(deck.inputs[order[:BATCH]])
        layers = integer_layers(shapes, fitting.layers, sample, units)
        floor = math.floor(LEAST_LOGIT * LOGIT)
        return NetworkStage(carry=CARRY, level_bonus=bonus, floor=floor, layers=layers)

    def _recall(self, model: Cascade, rng: np.random.Generator) -> float:
        """The share of held-back objects that keep a window."""
        assert model.network
        in_place = model.network.model_copy(update={"corrects": False})
        job, judge = self.job, Judge(model.model_copy(update={"network": in_place}))

        def kept(bags: Bags) -> int:
            scores, alive = _proposal_scores(model, bags.pixels)
            proposals = np.zeros((len(scores), 4), np.int32)
            # A window's x names its bag.
            proposals[:, 1], proposals[:, 3] = np.arange(len(scores)) % bags.count, scores
            return len(np.unique(judge.decide(proposals[alive], bags.pixels[alive])[0][:, 1]))

        count = min(_MEASURED, 20 * len(job.held_back.objects))
        counts = map_bags(
            kept, job.held_back.objects, job.window, count, rng,
            variety=job.variety, threads=job.threads,
        )  # fmt: skip
        return sum(counts) / count


def _proposal_scores(
    cascade: Cascade, pixels: NDArray[np.uint8]
) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
    """The score that the stumps hand to the network, and whether they pass each window at all."""
    scores, alive = Windows(pixels).run(cascade)
    return (scores - cascade.final_floor >> cascade.score_shift) + cascade.score_base, alive
