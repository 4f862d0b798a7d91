"""Rejection thresholds, from the objects that must live or the background that may."""

import math

import numpy as np
from numpy.typing import NDArray

_DEAD = -(2**30)


def prune(
    outputs: NDArray[np.int8],
    flat: NDArray[np.bool_],
    votes: NDArray[np.int32],
    *,
    give_up: float,
    losses: NDArray[np.float64],
) -> tuple[list[int], float]:
    """Return a floor for each stump, and the share of bags that keep a window.

    This is multiple-instance pruning: only one window of each bag has to live.

    `outputs[stump, place, bag]` picks one of `votes[stump]`. The last floor gives up on the share
    `give_up` of bags. The others are as high as they can be while a further share of at most
    `losses[stump]` has been lost by then.
    """
    bags = flat.shape[1]
    steps = [
        (output > 0, below, above - below)
        for output, (below, above) in zip(outputs, votes, strict=True)
    ]
    final = np.where(flat, _DEAD, votes[:, 0].sum()).astype(np.int32)
    for said, _, difference in steps:
        final += said * difference
    best = np.sort(final.max(axis=0)[~flat.all(axis=0)])
    last_floor = int(best[int(give_up * len(best))])
    scores = np.where(final >= last_floor, 0, _DEAD).astype(np.int32)
    given_up = int((scores.max(axis=0) < 0).sum())
    floors = []
    for (said, below, difference), loss in zip(steps[:-1], losses, strict=False):
        scores += said * difference + below
        lost = min(given_up + int(loss * len(best)), bags - 1)
        floors.append(int(np.partition(scores.max(axis=0), lost)[lost]))
        np.putmask(scores, scores < floors[-1], _DEAD)
    return [*floors, last_floor], float((scores.max(axis=0) > _DEAD // 2).mean())


def ration(
    outputs: NDArray[np.int8], votes: NDArray[np.int32], shares: NDArray[np.float64]
) -> list[int]:
    """The highest floors that let at least `shares[stump]` of these windows past each stump."""
    alive, scores = np.arange(outputs.shape[1]), np.zeros(outputs.shape[1], np.int32)
    floors = []
    for output, (below, above), share in zip(outputs, votes, shares, strict=True):
        scores = scores + np.where(output[alive] > 0, above, below)
        spare = max(len(alive) - math.ceil(share * outputs.shape[1]), 0)
        floors.append(int(np.partition(scores, spare)[spare]))
        alive, scores = alive[scores >= floors[-1]], scores[scores >= floors[-1]]
    return floors
