"""Models on the face sets: recall, portraits by group, tilted faces, and their cost."""

import argparse

import numpy as np
from detection_peers import DATA
from PIL import Image

from haarware import Detector, evaluate, load_model, read_picture
from haarware.labels import read_labels
from haarware.scoring import MIN_OVERLAP, overlap
from haarware.train.cost import measure_cost

SETS = {"wider-dev": "truth.json", "fddb-dev": "truth.csv", "mit-cmu": "truth.csv"}
TILT = 30


def portrait_recall(detector, folder):
    """A portrait is found by a box over its middle that is at least half as wide as it."""

    def found(picture):
        height, width = picture.shape
        return any(
            0 <= width / 2 - box.x <= box.width >= width / 2
            and 0 <= height / 2 - box.y <= box.height
            for box in detector.detect(picture)
        )

    return np.mean([found(read_picture(path)) for path in sorted(folder.iterdir())])


def tilted_recall(detector, labels):
    """Of the faces found as they are, the share found with the picture turned about each."""

    def found(boxes, face):
        return any(overlap(box, face) >= MIN_OVERLAP for box in boxes)

    results = []
    for path, faces in read_labels(labels):
        picture = Image.fromarray(read_picture(path))
        boxes = detector.detect(picture)
        for face in faces:
            centre = face.x + face.width / 2, face.y + face.height / 2
            for angle in (-TILT, TILT) if not face.difficult and found(boxes, face) else ():
                turned = picture.rotate(angle, Image.Resampling.BILINEAR, center=centre)
                results.append(found(detector.detect(turned), face))
    return np.mean(results)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["face", "face-small", "face-cascade"])
    parser.add_argument("--dev", action="store_true", help="Leave out the test set, mit-cmu.")
    options = parser.parse_args()
    for model in options.models:
        cascade = load_model(model)
        print(model)
        for name, labels in list(SETS.items())[: 2 if options.dev else 3]:
            result = evaluate(cascade, DATA / name / labels)
            recall, false = result.curve.at_score(cascade.min_score)
            print(
                f"  {name}: {result.recall_at(10):.1%} at 10, {result.recall_at(50):.1%} at 50; "
                f"by default {recall:.1%}, with {false} false in {result.pictures} pictures"
            )
        detector = Detector(cascade, threads=1)
        groups = sorted((DATA / "fairface-dev").iterdir())
        print("  " + ", ".join(f"{x.name} {portrait_recall(detector, x):.1%}" for x in groups))
        for name in ("wider-dev", "fddb-dev"):
            recall = tilted_recall(detector, DATA / name / SETS[name])
            print(f"  {name} tilted by {TILT} degrees: {recall:.1%}")
        photographs = sorted((DATA / "fddb-dev" / "images").iterdir())
        print(f"  {measure_cost(cascade, map(read_picture, photographs), None)}")


if __name__ == "__main__":
    main()
