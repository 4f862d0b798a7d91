"""The hard validation set: held-back objects, degraded and pasted into held-back scenes."""

import math
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from haarware.detector import Detector
from haarware.geometry import Size
from haarware.labels import Label
from haarware.media.pictures import Grey
from haarware.model.cascade import Cascade
from haarware.runtime.parallel import map_in_order
from haarware.scoring import MIN_OVERLAP, overlap
from haarware.train.data.backgrounds import count_windows, label_corners
from haarware.train.data.bags import render_objects
from haarware.train.data.mining import View, look_at, touches_object
from haarware.train.recipes.job import Job

FRAME = Size(640, 480)
FALSE_BOXES_A_FRAME = 0.1
SCENES = 4000
FRAMES = 500
MIN_FRAMES = 2
MAX_VIEWS = 32
MAX_HITS = 1_000_000
HARDSHIP = 0.3
ZOOMS = (0.9, 1.7)
WORST = 12


class Mistake(NamedTuple):
    score: int
    name: str
    pixels: Grey


@dataclass(frozen=True)
class Validation:
    """The score of each object's box (0 if it has none), and of each false box, highest first.

    `plain_scores` are those of objects that were not degraded.

    The false boxes are those in backgrounds with as many windows as `frames` frames of 640x480.
    They are `measured` only if enough of those backgrounds were neither repeats nor trained on.
    """

    object_scores: NDArray[np.int64]
    plain_scores: NDArray[np.int64]
    false_scores: NDArray[np.int64]
    frames: float
    measured: bool
    misses: list[Mistake]
    false_hits: list[Mistake]

    def least_score(self, false_boxes_a_frame: float) -> int:
        """The lowest box threshold that lets through no more false boxes than this."""
        allowed = int(false_boxes_a_frame * self.frames)
        return int(self.false_scores[allowed]) + 1 if allowed < len(self.false_scores) else 1

    def recall(self, min_score: int) -> float:
        return float((self.object_scores >= max(min_score, 1)).mean())

    def plain_recall(self, min_score: int) -> float:
        return float((self.plain_scores >= max(min_score, 1)).mean())

    def false_boxes_a_frame(self, min_score: int) -> float:
        return int((self.false_scores >= min_score).sum()) / self.frames

    def merit(self) -> float:
        """Mean recall, hard and plain, from a third to ten times the usual false boxes."""
        rates = FALSE_BOXES_A_FRAME * np.geomspace(1 / 3, 10, 12)
        scores = map(self.least_score, rates)
        return fmean((self.recall(score) + self.plain_recall(score)) / 2 for score in scores)

    def default_min_score(self) -> int:
        """Few false boxes, unless that loses half of the objects found.

        It is higher if that costs little, in case the backgrounds are too few to tell.
        """
        found = self.object_scores[self.object_scores > 0]
        least, most = np.quantile(found, (0.02, 0.5)) if len(found) else (0, 0)
        return int(np.clip(self.least_score(FALSE_BOXES_A_FRAME), least, most))


def validate(job: Job, cascade: Cascade, false_alarm: float) -> Validation:
    """Run the real detector on the set, which does not depend on the seed."""
    detector = Detector(cascade, min_score=0, threads=1)
    effort = min(job.settings.effort, 1)
    count = max(round(SCENES * effort), 200)
    found = _find_objects(job, detector, count, HARDSHIP)
    plain = _find_objects(job, detector, count // 2, 0)
    frame = count_windows(FRAME, job.window)
    scan = min(FRAMES * frame, MAX_HITS / max(false_alarm, 1e-12)) * effort
    false, windows = _find_false_boxes(job, detector, scan)
    trained_on = {scene.path for scene in job.training.backgrounds}
    unseen = [scene for scene in job.held_back.backgrounds if scene.path not in trained_on]
    return Validation(
        np.array([mistake.score for mistake in found], np.int64),
        np.array([mistake.score for mistake in plain], np.int64),
        np.array([mistake.score for mistake in false], np.int64),
        max(windows, 1) / frame,
        sum(count_windows(scene.size, job.window) for scene in unseen) >= MIN_FRAMES * frame,
        sorted(plain, key=lambda mistake: mistake.score)[:WORST],
        false[:WORST],
    )


def _find_objects(job: Job, detector: Detector, count: int, hardship: float) -> list[Mistake]:
    objects, backgrounds = job.held_back
    window = np.array(job.window)
    largest = np.max([job.window, *job.boxes], axis=0)
    canvas = Size(*(math.ceil(side * ZOOMS[1] * 1.5) for side in largest))
    rng = np.random.default_rng(0)
    chosen = np.resize(rng.permutation(len(objects)), count)

    def find(batch: int) -> list[Mistake]:
        rng = np.random.default_rng([batch, 1])
        members = chosen[batch : batch + 20]
        zooms = ZOOMS[0] * (ZOOMS[1] / ZOOMS[0]) ** rng.random(len(members))
        canvases, offsets = render_objects(
            objects.tiles[members],
            canvas,
            zooms,
            rng,
            mirror=job.settings.mirror,
            hardship=hardship,
        )
        background = backgrounds[rng.integers(len(backgrounds))].pixels()
        results = []
        for member, zoom, pixels, offset in zip(members, zooms, canvases, offsets, strict=True):
            top, left = rng.integers(background.shape)
            rows, columns = top + np.arange(canvas.height), left + np.arange(canvas.width)
            scene = background[rows[:, None] % background.shape[0], columns % background.shape[1]]
            x, y = ((canvas - window * zoom * 1.4) / 2).astype(int)
            scene[y : canvas.height - y, x : canvas.width - x] = pixels[
                y : canvas.height - y, x : canvas.width - x
            ]
            kind = objects.classes[member]
            size = np.array(job.boxes[kind] if job.boxes else window) * zoom
            truth = Label(*(canvas - size) / 2 + offset, *size)
            name = job.classes[kind] if job.classes else None
            right = (
                box.score
                for box in detector.detect(scene)
                if overlap(box, truth) >= MIN_OVERLAP and box.class_name == name
            )
            results.append(Mistake(max(right, default=0), objects.names[member], scene))
        return results

    return [x for batch in map_in_order(find, range(0, count, 20), job.threads) for x in batch]


def _find_false_boxes(job: Job, detector: Detector, windows: float) -> tuple[list[Mistake], int]:
    backgrounds = job.held_back.backgrounds
    passes = min(
        windows / sum(count_windows(scene.size, job.window) for scene in backgrounds), MAX_VIEWS
    )
    order = np.random.default_rng(0).permutation(len(backgrounds))
    views = [
        View(backgrounds[index], number, repeat=number >= 2 * len(backgrounds))
        for number, index in enumerate(np.resize(order, math.ceil(passes * len(backgrounds))))
    ]

    def find(view: View) -> tuple[list[Mistake], int]:
        picture, objects = look_at(view)
        boxes = detector.detect(picture)
        corners = label_corners(boxes)
        image, name = Image.fromarray(picture), str(view.background.path)
        whole = [not label.difficult for label in view.background.objects]
        false = np.flatnonzero(~touches_object(corners, objects, whole))
        return [
            Mistake(
                boxes[n].score,
                name,
                np.asarray(image.crop(tuple(corners[n].ravel())).resize(job.window))
                if rank < WORST
                else picture[:0, :0].copy(),
            )
            for rank, n in enumerate(false)
        ], count_windows(Size(*image.size), job.window)

    results = list(map_in_order(find, views, job.threads))
    false = [mistake for mistakes, _ in results for mistake in mistakes]
    return sorted(false, key=lambda mistake: -mistake.score), sum(size for _, size in results)
