import json
import os
import shutil
import signal
import subprocess
import sys

import av
import numpy as np
import pytest
from PIL import Image

import haarware as library
from haarware.batch import Batch
from haarware.labels import Label, read_labels
from haarware.media import video
from haarware.scoring import overlap
from support import oracle
from support.cascades import random_cascade, random_picture
from support.photos import PORTRAIT, PORTRAIT_FACE


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(PORTRAIT, "face.jpg")
    Image.new("L", (64, 48)).save("blank.png")
    return tmp_path


def records(outcome):
    return [json.loads(line) for line in outcome.out.splitlines()]


def is_the_face(box):
    return overlap(library.Box(**box), Label(*PORTRAIT_FACE)) > 0.6


def write_video(path, frames, rotation=0):
    with av.open(f"file:{path}", "w") as container:
        stream = container.add_stream("h264", 10)
        stream.height, stream.width = frames[0].shape[:2]
        if rotation:
            stream.set_display_rotation(rotation)
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame.copy(), "rgb24")))
        container.mux(stream.encode(None))


def test_json_has_a_line_for_each_picture_in_order(haarware):
    outcome = haarware("detect", "face", "./face.jpg", "blank.png", "--json")
    face, blank = records(outcome)
    assert (outcome.status, face["image"], blank) == (
        0,
        "./face.jpg",
        {"image": "blank.png", "boxes": []},
    )
    assert is_the_face(face["boxes"][0])
    assert face["boxes"] == [box._asdict() for box in library.Detector().detect("face.jpg")]


def test_the_table_shows_the_same_boxes(haarware):
    lines = haarware("detect", "face", "face.jpg", "blank.png").out.splitlines()
    box = library.Detector().detect("face.jpg")[0]
    assert lines[0].split() == ["x", "y", "width", "height", "score", "image"]
    assert lines[1].split() == [*map(str, box), "face.jpg"]
    assert lines[-1].split() == [*"-----", "blank.png"]


def test_raw_hits_are_the_oracles_and_min_score_overrides_the_model(haarware):
    rng = np.random.default_rng(0)
    cascade = random_cascade(rng).model_copy(update={"min_score": 10**9})
    picture = random_picture(rng, 30, 20)
    library.save_model(cascade, "m.json")
    Image.fromarray(picture).save("p.png")
    (record,) = records(haarware("detect", "m.json", "p.png", "--raw", "--json"))
    assert [tuple(hit.values()) for hit in record["hits"]] == oracle.hits(cascade, picture)
    assert list(record["hits"][0]) == ["level", "x", "y", "score"]
    assert not record["boxes"]
    assert records(haarware("detect", "m.json", "p.png", "--min-score", 0, "--json"))[0]["boxes"]


def test_bad_files_are_reported_and_the_rest_finish(haarware, folder):
    (folder / "bad.png").write_text("no")
    (folder / "bad.mp4").write_text("no")
    (folder / "empty").mkdir()
    bad = ["bad.png", "gone.jpg", "bad.mp4", "empty"]
    outcome = haarware("detect", "face", *bad, "face.jpg", "--json", "--draw", "out")
    assert outcome.status == 2
    assert [record["image"] for record in records(outcome)] == ["face.jpg"]
    assert all(outcome.err.count(name) == 1 for name in bad)
    assert [path.name for path in (folder / "out").iterdir()] == ["face.boxes.png"]


def test_a_run_that_reads_nothing_keeps_the_earlier_csv(haarware, folder):
    haarware("detect", "face", "face.jpg", "--csv", "found.csv")
    earlier = (folder / "found.csv").read_text()
    assert haarware("detect", "face", "gone.jpg", "--csv", "found.csv").status == 2
    assert haarware("detect", "face", "--csv", "face.jpg", "blank.png").status == 2
    assert (folder / "found.csv").read_text() == earlier
    assert (folder / "face.jpg").read_bytes() == PORTRAIT.read_bytes()


