"""The cascade as the circuit runs it.

The circuit keeps a window's *slack*, its score less the latest floor. One addition then serves
both the vote and the floor: a window is rejected when its slack turns negative.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from haarware.geometry import Size
from haarware.hdl.lib.pipeline import bits_for, signed_shape
from haarware.model.cascade import Cascade, Rect


@dataclass(frozen=True)
class StumpStep:
    """One stump. `gains` are added to the slack, from zero if `restart`, as `Stump.votes` are.

    If it `banks`, the slack is first added to the margins that a model's ranking has banked.
    """

    rects: tuple[Rect, ...]
    feature_bits: int
    threshold: int
    restart: bool
    gains: tuple[int, int]
    max_slack: int
    banks: bool = False
    max_banked: int = 0

    def followed_idly(self) -> "StumpStep":
        """A step that changes nothing after this one."""
        return StumpStep((), 1, 0, False, (0, 0), self.max_slack, False, self.max_banked)

    @property
    def totals(self) -> dict[str, int]:
        """The bits of what a window carries on from this stump, by name."""
        banked = {"banked": bits_for(self.max_banked)} if self.max_banked else {}
        return {"slack": bits_for(self.max_slack), **banked}

    def edges(self, column: int) -> list[tuple[int, int, int]]:
        """The top, bottom and weight of the rectangles' edges in one column of the integral."""
        edges: Counter[tuple[int, int]] = Counter()
        for x, y, width, height, weight in self.rects:
            edges[y, y + height] += weight * ((column == x + width) - (column == x))
        return [(*rows, weight) for rows, weight in sorted(edges.items()) if weight]

    def corners(self) -> dict[int, dict[int, int]]:
        """The feature as weights on the integral image, by column and then by row."""
        weights: Counter[tuple[int, int]] = Counter()
        for x, y, width, height, weight in self.rects:
            for column, sign in ((x, -weight), (x + width, weight)):
                weights[column, y + height] += sign
                weights[column, y] -= sign
        columns: dict[int, dict[int, int]] = {}
        for (column, row), weight in sorted(weights.items()):
            if weight:
                columns.setdefault(column, {})[row] = weight
        return columns


@dataclass(frozen=True)
class Judging:
    """What all of a cascade's stumps share. Integral sums wrap at `sum_bits`."""

    window: Size
    sum_bits: int
    min_contrast: int
    max_contrast: int
    threshold_shift: int

    @classmethod
    def of(cls, cascade: Cascade, steps: Sequence[StumpStep]) -> Self:
        # A network's pixels are differences of sums too.
        bits = max(8, *(step.feature_bits for step in steps))
        contrasts = cascade.min_contrast, cascade.max_contrast
        return cls(cascade.window, bits, *contrasts, cascade.threshold_shift)

    @property
    def contrast_bits(self) -> int:
        return bits_for(self.max_contrast)


def feature_bits(rects: Sequence[Rect], cascade: Cascade) -> int:
    """The width of the feature's signed worst case. Partial sums may wrap: the wraps cancel."""
    weights = np.zeros(cascade.window[::-1], np.int64)
    for x, y, width, height, weight in rects:
        weights[y : y + height, x : x + width] += weight
    lowest, highest = int(weights.clip(max=0).sum()), int(weights.clip(min=0).sum())
    return int(signed_shape(255 * lowest, 255 * highest).width)


def cascade_steps(cascade: Cascade) -> tuple[StumpStep, ...]:
    steps: list[StumpStep] = []
    first_ranked = len(cascade.stages) - len(cascade.ranked_stages)
    floor = max_slack = max_banked = 0
    for index, stage in enumerate(cascade.stages):
        for number, stump in enumerate(stage.stumps):
            restart = number == 0 and not (stage.carry and steps)
            banks = restart and index > first_ranked and max_slack > 0
            max_banked += max_slack * banks
            if restart:
                floor = max_slack = 0
            is_margin = index >= first_ranked and number == len(stage.stumps) - 1
            # A floor that no survivor can fall below rejects nothing, and keeps the slack narrow.
            next_floor = floor + min(stump.votes)
            if stump.floor is not None and (stump.floor > next_floor or is_margin):
                next_floor = stump.floor
            below, otherwise = (vote + floor - next_floor for vote in stump.votes)
            floor, max_slack = next_floor, max(max_slack + max(below, otherwise), 0)
            bits = feature_bits(stump.rects, cascade)
            steps.append(
                StumpStep(
                    stump.rects,
                    bits,
                    stump.threshold,
                    restart,
                    (below, otherwise),
                    max_slack,
                    banks,
                    max_banked,
                )
            )
    return tuple(steps)
