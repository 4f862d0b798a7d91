"""The pictures that the recognition benchmarks share."""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from haarware import Recogniser, read_picture
from haarware.media.pictures import Grey, find_pictures
from haarware.recognition.faces import as_face
from haarware.recognition.gallery import Gallery, Person
from haarware.train.recognition.learning import learn_gallery

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
People = Mapping[str, Sequence[Grey]]


def parser(description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument(
        "--validate", action="store_true", help="split the training half; for choosing settings"
    )
    return options


def read_half(half: str, prefix: str = "") -> dict[str, list[Grey]]:
    folders = sorted((DATA / "people" / half).glob(f"{prefix}*"))
    return {own.name: [read_picture(path) for path in find_pictures([own])] for own in folders}


def split(validate: bool, prefix: str = "") -> tuple[People, People]:
    """The pictures to enrol, and those to query with."""
    train = read_half("train", prefix)
    if not validate:
        return train, read_half("test", prefix)
    return {name: own[::2] for name, own in train.items()}, {
        name: own[1::2] for name, own in train.items()
    }


def faces_and_names(people: People) -> tuple[Grey, np.ndarray]:
    faces = np.array([as_face(crop) for own in people.values() for crop in own])
    return faces, np.array([name for name, own in people.items() for _ in own])


def gallery_of(people: People) -> Gallery:
    return learn_gallery(
        Person.from_faces(name, [as_face(crop) for crop in own]) for name, own in people.items()
    )


def outcomes(gallery: Gallery, answers: Sequence[str | None], truth: Sequence[str]) -> list[float]:
    """Percentages: of enrolled people's faces right, wrong and unknown; of strangers' named."""
    given = np.array(answers, object)
    enrolled, right, named = np.isin(truth, gallery.names), given == truth, given.astype(bool)
    shares = right[enrolled], (named & ~right)[enrolled], ~named[enrolled], named[~enrolled]
    return [100 * share.mean() if share.size else np.nan for share in shares]


def open_set(enrolled: People, queries: People) -> list[float]:
    gallery, (faces, truth) = gallery_of(enrolled), faces_and_names(queries)
    return outcomes(gallery, [name for name, _ in Recogniser(gallery).identify_faces(faces)], truth)


def print_row(*cells: object) -> None:
    shown = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("| " + " | ".join(shown) + " |", flush=True)