def test_inputs_with_one_name_do_not_share_outputs(haarware, folder):
    for name in ("in/a/x.jpg", "in/b/x.jpg", "in/b/X.jpeg"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(PORTRAIT, name)
    outcome = haarware("detect", "face", "in", "--draw", "out", "--crops", "out", "--json")
    box = library.Box(**records(outcome)[0]["boxes"][0])
    for stem in ("a/x", "b/X", "b/x-2"):
        with Image.open(f"out/{stem}.boxes.png") as drawn:
            assert drawn.getpixel((box.x, box.y)) == (0, 230, 80)
        with Image.open(f"out/{stem}.crop-1.png") as crop, Image.open(PORTRAIT) as whole:
            inside = np.asarray(whole)[box.y :, box.x :][: box.height, : box.width]
            assert np.array_equal(crop, inside)


def test_drawing_into_the_input_folder_changes_no_input_and_can_be_repeated(haarware, folder):
    blank = (folder / "blank.png").read_bytes()
    for _ in range(2):
        outcome = haarware("detect", "face", ".", "--draw", ".", "--crops", "cut", "--json")
        assert [record["image"] for record in records(outcome)] == ["blank.png", "face.jpg"]
    assert (folder / "blank.png").read_bytes() == blank


def test_an_earlier_output_that_is_named_as_an_input_is_not_replaced(haarware, folder):
    for name in ("face.boxes.png", "face-2.crop-1.png"):
        shutil.copy("blank.png", name)
    inputs = ["face.jpg", "face.boxes.png", "face-2.crop-1.png"]
    assert haarware("detect", "face", *inputs, "--draw", ".", "--crops", ".").status == 0
    assert [Image.open(name).size for name in inputs[1:]] == [(64, 48)] * 2
    assert Image.open("face-3.boxes.png").size == (512, 600)


def test_an_unreadable_folder_is_named_and_the_rest_finish(haarware, folder, monkeypatch):
    (folder / "closed").mkdir()
    (folder / "loop.png").symlink_to("loop.png")

    def scandir(path, real=os.scandir):  # Permissions would not stop root.
        if os.fspath(path) == "closed":
            raise PermissionError(13, "Permission denied")
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    outcome = haarware("detect", "face", ".", "--json", "--draw", "out")
    assert outcome.status == 2
    assert [record["image"] for record in records(outcome)] == ["blank.png", "face.jpg"]
    assert "folder closed: Permission denied" in outcome.err
    assert "picture loop.png" in outcome.err


@pytest.mark.parametrize("sizes", [("--max-size", 9), ("--min-size", 26, "--max-size", 29)])
def test_sizes_that_could_find_nothing_are_refused(haarware, sizes):
    outcome = haarware("detect", "face", "face.jpg", *sizes)
    assert outcome.status == 2
    assert "none of those sizes" in outcome.err


def test_a_batch_takes_plain_strings():
    (result,) = Batch(library.Detector(), draw="out").files("face.jpg")
    assert is_the_face(result.boxes[0]._asdict())
    assert Image.open("out/face.boxes.png").size == (512, 600)


def test_the_csv_is_a_label_file_and_holds_no_formula(haarware, folder):
    shutil.copy(PORTRAIT, '=é, "1".jpg')
    for path in ("found.csv", "out/found.csv"):
        haarware("detect", "face", '=é, "1".jpg', "blank.png", "--csv", path)
        face, blank = read_labels(path)
        assert face.path.samefile('=é, "1".jpg')
        assert face.labels[0][:4] == library.Detector().detect(PORTRAIT)[0][:4]
        assert not blank.labels
    assert '"./=é' in (folder / "found.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize("turns", [0, 1])
def test_video_in_and_out(haarware, turns):
    face = np.asarray(Image.open(PORTRAIT))
    write_video(
        "a:b.mp4", [np.rot90(frame, -turns) for frame in (face, face * 0, face)], 90 * turns
    )
    frames = records(haarware("detect", "face", "a:b.mp4", "--json", "--draw", "o", "--crops", "o"))
    assert [(frame["frame"], frame["time"]) for frame in frames] == [(0, 0), (1, 0.1), (2, 0.2)]
    assert is_the_face(frames[0]["boxes"][0])
    assert not frames[1]["boxes"]
    assert Image.open("o/a:b.frame-2.crop-1.png").width == frames[2]["boxes"][0]["width"]
    drawn = list(video.Video.file("o/a:b.boxes.mp4"))
    assert [frame.time for frame in drawn] == pytest.approx([0, 0.1, 0.2])
    box = frames[0]["boxes"][0]
    red, green, _ = drawn[0].image().getpixel((box["x"] + 50, box["y"]))
    assert green > red + 50
    assert drawn[1].grey().max() < 8  # Black, not video's 16, give or take the codec.


def test_ctrl_c_ends_a_camera_run_and_keeps_its_files(haarware, monkeypatch):
    monkeypatch.setitem(video.CAMERAS, sys.platform, ("lavfi", "testsrc=size=65x49:rate="))

    def interrupt_at_third(record):
        if record["frame"] == 2:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr("haarware.cli.detect.print_json", interrupt_at_third)
    assert haarware("detect", "face", "--camera", 5, "--draw", ".", "--json").status == 0
    assert len(list(video.Video.file("camera-5.boxes.mp4"))) == 3
    assert len(haarware("detect", "face", "--camera", 5, "--max-frames", 2).out.splitlines()) == 3


def test_a_missing_camera_or_input_is_bad_input(haarware, folder):
    outcome = haarware("detect", "face", "--camera", folder / "none")
    assert outcome.status == 2
    assert "camera-none" in outcome.err
    assert haarware("detect", "face").status == 2


def test_a_run_with_nowhere_to_cache_says_that_it_compiles_and_works():
    # Only IPython cells could be cached, as if every folder were read-only.
    environment = {**os.environ, "NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    command = [sys.executable, "-m", "haarware.cli", "detect", "face", "face.jpg", "--json"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert done.stderr.count("Compiling") == 1
    assert is_the_face(json.loads(done.stdout)["boxes"][0])


def test_help_imports_nothing_heavy():
    code = "import sys, haarware.cli.main; print({'numpy', 'numba', 'PIL'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
