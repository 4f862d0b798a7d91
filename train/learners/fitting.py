"""Fits a network to windows: what is in each, and how far off the window is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from haarware.runtime.parallel import run_together
from haarware.train.learners.convolutions import (
    FloatLayer,
    LayerShape,
    backward,
    forward,
    random_layers,
)
from haarware.train.learners.descent import Descent
from haarware.train.learners.products import Floats
from haarware.train.learners.rounding import real_inputs, rounded

BACKGROUND = -1
# A batch is always cut into the same shards, so that threads do not change its sums.
SHARD, SHARDS = 192, 2
BATCH = SHARD * SHARDS
# For the rest of training, the forward pass uses the weights that the model will hold.
UNROUNDED_SHARE = 0.85
CORRECTION_WEIGHT = 0.5


class Deck(NamedTuple):
    """Windows as the network's `inputs`, and each one's class, or `BACKGROUND`.

    `corrections[n]` leads from the window to its object: pixels across and down, then levels.
    It is NaN where there is nothing to learn.
    """

    inputs: NDArray[np.uint8]
    classes: NDArray[np.int64]
    corrections: Floats


def chance(logits: Floats) -> Floats:
    """The logistic function, in a form that cannot overflow."""
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))


def loss_slopes(outputs: Floats, deck: Deck, classes: int, corrects: bool) -> Floats:
    """The slope, at each output, of a logistic loss for each class and Huber's for corrections."""
    slopes = np.zeros_like(outputs)
    # A network with one output only asks whether there is an object.
    truth = np.minimum(deck.classes, classes - 1)[:, None] == np.arange(classes)
    slopes[:, :classes] = chance(outputs[:, :classes]) - truth
    if corrects:
        errors = (outputs[:, classes : classes + 3] - deck.corrections).clip(-1, 1)
        slopes[:, classes : classes + 3] = CORRECTION_WEIGHT * np.nan_to_num(errors)
    return slopes


class Fitting:
    """A network part of the way through `steps` batches."""

    def __init__(
        self, shapes: Sequence[LayerShape], classes: int, steps: int, rng: np.random.Generator
    ) -> None:
        self.shapes, self.classes = shapes, classes
        self.corrects = shapes[-1].outputs > classes
        self.layers = random_layers(shapes, rng)
        self._descent = Descent(self.layers, steps)

    def learn(self, deck: Deck, order: NDArray[np.int64], threads: int) -> None:
        """Take a step for each whole batch of the deck's windows in `order`."""
        for shards in order[: len(order) // BATCH * BATCH].reshape(-1, SHARDS, SHARD):
            self._descent.step(self._gradients(deck, shards, threads))

    def logits(self, inputs: NDArray[np.uint8]) -> Floats:
        """How sure the network now is that each window holds an object of some class."""
        parts = (real_inputs(inputs[n : n + SHARD]) for n in range(0, len(inputs), SHARD))
        outputs = np.concatenate([forward(self.shapes, self.layers, part)[-1] for part in parts])
        return np.asarray(outputs[:, : self.classes].max(axis=1))

    def _gradients(self, deck: Deck, shards: NDArray[np.int64], threads: int) -> list[FloatLayer]:
        """Those of the rounded weights serve for the real ones, which gather the small steps."""
        early = self._descent.taken < UNROUNDED_SHARE * self._descent.steps
        layers = self.layers if early else rounded(self.layers)
        results: list[list[FloatLayer]] = [[] for _ in shards]
        waiting = iter(range(len(shards)))

        def take_shards() -> None:
            for number in waiting:
                hand = Deck(*(column[shards[number]] for column in deck))
                values = forward(self.shapes, layers, real_inputs(hand.inputs))
                slopes = loss_slopes(values[-1], hand, self.classes, self.corrects)
                slopes /= BATCH
                results[number] = backward(self.shapes, layers, values, slopes)

        run_together(take_shards, min(threads, SHARDS))
        total, *others = results
        for other in others:
            for (weights, biases), part in zip(total, other, strict=True):
                weights += part.weights
                biases += part.biases
        return total
