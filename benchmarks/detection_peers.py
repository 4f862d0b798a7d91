"""What the detection benchmarks share: data, OpenCV's cascades, and its settings."""

from pathlib import Path

import cv2

from haarware import Box, read_picture
from haarware.evaluation import _without_difficult
from haarware.labels import read_labels
from haarware.runtime.parallel import map_in_order
from haarware.scoring import score_boxes

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
STOCK = Path("/usr/share/opencv4")  # Debian's opencv-data; the cv2 wheel has no LBP cascades.
ALT = STOCK / "haarcascades" / "haarcascade_frontalface_alt.xml"
LBP = STOCK / "lbpcascades" / "lbpcascade_frontalface.xml"
STEP = 1.25


def opencv_curve(cascade, truth, step=STEP):
    """Score OpenCV's own run of a cascade, with boxes ranked by their neighbour counts."""
    classifier = cv2.CascadeClassifier(str(cascade))
    pictures = read_labels(truth)
    found = []
    for picture in map_in_order(read_picture, [picture.path for picture in pictures]):
        boxes, counts = classifier.detectMultiScale2(picture, step, 1)
        found.append([Box(*map(int, box), int(n)) for box, n in zip(boxes, counts, strict=True)])
    labels = (list(picture.labels) for picture in pictures)
    return score_boxes(map(_without_difficult, found, labels))
