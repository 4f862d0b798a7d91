"""Lay out the UIUC car pictures for the tutorial: `python uiuc_cars.py CarData.tar.gz cars`."""

import argparse
import re
import tarfile
from pathlib import Path

FOLDERS = {
    "TrainImages/pos": "positives",
    "TrainImages/neg": "negatives",
    "TestImages_Scale/test": "images",
}
PICTURE = re.compile(rf"({'|'.join(FOLDERS)})-(\d+)\.pgm$")
ASPECT = 40 / 100


def truth_rows(locations):
    """A line is a picture's number, then (top, left, width) for each car."""
    yield "image,x,y,width,height"
    for number, cars in re.findall(r"(\d+):(.*)", locations):
        for top, left, width in re.findall(r"(-?\d+), *(-?\d+), *(\d+)", cars):
            yield f"images/test-{number}.pgm,{left},{top},{width},{int(width) * ASPECT:g}"


def unpack(archive, out):
    members = [member for member in archive if member.isfile()]
    if not any(PICTURE.search(member.name) for member in members):
        raise tarfile.ReadError("it has none of the UIUC car pictures")
    for folder in FOLDERS.values():
        (out / folder).mkdir(parents=True, exist_ok=True)
    for member in members:
        if match := PICTURE.search(member.name):
            target = out / FOLDERS[match[1]] / Path(member.name).name
            target.write_bytes(archive.extractfile(member).read())
        elif member.name.endswith("/trueLocations_Scale.txt"):
            rows = truth_rows(archive.extractfile(member).read().decode())
            (out / "truth.csv").write_text("\n".join(rows) + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path)
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    try:
        with tarfile.open(options.archive) as archive:
            unpack(archive, options.out)
    except (OSError, EOFError, tarfile.TarError) as error:
        parser.error(f"cannot unpack {options.archive}: {error}")


if __name__ == "__main__":
    main()
