"""Gradient descent: Muon for the hidden layers' weights, and Adam for the rest.

Muon (Jordan et al., 2024) gives every direction of a layer's step the same length. A network this
small then learns quickly with no normalisation layers, which the integer model could not keep.
"""

from collections.abc import Sequence

import numpy as np

from haarware.train.learners.convolutions import FloatLayer
from haarware.train.learners.products import Floats

MUON_RATE = 0.03
ADAM_RATE = 0.004
DECAY = 0.02
MOMENTUM = 0.9
SQUARES_MOMENTUM = 0.99
WARM_UP = 0.02
# Jordan's quintic, which drives every singular value towards one.
_QUINTIC = 3.4445, -4.7750, 2.0315
_ITERATIONS = 4


class Descent:
    """Changes `layers` in place. The rate rises briefly, and falls to nothing at the last step."""

    def __init__(self, layers: Sequence[FloatLayer], steps: int) -> None:
        self.steps, self.taken = steps, 0
        self._arrays = [array for layer in layers for array in layer]
        self._hidden = [layer.weights for layer in layers[:-1]]
        self._means = [np.zeros_like(array) for array in self._arrays]
        self._squares = [np.zeros_like(array) for array in self._arrays]

    def step(self, gradients: Sequence[FloatLayer]) -> None:
        self.taken += 1
        done = self.taken / (self.steps + 1)
        rate = min(done / WARM_UP, 1 - done)
        slopes = (array for layer in gradients for array in layer)
        for array, slope, mean, square in zip(
            self._arrays, slopes, self._means, self._squares, strict=True
        ):
            mean += (1 - MOMENTUM) * (slope - mean)
            if any(array is hidden for hidden in self._hidden):
                array *= 1 - rate * MUON_RATE * DECAY
                array -= rate * MUON_RATE * orthogonalised(mean + (1 - MOMENTUM) * (slope - mean))
            else:
                square += (1 - SQUARES_MOMENTUM) * (slope * slope - square)
                spread = np.sqrt(square / (1 - SQUARES_MOMENTUM**self.taken)) + 1e-8
                array -= rate * ADAM_RATE * mean / spread


def orthogonalised(matrix: Floats) -> Floats:
    """The matrix with its singular values brought near one, by Newton and Schulz's iteration."""
    a, b, c = _QUINTIC
    result: Floats = matrix / (np.linalg.norm(matrix) + np.float32(1e-12))
    for _ in range(_ITERATIONS):
        gram = result.T @ result
        result = a * result + result @ (b * gram + c * gram @ gram)
    return result
