"""Time and memory of the commands, on the 137 people and on 1,000 people from LFW."""

import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import groupby
from pathlib import Path

import numpy as np
from PIL import Image
from recognition_data import DATA, outcomes, print_row

from haarware import Recogniser, read_picture
from haarware.media.pictures import find_pictures

PEOPLE, PICTURES = 1000, 5


def command(label: str, *arguments: object) -> str:
    start = time.perf_counter()
    words = [sys.executable, "-m", "haarware.cli", *map(str, arguments)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        output = process.stdout.read() if process.stdout else b""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{label} failed")
    print_row(label, f"{time.perf_counter() - start:.2f} s", f"{usage.ru_maxrss >> 10} MB")
    return output.decode()


def write_lfw(folder: Path) -> list[tuple[str, np.ndarray]]:
    """Write five pictures a person, and return one more of each, and of as many strangers as exist.

    Few have six pictures, so the rest are made up to five with shifted copies.
    """
    files = find_pictures([DATA / "faces" / "lfw"])
    people = [(name, list(own)) for name, own in groupby(files, lambda f: f.stem.split("_")[0])]
    people.sort(key=lambda person: -len(person[1]))
    for name, (_, *own) in people[:PEOPLE]:
        (folder / name).mkdir(parents=True)
        for shot in range(PICTURES):
            shift = shot // len(own)
            crop = read_picture(own[shot % len(own)])[shift:, shift:]
            Image.fromarray(crop).save(folder / name / f"{shot}.png")
    return [(name, read_picture(own[0])) for name, own in people[: 2 * PEOPLE]]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        gallery, lfw, people = Path(scratch, "gallery"), Path(scratch, "lfw"), DATA / "people"
        queries = write_lfw(lfw)
        for count, folder in (137, people / "train"), (PEOPLE, lfw):
            options = "--out", gallery, "--cropped", "--replace"
            command(f"enroll {count} people", "enroll", folder, *options)
            one = find_pictures([folder])[0]
            command("identify one crop", "identify", gallery, one, "--cropped")
            command("identify 671 crops", "identify", gallery, people / "test", "--cropped")
            recogniser = Recogniser(gallery)
            recogniser.identify_crop(one)
            start = time.perf_counter()
            answers = [recogniser.identify_crop(crop).name for _, crop in queries]
            each = 1e6 * (time.perf_counter() - start) / len(queries)
            print_row(
                "identify_crop", f"{each:.0f} us", f"file of {gallery.stat().st_size:,} bytes"
            )
            name = json.loads(command("list", "people", gallery, "--json"))["people"][0]["name"]
            command("remove one person", "people", gallery, "--remove", name)
        truth = [name for name, _ in queries]
        shares = outcomes(recogniser.gallery, answers, truth)
        print_row("LFW right, wrong, unknown, strangers named %", *shares)


if __name__ == "__main__":
    main()
