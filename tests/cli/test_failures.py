"""Full disks, kills, closed pipes, other people's files and inputs past the limits."""

import io
import os
import resource
import struct
import subprocess
import sys
import zlib
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support.photos import PORTRAIT, PORTRAIT_FACE, stock_cascade

COMMAND = [sys.executable, "-m", "haarware.cli"]
WRITERS = {
    "csv": ("detect", "face", "été 1", "--csv", "où/a b.csv"),
    "pictures": ("detect", "face", "été 1", "--draw", "où"),
    "crops": ("detect", "face", "été 1", "--crops", "où"),
    "video": ("detect", "face", "é 1.y4m", "é 1.y4m", "--draw", "où"),
    "export": ("export", "face-cascade", "--out", "où/a b.xml"),
    **{
        suffix: ("evaluate", "face", "é 1.csv", "--plot", f"où/a b.{suffix}")
        for suffix in ("png", "JPG", "svg", "pdf")
    },
}


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("été 1").mkdir()
    for name in ("a.jpg", "b.jpg"):
        Path("été 1", name).write_bytes(PORTRAIT.read_bytes())
    face = ",".join(map(str, PORTRAIT_FACE))
    Path("é 1.csv").write_text(f"image,x,y,width,height\nété 1/a.jpg,{face}\n", encoding="utf-8")
    write_video("é 1.y4m", frames=3)


def write_video(path, frames):
    frame = b"FRAME\n" + np.random.default_rng(0).bytes(32 * 32)
    Path(path).write_bytes(b"YUV4MPEG2 W32 H32 F25:1 Cmono\n" + frame * frames)


def files(pattern="*"):
    return {path: path.read_bytes() for path in Path().rglob(pattern) if path.is_file()}


def messages(text):
    return [line for line in text.splitlines() if not line.startswith(("Detecting", "Evaluating"))]


@contextmanager
def limited(kind, amount):
    before = resource.getrlimit(kind)
    resource.setrlimit(kind, (amount, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(kind, before)


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_gives_one_message_and_loses_nothing(haarware, name):
    for _ in range(2):  # An earlier output may be replaced.
        assert haarware(*WRITERS[name]).status == 0
    before = files()
    with limited(resource.RLIMIT_FSIZE, 50):
        outcome = haarware(*WRITERS[name])
    (message,) = messages(outcome.err)
    assert outcome.status == 2
    assert message.startswith("haarware: cannot write où")
    assert message.endswith("File too large")
    assert files() == before


@pytest.mark.parametrize(
    "arguments",
    [
        ("detect", "face", "été 1", "--csv", "é 1.csv"),
        ("evaluate", "face", "é 1.csv", "--plot", "été 1/a.jpg"),
        ("export", "face-cascade", "--out", "stock.xml"),
        ("export", "face-cascade", "--out", "é 1.csv"),
    ],
)
def test_an_output_does_not_replace_a_file_from_elsewhere(haarware, arguments):
    Path("stock.xml").write_bytes(stock_cascade("eye").read_bytes())
    before = files()
    outcome = haarware(*arguments)
    assert (outcome.status, outcome.out) == (2, "")
    assert f"{arguments[-1]} exists and is not" in outcome.err
    assert files() == before


@pytest.mark.parametrize("end", ["kill", "close the pipe"])
def test_a_run_that_is_cut_off_keeps_the_earlier_outputs(haarware, end):
    arguments = ["detect", "face", "é 1.y4m", "--json", "--draw", "où", "--csv", "a.csv"]
    assert haarware(*arguments).status == 0
    write_video("é 1.y4m", frames=5000)  # More lines than a pipe holds, so it cannot finish.
    before = files()
    with subprocess.Popen(
        [*COMMAND, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        assert process.stdout.readline()
        process.kill() if end == "kill" else process.stdout.close()
        assert not messages(process.stderr.read())
    assert process.returncode == (-9 if end == "kill" else 1)
    assert files("[!.]*" if end == "kill" else "*") == before


@pytest.mark.parametrize("arguments", [WRITERS["csv"], WRITERS["export"], ("info", "face")])
def test_results_that_cannot_be_printed_give_one_message(arguments):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [*COMMAND, *arguments], stdout=full, stderr=subprocess.PIPE, text=True
        )
    (message,) = messages(done.stderr)
    assert done.returncode == 2
    assert message.endswith("No space left on device")
    assert "où" not in message


def test_a_name_that_the_terminal_cannot_show_is_no_error():
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    assert b"Wrote o?" in subprocess.check_output([*COMMAND, *WRITERS["export"]], env=environment)


def png_of_size(side):
    Image.new("1", (1, 1)).save("small.png")
    content = Path("small.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


def jpeg_of_size(side):
    Image.new("L", (side, side)).save(content := io.BytesIO(), "jpeg")
    return content.getvalue()


STUMP = b'{"rects": [[0, 0, 1, 1, 1]], "threshold": 0, "votes": [0, 1]},'
# A function that gives the file's bytes or just its size, the command, and the cause.
TOO_LARGE = {
    "a.png": (lambda: png_of_size(10_000), "detect face", "80 megapixels"),
    "b.png": (lambda: png_of_size(60_000), "detect face", "80 megapixels"),
    "a.y4m": (lambda: b"YUV4MPEG2 W16000 H16000 F1:1\nFRAME\n", "detect face", "80 megapixels"),
    "a.json": (lambda: 2**35, "info", "limit of 32 MB"),
    "b.json": (lambda: STUMP * 20_001, "info", "20001 stumps exceed"),
    "c.json": (lambda: b"[" + b"[]," * 10**7, "info", "more than any model"),
    "a.xml": (lambda: b"<a>" * 10**7, "info", "more than any model"),
    "b.xml": (lambda: b"<a>" * 10**5 + b"</a>" * 10**5, "info", "holds no cascade"),
    "a.csv": (lambda: 2**35, "evaluate face", "limit of 512 MB"),
    "c.xml": (lambda: b"<a>" * 10**7, "evaluate face", "limit of 4 MB"),
    "d.json": (lambda: b'{"images":' + b"[" * 10**6, "evaluate face", "recursion limit"),
    "e.json": (lambda: b"[" + b"1," * 10**7, "info", "1000000 weights"),
    "f.json": (lambda: b'{"images": [' + b"1," * 10**7, "evaluate face", "cut short"),
    "a.yaml": (lambda: b"- " * 10**5, "evaluate face", "nested too deeply"),
    "b.yaml": (lambda: b"names: " + b"[a, " * 10**5, "evaluate face", "nested too deeply"),
    "a.mjpeg": (lambda: jpeg_of_size(10_000), "detect face", "80 megapixels"),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", TOO_LARGE)
def test_input_past_a_limit_is_refused_in_little_memory(haarware, name):
    make, command, cause = TOO_LARGE[name]
    with Path(name).open("wb") as file:
        file.truncate(content) if isinstance(content := make(), int) else file.write(content)
    haarware(*command.split(), "é 1.y4m")  # Imports, before memory is short.
    pages = int(Path("/proc/self/statm").read_text().split()[0])
    with limited(resource.RLIMIT_AS, pages * resource.getpagesize() + (200 << 20)):
        outcome = haarware(*command.split(), name)
    (message,) = messages(outcome.err)
    assert outcome.status == 2
    assert name in message
    assert cause in message
