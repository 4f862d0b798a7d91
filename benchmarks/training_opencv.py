"""Training time beside opencv_traincascade, to the same recall and false-alarm rate.

Both learn a 20x20 window from the same .vec file and backgrounds. The reference then judges both
on faces and backgrounds that neither saw. OpenCV's trainer is in conda-forge's `opencv=3.4`.
"""

import argparse
import json
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from detection_peers import DATA
from PIL import Image

from haarware import load_model, read_picture
from haarware.geometry import Size
from haarware.labels import Label, read_labels
from haarware.media.pictures import find_pictures
from haarware.reference import Scanner
from haarware.scoring import MIN_OVERLAP, overlap
from haarware.train.data.backgrounds import count_windows

WINDOW = Size(20, 20)
LIBRARY_CALL = """
from haarware import save_model
from haarware.train.training import Settings, train
settings = Settings(max_stumps={stumps}, effort={effort}, network=False)
save_model(train("faces.vec", "scenes.txt", settings).cascade, "ours.json")
"""


def write_vec(path, faces):
    records = []
    for face in faces:
        x, y, width, height = face.labels[0][:4]
        crop = Image.fromarray(read_picture(face.path)).resize(
            WINDOW, box=(x, y, x + width, y + height)
        )
        records.append(b"\0" + np.asarray(crop, "<i2").tobytes())
    path.write_bytes(struct.pack("<iihh", len(faces), 400, 0, 0) + b"".join(records))


def judge(model, faces, backgrounds):
    """The share of faces with a hit on them, and of background windows that are hits."""
    scanner = Scanner(load_model(model))
    found = 0
    for picture, label in faces:
        boxes = (
            Label(*np.array([x, y, *WINDOW]) * 1.25**n) for n, x, y, _ in scanner.hits(picture)
        )
        found += any(overlap(box, label) >= MIN_OVERLAP for box in boxes)
    hits = sum(len(scanner.hits(picture)) for picture in backgrounds)
    windows = sum(count_windows(Size(*picture.shape[::-1]), WINDOW) for picture in backgrounds)
    return found / len(faces), hits / windows


def timed(command, folder):
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start, done.stdout


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traincascade", default="opencv_traincascade")
    parser.add_argument("--samples", type=int, default=2000, help="of each class, a stage")
    parser.add_argument("--stages", type=int, default=7)
    parser.add_argument("--effort", type=float, default=0.05)
    parser.add_argument("--keep", type=Path, help="a folder that keeps OpenCV's run for next time")
    options = parser.parse_args()
    faces = [face for face in read_labels(DATA / "faces" / "faces.csv") if "lfw" in face.path.parts]
    scenes = find_pictures([DATA / "backgrounds"])
    unseen_faces = [(read_picture(face.path), face.labels[0]) for face in faces[-1000:]]
    unseen_scenes = [read_picture(path) for path in scenes[5::30]]

    def report(name, model, seconds):
        recall, false_alarm = judge(model, unseen_faces, unseen_scenes)
        stumps = len(load_model(model).stumps)
        print(
            f"{name}: {seconds:.1f} s, {stumps} stumps, "
            f"recall {recall:.1%}, false alarms {false_alarm:.1e}",
            flush=True,
        )
        return recall, false_alarm

    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        (folder / "opencv").mkdir(parents=True, exist_ok=True)
        # OpenCV replaces the faces that it rejects, so it needs spares.
        write_vec(folder / "faces.vec", faces[:-1000:4][: options.samples * 11 // 10])
        (folder / "scenes.txt").write_text("".join(f"{path}\n" for path in scenes[::10]))
        if not (timing := folder / "seconds").exists():
            arguments = (
                f"-data opencv -vec faces.vec -bg scenes.txt -w 20 -h 20 "
                f"-numStages {options.stages} -numPos {options.samples} -numNeg {options.samples} "
                "-precalcValBufSize 2048 -precalcIdxBufSize 2048"
            )
            timing.write_text(str(timed([options.traincascade, *arguments.split()], folder)[0]))
        theirs = float(timing.read_text())
        recall, false_alarm = report("OpenCV", folder / "opencv" / "cascade.xml", theirs)
        for stumps in (8, 12, 16, 24, 36, 48, 72, 100):
            arguments = (
                "train --positives faces.vec --backgrounds scenes.txt --window 20x20 "
                f"--out ours.json --max-stumps {stumps} --effort {options.effort} "
                "--no-network --json"
            )
            seconds, printed = timed(
                [sys.executable, "-m", "haarware.cli", *arguments.split()], folder
            )
            ours = report("Haarware", folder / "ours.json", seconds)
            if ours[0] >= recall and ours[1] <= false_alarm:
                stages = sum(step["seconds"] for step in json.loads(printed)["steps"])
                script = LIBRARY_CALL.format(stumps=stumps, effort=options.effort)
                for what, ours in (
                    ("The command, which also draws a report", seconds),
                    (
                        "A Python process that saves the model",
                        timed([sys.executable, "-c", script], folder)[0],
                    ),
                    ("The stages alone", stages),
                ):
                    print(f"{what}: {ours:.1f} s, {theirs / ours:.0f}x as fast")
                return
        print("Haarware did not match both of OpenCV's rates")


if __name__ == "__main__":
    main()
