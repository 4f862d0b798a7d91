"""Recognition through the detector, on ORL portraits pasted into backgrounds at random."""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from recognition_data import DATA, People, outcomes, parser, print_row, split

from haarware import Box, Recogniser, read_picture
from haarware.media.pictures import Grey, find_pictures
from haarware.recognition.faces import cut_face
from haarware.recognition.finding import find_faces, framing_detector
from haarware.train.recognition.enrolment import enroll

FRAME = (480, 360)
SCALES = (0.6, 2.0)
PASTES = 3
BACKGROUNDS = find_pictures([DATA / "backgrounds"])


def paste(portrait: Grey, rng: np.random.Generator) -> tuple[Grey, tuple[int, int, int, int]]:
    """A photograph, and the portrait's left, top, right and bottom in it."""
    scene = Image.fromarray(read_picture(BACKGROUNDS[rng.integers(len(BACKGROUNDS))])).resize(FRAME)
    size = (np.array(portrait.shape[::-1]) * np.exp(rng.uniform(*np.log(SCALES)))).astype(int)
    x, y = rng.integers(0, FRAME - size).tolist()
    scene.paste(Image.fromarray(portrait).resize(size.tolist()), (x, y))
    return np.array(scene), (x, y, x + size[0], y + size[1])


def write(people: People, folder: Path) -> Path:
    for name, pictures in people.items():
        (folder / name).mkdir(parents=True)
        for number, picture in enumerate(pictures):
            Image.fromarray(picture).save(folder / name / f"{number}.pgm")
    return folder


def find_portraits(people: People, rng: np.random.Generator) -> list[tuple[str, Grey, Box]]:
    """Paste each portrait several times, and keep those that the detector finds."""
    detector, found = framing_detector(None), []
    for name, own in people.items():
        for portrait in PASTES * list(own):
            photograph, (left, top, right, bottom) = paste(portrait, rng)
            for box in find_faces(detector, photograph):
                if left < box.x + box.width / 2 < right and top < box.y + box.height / 2 < bottom:
                    found.append((name, photograph, box))
                    break
    return found


def answers_on(recogniser: Recogniser, queries: list[tuple[str, Grey, Box]]) -> list[str | None]:
    """What `Recogniser.identify` says of each box, without detecting it again."""
    framing = recogniser.gallery.framing
    faces = np.array([cut_face(photograph, box, framing) for _, photograph, box in queries])
    return [name for name, _ in recogniser.identify_faces(faces)]


def main() -> None:
    train, test = split(parser(__doc__).parse_args().validate, "orl-")
    rng = np.random.default_rng(0)
    pasted = {name: [paste(portrait, rng)[0] for portrait in own] for name, own in train.items()}
    queries = find_portraits(test, rng)
    truth = [name for name, _, _ in queries]
    found = 100 * len(queries) / (PASTES * sum(map(len, test.values())))

    print_row(
        *("Enrolled from", "Left out", "Found %", "Closed set right %"),
        *("Right %", "Wrong %", "Unknown %", "Strangers named %"),
    )
    sources = [("photographs", pasted, False), ("portraits", train, False), ("crops", train, True)]
    for source, people, cropped in sources:
        with tempfile.TemporaryDirectory() as scratch:
            gallery, skipped = enroll(write(people, Path(scratch, "all")), cropped=cropped)
            answers = answers_on(Recogniser(gallery, closed_set=True), queries)
            closed = np.mean(np.array(answers) == truth)
            rows = []
            for third in range(3):
                kept = {name: people[name] for n, name in enumerate(people) if n % 3 != third}
                gallery, _ = enroll(write(kept, Path(scratch, str(third))), cropped=cropped)
                rows.append(outcomes(gallery, answers_on(Recogniser(gallery), queries), truth))
        print_row(source, len(skipped), found, 100 * closed, *np.mean(rows, axis=0))


if __name__ == "__main__":
    main()
