"""Imported stock cascades against `cv2`, one window at a time, on hits and the nearest misses."""

import cv2
import numpy as np
from detection_peers import DATA, STOCK

from haarware import InputError, load_model, read_picture
from haarware.media.pictures import find_pictures
from haarware.reference import Scanner, shrink
from haarware.runtime.parallel import map_in_order

PICTURES = 60


def sample(scanner, picture):
    """Yield the windows of each level that reach the last third of the stages."""
    cascade = scanner.cascade
    width, height = cascade.window
    earlier = sum(len(stage.stumps) for stage in cascade.stages[: len(cascade.stages) * 2 // 3])
    while (depths := scanner.depths(picture)).size:
        for y, x in np.argwhere(depths > earlier):
            yield picture[y : y + height, x : x + width].copy()
        picture = shrink(picture)


def compare(path, scanner, pictures):
    classifier = cv2.CascadeClassifier(str(path))
    found = map_in_order(lambda picture: list(sample(scanner, picture)), pictures)
    windows = [window for windows in found for window in windows]
    windows = windows[:: len(windows) // 20_000 + 1]
    ours = np.array([len(scanner.scan_level(window)) > 0 for window in windows])
    theirs = np.array([len(classifier.detectMultiScale(window, 2, 0)) > 0 for window in windows])
    return len(windows), (ours | theirs).sum(), (ours != theirs).sum()


def main():
    cv2.setNumThreads(1)
    pictures = [read_picture(path) for path in find_pictures([DATA / "fddb-dev"])[:PICTURES]]
    print("| Cascade | Stumps | Windows | Either accepts | They differ | Agreement |")
    print("|---|---|---|---|---|---|")
    for path in sorted(STOCK.glob("haarcascades/*.xml")):
        try:
            cascade = load_model(path)
        except InputError:
            continue
        windows, either, differ = compare(path, Scanner(cascade), pictures)
        print(
            f"| `{path.stem.removeprefix('haarcascade_')}` | {len(cascade.stumps)} | {windows} "
            f"| {either} | {differ} | {1 - differ / either:.2%} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
