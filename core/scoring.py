"""Boxes against labels: which are right, and recall at a number of false detections."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

MIN_OVERLAP = 0.5


class Region(Protocol):
    @property
    def x(self) -> float: ...
    @property
    def y(self) -> float: ...
    @property
    def width(self) -> float: ...
    @property
    def height(self) -> float: ...


class ScoredRegion(Region, Protocol):
    @property
    def score(self) -> float: ...


@dataclass(frozen=True)
class Curve:
    """Every box of a set of pictures, in falling order of score; false ones first in a tie."""

    scores: NDArray[np.float64]
    right: NDArray[np.bool_]
    labels: int

    @classmethod
    def of(cls, scores: ArrayLike, right: ArrayLike, labels: int) -> "Curve":
        """From boxes in any order."""
        all_scores, all_right = np.array(scores, np.float64), np.array(right, np.bool_)
        order = np.lexsort((all_right, -all_scores))
        return cls(all_scores[order], all_right[order], labels)

    @classmethod
    def joined(cls, curves: Collection["Curve"]) -> "Curve":
        """Several classes under one threshold."""
        scores = np.concatenate([curve.scores for curve in curves])
        right = np.concatenate([curve.right for curve in curves])
        return cls.of(scores, right, sum(curve.labels for curve in curves))

    def recall_at(self, false_detections: int) -> float:
        """The share of labels found before false detection number `false_detections + 1`."""
        allowed = np.cumsum(~self.right) <= false_detections
        return int(self.right[allowed].sum()) / max(self.labels, 1)

    def min_score_at(self, false_detections: int) -> int:
        """The lowest whole `min_score` that gives at most so many false detections."""
        false_scores = self.scores[~self.right]
        if len(false_scores) <= false_detections:
            return 0
        return math.floor(float(false_scores[false_detections])) + 1

    def at_score(self, min_score: float) -> tuple[float, int]:
        """Recall and the number of false detections among boxes that score at least this."""
        right = self.right[self.scores >= min_score]
        return int(right.sum()) / max(self.labels, 1), int((~right).sum())


def overlap(a: Region, b: Region) -> float:
    """Intersection over union."""
    width = min(a.x + a.width, b.x + b.width) - max(a.x, b.x)
    height = min(a.y + a.height, b.y + b.height) - max(a.y, b.y)
    if width <= 0 or height <= 0:
        return 0.0
    return width * height / (a.width * a.height + b.width * b.height - width * height)


def overlap_finder(labels: Sequence[Region]) -> Callable[[Region], dict[int, float]]:
    """Return a function that gives a box's overlaps of at least a half, by label number."""
    order = sorted(range(len(labels)), key=lambda number: labels[number].x)
    lefts = [labels[number].x for number in order]

    def overlaps(box: Region) -> dict[int, float]:
        # Such a label starts within the box's width of it, which spares a crowd most of its pairs.
        reach = box.width + 1
        near = order[bisect_left(lefts, box.x - reach) : bisect_right(lefts, box.x + reach)]
        shares = ((number, overlap(box, labels[number])) for number in sorted(near))
        return {number: share for number, share in shares if share >= MIN_OVERLAP}

    return overlaps


def match_boxes(boxes: Sequence[ScoredRegion], labels: Sequence[Region]) -> list[bool]:
    """Say which of one picture's boxes are right.

    In falling order of score, each box takes the unmatched label that it overlaps most, if by at
    least a half.
    """
    overlaps, unmatched, right = (
        overlap_finder(labels),
        set(range(len(labels))),
        [False] * len(boxes),
    )
    for index in sorted(range(len(boxes)), key=lambda index: -boxes[index].score):
        shares = overlaps(boxes[index])
        if free := [number for number in shares if number in unmatched]:
            unmatched.remove(max(free, key=shares.__getitem__))
            right[index] = True
    return right


def score_boxes(pictures: Iterable[tuple[Sequence[ScoredRegion], Sequence[Region]]]) -> Curve:
    """Score a set, given as a pair of boxes and labels for each picture."""
    scores: list[float] = []
    right: list[bool] = []
    label_count = 0
    for boxes, labels in pictures:
        scores += [box.score for box in boxes]
        right += match_boxes(boxes, labels)
        label_count += len(labels)
    return Curve.of(scores, right, label_count)
