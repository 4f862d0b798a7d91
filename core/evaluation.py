"""How well a model finds the objects in labelled pictures, and how much work it takes."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from haarware.errors import InputError
from haarware.geometry import Size, pyramid_levels
from haarware.grouping import Box, group_hits
from haarware.labels import Label, LabelledPicture, read_labels
from haarware.media.pictures import read_picture
from haarware.model.cascade import Cascade
from haarware.model.file import load_model
from haarware.reference import Scanner, shrink
from haarware.runtime.files import PathLike
from haarware.runtime.parallel import map_in_order
from haarware.runtime.progress import Progress, silent
from haarware.scoring import Curve, match_boxes, overlap_finder, score_boxes


@dataclass(frozen=True)
class Evaluation:
    """A model's result on a set of pictures.

    `stumps_per_window` is the mean over every window scanned, where a flat one meets none.
    `min_score` is the model's default; the curve holds every box, whatever its score.
    """

    pictures: int
    curve: Curve
    stumps_per_window: float
    min_score: int

    def recall_at(self, false_detections: int) -> float:
        return self.curve.recall_at(false_detections)


def evaluate(
    model: Cascade | PathLike,
    truth: PathLike | Sequence[LabelledPicture],
    *,
    classes: Collection[str] = (),
    threads: int | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Detect in every picture of a label file, and score the boxes against its labels.

    `classes` picks the objects to find from a file that has several kinds.
    """
    scanner = Scanner(load_model(model))
    if isinstance(truth, str | os.PathLike):
        truth = read_labels(truth, classes=classes)
    wanted = [[label for label in picture.labels if not label.difficult] for picture in truth]
    kinds = sorted({label.kind.casefold() for labels in wanted for label in labels})
    if not kinds:
        what = " or ".join(classes) or "object"
        raise InputError(f"the labels hold no {what} to find, so there is no recall to measure")
    if len(kinds) > 1 and not classes:
        raise InputError(
            f"the labels have several classes; choose with --class: {', '.join(kinds)}"
        )

    pairs, stumps, windows = [], 0, 0
    scans = map_in_order(lambda picture: _scan(scanner, picture), truth, threads)
    for (boxes, met, scanned), picture, labels in zip(scans, truth, wanted, strict=True):
        pairs.append((_without_difficult(boxes, labels, picture), labels))
        stumps, windows = stumps + met, windows + scanned
        progress("Evaluating", len(pairs), len(truth))
    mean = stumps / max(windows, 1)
    return Evaluation(len(truth), score_boxes(pairs), mean, scanner.cascade.min_score)


def _scan(scanner: Scanner, labelled: LabelledPicture) -> tuple[list[Box], int, int]:
    """Return a picture's boxes, and the numbers of stumps evaluated and of windows."""
    picture, window = read_picture(labelled.path), scanner.cascade.window
    size = Size(*picture.shape[::-1])
    for x, y, width, height, source, *_ in labelled.labels:
        if not (-width < x < size.width and -height < y < size.height):
            raise InputError(f"{source or labelled.path}: a box lies outside its {size} picture")
    hits, stumps, windows = [np.empty((0, 4), np.int32)], 0, 0
    for level in pyramid_levels(size, window):
        depths, found = scanner.depths_and_hits(picture)
        hits.append(np.column_stack([np.full(len(found), level.number), found]))
        stumps, windows = stumps + int(depths.sum()), windows + depths.size
        picture = shrink(picture)
    return group_hits(np.concatenate(hits), window), stumps, windows


def _without_difficult(
    boxes: list[Box], wanted: list[Label], picture: LabelledPicture
) -> list[Box]:
    """As in Pascal VOC, a box on a difficult object is neither right nor false."""
    difficult = [label for label in picture.labels if label.difficult]
    if not difficult:
        return boxes
    overlaps, rights = overlap_finder(difficult), match_boxes(boxes, wanted)
    return [box for box, right in zip(boxes, rights, strict=True) if right or not overlaps(box)]
