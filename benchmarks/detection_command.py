"""The whole `detect` command: start-up, memory, and 1,000 photographs beside an OpenCV script."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from detection_peers import ALT, DATA, STEP
from detection_speed import mosaics
from PIL import Image

from haarware.media.pictures import find_pictures

HAARWARE = [Path(sys.executable).with_name("haarware")]
DETECT = [*HAARWARE, "detect", "face", "--json"]
# OpenCV at its best: a picture for each thread, decoded straight to grey.
PEER = f"""
import sys, threading, cv2
from concurrent.futures import ThreadPoolExecutor
cv2.setNumThreads(1)
own = threading.local()
def start():
    own.classifier = cv2.CascadeClassifier({str(ALT)!r})
def detect(path):
    return own.classifier.detectMultiScale(cv2.imread(path, cv2.IMREAD_GRAYSCALE), {STEP}, 3)
for boxes in ThreadPoolExecutor(int(sys.argv[1]), initializer=start).map(detect, sys.argv[2:]):
    print(len(boxes))
"""


def seconds(command, rounds, **environment):
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)
        times.append(time.perf_counter() - start)
    return min(times)


def peak_bytes(command):
    """Measured from a small process, since a child starts with its parent's peak."""
    code = (
        "import resource, subprocess, sys; "
        "subprocess.run(sys.argv[1:], check=True, capture_output=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    return 1024 * int(subprocess.check_output([sys.executable, "-c", code, *command]))


def main():
    photographs = find_pictures([DATA / "fddb-dev", DATA / "backgrounds" / "photos"])[:1000]
    one = [*DETECT, photographs[0]]
    with tempfile.TemporaryDirectory() as folder:
        print(f"--help: {seconds([*HAARWARE, '--help'], 5):.2f} s")
        print(f"First run, one picture: {seconds(one, 1, NUMBA_CACHE_DIR=folder):.2f} s")
        print(f"Later runs, one picture: {seconds(one, 4):.2f} s")
        large = Image.fromarray(next(mosaics(4000, 3000, 1)))
        for mode, suffix in (("RGB", "jpg"), ("RGB", "png"), ("RGBA", "png")):
            large.convert(mode).save(path := Path(folder) / f"large.{suffix}", compress_level=1)
            extra = peak_bytes([*DETECT, path]) - peak_bytes(one)
            print(f"12 megapixels, {mode} {suffix}: {extra / 12e6:.1f} bytes a pixel")
    command = [*DETECT, "--threads", "2", *photographs]
    ours = seconds(command, 2)
    peer = seconds([sys.executable, "-c", PEER, "2", *photographs], 1)
    ours = min(ours, seconds(command, 1))
    print(
        f"{len(photographs)} photographs, two threads each: {ours:.2f} s, "
        f"OpenCV {peer:.1f} s, ratio {peer / ours:.1f}"
    )


if __name__ == "__main__":
    main()
