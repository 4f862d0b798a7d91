"""Recall of OpenCV's face cascades, and of `face-cascade`, each run by Haarware and by OpenCV.

Arguments name cascade files instead.
"""

import sys
import tempfile
from pathlib import Path

import cv2
from detection_peers import DATA, STOCK, opencv_curve

from haarware import evaluate, export_opencv, load_model

SETS = ["wider-dev/truth.json", "fddb-dev/truth.csv", "mit-cmu/truth.csv"]
# The fewest hits in a box, at `minNeighbors=3`.
OPENCV_DEFAULT = 4


def print_row(name, cascade, step=None):
    cells = [name, f"OpenCV, step {step}" if step else "Haarware"]
    least = OPENCV_DEFAULT if step else load_model(cascade).min_score
    for truth in (DATA / path for path in SETS):
        curve = (
            opencv_curve(cascade, truth, step)
            if step
            else evaluate(cascade, truth, threads=1).curve
        )
        recall, false = curve.at_score(least)
        recalls = " / ".join(f"{100 * curve.recall_at(allowed):.1f}" for allowed in (10, 50))
        cells.append(f"{recalls}; {100 * recall:.0f} with {false}")
    print(f"| {' | '.join(cells)} |", flush=True)


def main():
    cv2.setNumThreads(1)
    print("Percent found at 10 / 50 false; and at the default score, with its false detections.\n")
    print("| Cascade | Run by | wider-dev | fddb-dev | mit-cmu |")
    print("|---|---|---|---|---|")
    for path in map(Path, sys.argv[1:] or sorted(STOCK.glob("*/*_frontalface*.xml"))):
        name = path.stem.replace("haarcascade_", "").replace("cascade", "")
        for step in (None, 1.25):
            print_row(f"`{name}`", path, step)
    if not sys.argv[1:]:
        with tempfile.TemporaryDirectory() as folder:
            exported = Path(folder) / "face.xml"
            stumps = sum(export_opencv("face-cascade", exported))
            print_row("`face-cascade`", "face-cascade")
            for step in (1.25, 1.1):
                print_row(f"`face-cascade`, exported ({stumps} stumps)", exported, step)


if __name__ == "__main__":
    main()
