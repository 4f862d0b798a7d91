"""Pictures and lists as people have them. Equal fingerprints mean equal models."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

from haarware.errors import InputError
from haarware.geometry import Size
from haarware.runtime.progress import silent
from haarware.train.data.mining import mine
from haarware.train.learners.windows import blank_cascade
from haarware.train.recipes.job import load_job
from haarware.train.settings import Settings
from haarware.train.training import train
from support.toy_objects import clutter

QUICK = Settings(max_stumps=4, effort=0.02, network=False)


def load(positives, backgrounds, settings=QUICK, progress=silent):
    return load_job([positives], [backgrounds], settings, map, 1, progress)


@pytest.fixture
def labels(toy, tmp_path):
    return shutil.copytree(toy.labels.parent, tmp_path / "копия é") / "labels.csv"


def test_a_windows_list_used_from_another_folder_is_the_clean_list(toy, labels, monkeypatch):
    rows = [line.split(",") for line in labels.read_text().splitlines()[1:]]
    lines = [f"{name} 1 {' '.join(box)}" for name, *box in rows]
    labels.with_name("info.txt").write_bytes("\r\n\r\n".join(lines).encode("utf-8-sig"))
    monkeypatch.chdir(labels.parent.parent)
    job = load(f"{labels.parent.name}/info.txt", toy.backgrounds)
    assert job.fingerprint() == load(toy.labels, toy.backgrounds).fingerprint()


def test_what_systems_and_earlier_runs_leave_in_a_folder_is_ignored(toy, tmp_path):
    folder = shutil.copytree(toy.backgrounds, tmp_path / "背景")
    for name in "m.report.png", "._0.png", "__MACOSX/._1.png", ".Trashes/2.png":
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(folder / "0.png", folder / name)
    for name in ".DS_Store", "Thumbs.db", "desktop.ini", "m.json", "sources.csv":
        (folder / name).write_text("a,b")
    job = load(folder, folder)
    assert job.fingerprint() == load(toy.backgrounds, toy.backgrounds).fingerprint()
    assert job.skipped == []


def test_turned_deep_and_transparent_pictures_are_cut_as_they_are_seen(toy, labels):
    paths = sorted(labels.parent.glob("*.png"))
    pictures = [Image.open(path).copy() for path in paths]
    exif = Image.Exif()
    exif[0x0112] = 6
    pictures[0].transpose(Image.Transpose.ROTATE_90).save(paths[0], exif=exif)
    Image.fromarray(np.asarray(pictures[1]) * np.uint16(257)).save(paths[1])
    pictures[2].convert("CMYK").save(paths[2], "TIFF")
    pictures[3].convert("P").save(paths[3])
    pictures[4].convert("RGBA").save(paths[4])
    assert load(labels, labels).fingerprint() == load(toy.labels, toy.labels).fingerprint()


@pytest.mark.parametrize(("box", "cause"), [("5,5,0,9", "no area"), ("90,70,30,30", "outside")])
def test_a_bad_box_is_named_by_file_and_line(toy, labels, box, cause):
    labels.write_text(f"{labels.read_text()}\nscene 1.png,{box}")
    with pytest.raises(InputError, match=rf"labels\.csv line 102: .*{cause}"):
        load(labels, toy.backgrounds)


def test_a_folder_with_a_table_of_boxes_is_not_taken_for_whole_pictures(toy):
    folder = toy.labels.parent
    assert load(folder, folder).fingerprint() == load(toy.labels, toy.labels).fingerprint()


def test_a_background_of_the_windows_size_is_one_window(toy, tmp_path):
    picture = clutter(np.random.default_rng(0), (20, 20))
    picture.save(tmp_path / "exact.png")
    picture.resize((19, 20)).save(tmp_path / "narrow.png")
    [background] = load(toy.labels, tmp_path).training.backgrounds
    rng = np.random.default_rng(0)
    haul = mine(blank_cascade(Size(20, 20)), [background], 9, rng, map, windows=1)
    assert (background.path.name, haul.windows, haul.hits) == ("exact.png", 1, 1)


@pytest.mark.parametrize("recipe", ["compact", "paper"])
def test_a_huge_background_that_is_nearly_all_white_is_searched_further(toy, tmp_path, recipe):
    picture = Image.new("L", (4200, 4200), 255)
    for number in range(9):
        picture.paste(clutter(np.random.default_rng(number)), (1900 + 96 * number, 2100))
    picture.save(tmp_path / "white.bmp")
    settings = Settings(max_stumps=2, effort=0.1, recipe=recipe)
    assert len(train(toy.labels, tmp_path, settings).cascade.stumps) == 2


def test_too_many_objects_are_refused_before_a_background_is_read(toy):
    tasks, logos = [], sorted(toy.backgrounds.iterdir())
    settings = Settings(window=(80, 80))
    with pytest.raises(InputError, match="20000 objects exceed the limit of 14563"):
        load_job(logos, logos, settings, map, 1, lambda *task: tasks.append(task))
    assert tasks == []


def test_a_transparent_picture_is_no_object(toy, tmp_path):
    Image.new("RGBA", (50, 50)).save(tmp_path / "logo.png")
    with pytest.raises(InputError, match="all of it is transparent"):
        load(tmp_path / "logo.png", toy.backgrounds)


def test_settings_take_plain_tuples_lists_and_one_class():
    expected = Settings(window=Size(40, 16), classes=("car",))
    for classes in ["car"], "car":
        assert repr(Settings(window=(40, 16), classes=classes)) == repr(expected)


def test_a_table_of_too_many_objects_is_refused_before_it_is_read(toy, tmp_path):
    rows = "a.png,,,,\n" + "a.png,not,yet,looked,at\n" * 15_000
    (tmp_path / "l.csv").write_text(f"image,x,y,width,height\n{rows}")
    with pytest.raises(InputError, match="15000 objects exceed the limit of 14563"):
        load(tmp_path / "l.csv", toy.backgrounds, Settings(window=(80, 80)))


@pytest.mark.parametrize("source", ["set", "set/l.json"])
def test_a_coco_file_of_too_many_objects_is_refused_before_it_is_parsed(toy, tmp_path, source):
    boxes = [{"image_id": 1, "bbox": "not looked at", "iscrowd": n < 7} for n in range(15_007)]
    (tmp_path / "set").mkdir()
    (tmp_path / "set/l.json").write_text(json.dumps({"images": [], "annotations": boxes}))
    with pytest.raises(InputError, match=r"15000 objects exceed the limit of 14563.*--class"):
        load(tmp_path / source, toy.backgrounds, Settings(window=(80, 80)))


@pytest.mark.parametrize(
    ("names", "cause"),
    [("ab" * 9, "10 objects of one class.* has 9"), (["a" * 201, *"b" * 17], "line 2: .* 200")],
)
def test_classes_that_cannot_be_learnt_are_refused_at_the_start(toy, labels, names, cause):
    rows = zip(labels.read_text().splitlines(), ["class", *names], strict=False)
    labels.write_text("\n".join(map(",".join, rows)))
    with pytest.raises(InputError, match=cause):
        load(labels, toy.backgrounds, Settings())
