"""Imported cascades against `cv2`: single windows, boxes at the default score, and speed.

Arguments name cascade files; by default they are the 22 stock ones. Times are CPU times.
"""

import sys
import time
from pathlib import Path

import cv2
import numpy as np
from detection_peers import DATA, STEP, STOCK
from detection_speed import milliseconds, mosaics, opencv

from haarware import Detector, read_picture
from haarware.media.pictures import find_pictures
from haarware.reference import Scanner

# From each of the two sets.
PICTURES = 60
MOST_WINDOWS = 20_000


def near_misses(cascade, pictures):
    """The windows that reach the last third of the stages."""
    earlier = cascade.stages[: max(len(cascade.stages) * 2 // 3, 1)]
    scanner = Scanner(cascade.model_copy(update={"stages": earlier, "ranking": None}))
    scenes = map(scanner.scene, pictures)
    windows = np.concatenate([scanner.windows(s, scanner.proposals(s, threads=1)) for s in scenes])
    return windows[:: len(windows) // MOST_WINDOWS + 1]


def compare(path, pictures, frames):
    detector, classifier = Detector(path, threads=1), cv2.CascadeClassifier(str(path))
    windows = near_misses(detector.cascade, pictures)
    ours = np.array([len(detector.hits(window)) > 0 for window in windows])
    theirs = np.array([len(classifier.detectMultiScale(window, 2, 0)) > 0 for window in windows])
    either, differ = (ours | theirs).sum(), (ours != theirs).sum()
    our_boxes = sum(len(detector.detect(picture)) for picture in pictures)
    their_boxes = sum(len(classifier.detectMultiScale(picture, STEP, 3)) for picture in pictures)
    our_ms, their_ms = milliseconds([detector.detect, opencv(path)], frames, 3, time.process_time)
    return (
        f"| `{path.stem.replace('haarcascade_', '').replace('cascade', '')}` | {either} | {differ} "
        f"| {our_boxes} | {their_boxes} | {our_ms:.1f} | {their_ms:.1f} | {their_ms / our_ms:.1f} |"
    )


def main():
    cv2.setNumThreads(1)
    sets = (find_pictures([DATA / name]) for name in ("fddb-dev", "wider-dev"))
    pictures = [read_picture(path) for paths in sets for path in paths[:: len(paths) // PICTURES]]
    frames = list(mosaics(640, 480, 4))
    print("| Cascade | Either accepts | They differ | Boxes | OpenCV's | ms | OpenCV's | Ratio |")
    print("|---|---|---|---|---|---|---|---|")
    for path in map(Path, sys.argv[1:] or sorted(STOCK.glob("*cascades/*.xml"))):
        print(compare(path, pictures, frames), flush=True)


if __name__ == "__main__":
    main()
