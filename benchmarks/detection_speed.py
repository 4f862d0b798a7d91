"""`Detector.detect` beside OpenCV's `detectMultiScale`, on decoded grey pictures."""

import time
from itertools import cycle

import cv2
import numpy as np
from detection_peers import ALT, DATA, LBP, STEP

from haarware import Detector, read_picture
from haarware.media.pictures import find_pictures

# Width, height, number of pictures, and rounds.
CASES = [(320, 240, 20, 3), (640, 480, 8, 3), (1920, 1080, 1, 3), (4000, 3000, 1, 2)]
PIECE = (320, 240)


def mosaics(width, height, count):
    """Fill each picture with photographs at their own scale; an enlarged one would be too easy."""
    photographs = map(read_picture, cycle(find_pictures([DATA / "mit-cmu"])))
    large = (photo for photo in photographs if min(np.divide(photo.shape, PIECE[::-1])) >= 1)
    for _ in range(count):
        pieces = [
            [middle(next(large)) for _ in range(0, width, PIECE[0])]
            for _ in range(0, height, PIECE[1])
        ]
        yield np.block(pieces)[:height, :width].copy()


def middle(photo):
    top, left = (np.subtract(photo.shape, PIECE[::-1])) // 2
    return photo[top : top + PIECE[1], left : left + PIECE[0]]


def opencv(cascade):
    classifier = cv2.CascadeClassifier(str(cascade))
    return lambda picture: classifier.detectMultiScale(picture, STEP, 3)


def milliseconds(detectors, pictures, rounds, clock=time.perf_counter):
    """Each detector's mean over the pictures of its best time; detectors take turns."""
    seconds = np.empty((rounds, len(detectors), len(pictures)))
    for turn, detector, picture in np.ndindex(seconds.shape):
        start = clock()
        detectors[detector](pictures[picture])
        seconds[turn, detector, picture] = clock() - start
    return 1000 * seconds.min(axis=0).mean(axis=1)


def main():
    print("| Picture | Threads | `face` ms | `frontalface_alt` ms | Ratio | LBP ms | Ratio |")
    print("|---|---|---|---|---|---|---|")
    for width, height, count, rounds in CASES:
        pictures = list(mosaics(width, height, count))
        for threads in (1, 2):
            cv2.setNumThreads(threads)
            detectors = [Detector("face", threads=threads).detect, opencv(ALT), opencv(LBP)]
            ours, alt, lbp = milliseconds(detectors, pictures, rounds)
            print(
                f"| {width}x{height} | {threads} | {ours:.2f} | {alt:.1f} | {alt / ours:.1f} "
                f"| {lbp:.1f} | {lbp / ours:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
