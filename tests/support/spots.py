"""A detector of bright spots, whose few hits keep simulations short."""

import numpy as np

from haarware.model.cascade import Cascade, Stage, Stump

_WHOLE = (0, 0, 6, 6, -1)
SPOTS = Cascade(
    window=(6, 6),
    contrast_shift=0,
    min_contrast=300,
    threshold_shift=2,
    min_score=9,
    stages=[
        Stage(
            carry=True,
            stumps=[
                Stump(rects=[_WHOLE, (2, 2, 2, 2, 9)], threshold=4, votes=(0, 5), floor=5),
                Stump(rects=[_WHOLE, (2, 2, 2, 2, 9)], threshold=12, votes=(0, 20)),
                Stump(rects=[_WHOLE, (0, 0, 3, 6, 2)], threshold=0, votes=(0, 3), floor=5),
            ],
        )
    ],
)


def spotted(seed, width, height, spots=3, colour=False):
    """Bright squares of several sizes on dim noise."""
    rng = np.random.default_rng(seed)
    picture = rng.integers(20, 50, (height, width, 3) if colour else (height, width), np.uint8)
    for _ in range(spots):
        side = rng.integers(2, 4)
        x, y = rng.integers(2, width - side - 1), rng.integers(2, height - side - 1)
        picture[y : y + side, x : x + side] = rng.integers(150, 256, 3 if colour else 1)
    return picture
