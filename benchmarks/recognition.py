"""The default recogniser beside OpenCV's best LBPH: errors, and time per query on one thread."""

import time
from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np
from recognition_data import faces_and_names, gallery_of, parser, print_row, split

from haarware import Recogniser
from haarware.media.pictures import Grey
from haarware.recognition.gallery import Gallery
from haarware.recognition.reference import embed, face_features

REPEATS = 3


def main() -> None:
    train, test = split(parser(__doc__).parse_args().validate)
    crops = [crop for own in test.values() for crop in own]
    faces, truth = faces_and_names(test)
    gallery = gallery_of(train)
    tables, names = gallery.tables, np.array(gallery.names)
    ours = Recogniser(gallery, closed_set=True)
    unboosted = Gallery(gallery.people, replace(tables, stumps=tables.stumps[:, :0]))

    def resized(crop: Grey) -> np.ndarray:
        return cv2.resize(crop, (64, 64), interpolation=cv2.INTER_AREA)

    cv2.setNumThreads(1)
    lbph = cv2.face.LBPHFaceRecognizer_create(radius=2, neighbors=8, grid_x=4, grid_y=4)
    labels = np.searchsorted(names, faces_and_names(train)[1])
    lbph.train([resized(crop) for own in train.values() for crop in own], labels)

    timed: dict[str, Callable[[], list]] = {
        "OpenCV LBPH, a crop a call": lambda: [names[lbph.predict(resized(c))[0]] for c in crops],
        "Haarware, a crop a call": lambda: [ours.identify_crop(crop).name for crop in crops],
        "Haarware, all 32x32 faces in one call": lambda: [n for n, _ in ours.identify_faces(faces)],
    }
    seconds, answers = dict.fromkeys(timed, np.inf), {}
    for _ in range(REPEATS):
        for method, run in timed.items():
            start = time.perf_counter()
            answers[method] = run()
            seconds[method] = min(seconds[method], time.perf_counter() - start)

    vectors = embed(face_features(faces), tables.mean, tables.projection).astype(int)
    answers["Same features, nearest centre"] = names[(vectors @ tables.templates[:, 0].T).argmax(1)]
    answers["Same features, shortlist and likeness, no stumps"] = [
        name for name, _ in Recogniser(unboosted, closed_set=True).identify_faces(faces)
    ]
    print_row("Method", f"Errors of {len(truth)}", "%", "Microseconds a query", "Times as fast")
    for method, given in answers.items():
        wrong, spent = np.array(given) != truth, seconds.get(method)
        speed = (1e6 * spent / len(truth), max(seconds.values()) / spent) if spent else ("", "")
        print_row(method, wrong.sum(), 100 * wrong.mean(), *speed)


if __name__ == "__main__":
    main()
