"""Models with several classes, or that read colour, through `detect` and `evaluate`."""

import csv
import json
import shutil
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from haarware import Detector, InputError, draw_boxes, evaluate, save_model
from haarware.labels import Label, LabelledPicture, read_labels
from haarware.model.cascade import Colour
from support import oracle
from support.cascades import random_cascade
from support.networks import changed, random_colour_picture, with_network
from support.photos import PORTRAIT, PORTRAIT_FACE

CLASSES = ("Red cell", "=a/b;c")
RGB = random_colour_picture(np.random.default_rng(0), 64, 48)


@pytest.fixture(scope="module")
def model():
    """The first random one that finds both classes."""
    for seed in range(50):
        rng = np.random.default_rng(seed)
        colour = Colour(weights=(300, -100, 60), offset=0)
        cascade = changed(random_cascade(rng), stride=2, border=2, colour=colour, min_score=0)
        cascade = changed(with_network(rng, cascade, classes=2), classes=CLASSES)
        if {box.class_name for box in Detector(cascade).detect(RGB)} == set(CLASSES):
            return cascade
    raise AssertionError


@pytest.fixture(autouse=True)
def boxes(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_model(model, "m.json")
    Image.fromarray(RGB).save("a.png")
    return Detector(model).detect(RGB)


def test_every_output_names_the_class(haarware, model, boxes):
    options = ("--raw", "--json", "--csv", "found.csv", "--crops", ".", "--draw", ".")
    for _ in range(2):  # The second run must know the first one's outputs.
        record = json.loads(haarware("detect", "m.json", ".", *options).out)
    assert record["boxes"] == [{**box._asdict(), "class": box.class_name} for box in boxes]
    hits = [(*hit[:4], CLASSES[hit[4]]) for hit in oracle.hits(model, RGB)]
    assert [tuple(hit.values()) for hit in record["hits"]] == hits
    labels = read_labels("found.csv")[0].labels
    assert [(*x[:4], x.kind) for x in labels] == [(*x[:4], x.class_name) for x in boxes]
    assert '"\'=a/b;c"' in Path("found.csv").read_text()
    assert {path.suffixes[1] for path in Path().glob("*.crop-*")} == {".Red_cell", "._a_b_c"}
    named = draw_boxes(RGB, boxes, [box.class_name for box in boxes])
    assert Image.open("a.boxes.png").tobytes() == named.tobytes()
    header, first, *_ = haarware("detect", "m.json", "a.png").out.splitlines()
    assert header.split()[-2:] == ["class", "image"]
    assert boxes[0].class_name in first


@pytest.mark.parametrize("pixels", ["bgr0", "gray"])
def test_a_colour_model_reads_colour_video_and_names_grey_input(haarware, boxes, pixels):
    with av.open("v.mkv", "w") as container:
        stream = container.add_stream("ffv1", 10)
        stream.width, stream.height, stream.pix_fmt = 64, 48, pixels
        container.mux(stream.encode(av.VideoFrame.from_ndarray(RGB, "rgb24")) + stream.encode(None))
    Image.fromarray(RGB).convert("L").save("g.png")
    outcome = haarware("detect", "m.json", "g.png", "v.mkv", "--json")
    assert (outcome.status, "g.png is grey" in outcome.err) == (2, True)
    if pixels == "gray":
        assert "v.mkv is grey" in outcome.err
    else:
        assert [tuple(box.values())[:5] for box in json.loads(outcome.out)["boxes"]] == boxes


def test_a_box_is_right_only_on_a_label_of_its_class(model, boxes):
    box = boxes[0]
    (other,) = set(CLASSES) - {box.class_name}

    def score(kind, **options):
        labels = (Label(*box[:4], kind=kind),)
        return evaluate(model, [LabelledPicture(Path("a.png"), labels)], **options)

    result = score(box.class_name.upper())
    assert (result.curve.right.sum(), len(result.curve.right)) == (1, len(boxes))
    assert (result.by_class[box.class_name].labels, result.by_class[other].labels) == (1, 0)
    assert score(other).curve.right.sum() == 0
    assert list(score("", classes=[box.class_name]).by_class) == [box.class_name]
    for kind, cause in (("", "have no class"), ("dog", "labels' classes are: dog")):
        with pytest.raises(InputError, match=cause):
            score(kind)


def test_evaluate_reports_each_class_and_the_work(haarware, model, boxes):
    haarware("detect", "m.json", "a.png", "--csv", "truth.csv")
    record = json.loads(haarware("evaluate", "m.json", "truth.csv", "--json").out)
    assert (record["labels"], record["recall_at"]["0"]) == (len(boxes), 1)
    for name in CLASSES:
        assert record["classes"][name]["labels"] == sum(x.class_name == name for x in boxes)
    proposer = changed(model, network=None, classes=(), boxes=())
    assert record["network_windows_per_picture"] == len(oracle.hits(proposer, RGB))
    text = haarware("evaluate", "m.json", "truth.csv").out
    assert "network windows a picture" in text
    assert "Red cell: 100.0% of" in text


def test_stumps_are_counted_over_the_windows_of_the_stride_and_border(model):
    # Every window meets the one stump, but for a flat one, which noise does not have.
    first = model.stages[0].model_copy(update={"stumps": model.stages[0].stumps[:1]})
    single = changed(model, stages=(first,), network=None, classes=(), boxes=(), min_contrast=0)
    truth = [LabelledPicture(Path("a.png"), (Label(0, 0, 9, 9),))]
    assert evaluate(single, truth).stumps_per_window == 1


def test_evaluate_scores_the_validation_split_within_the_sizes(haarware):
    x, y, width, height = PORTRAIT_FACE
    face = f"0 {(x + width / 2) / 512} {(y + height / 2) / 600} {width / 512} {height / 600}"
    for split, label in (("train", "0 0.1 0.9 0.1 0.1"), ("val", face)):
        Path(split).mkdir()
        shutil.copy(PORTRAIT, f"{split}/a.jpg")
        Path(split, "a.txt").write_text(label)
    Path("data.yaml").write_text("train: train\nval: val\nnames: [face]")
    for sizes, recall in (((), 1), (("--min-size", 100), 1), (("--max-size", 60), 0)):
        record = json.loads(haarware("evaluate", "face", "data.yaml", "--json", *sizes).out)
        assert (record["labels"], record["max_recall"]) == (1, recall)
    assert evaluate("face", "data.yaml", min_size=450).recall_at(100) == 0


@pytest.mark.parametrize("separator", ";\t|")
def test_a_name_cannot_split_into_a_formula(haarware, separator):
    name = shutil.copy("a.png", f"a{separator}=1+1{separator}.png")
    haarware("detect", "face", name, "--csv", "found.csv")
    with Path("found.csv").open(newline="") as file:
        assert not any(
            cell.startswith("=") for x in csv.reader(file, delimiter=separator) for cell in x
        )
    assert read_labels("found.csv")[0].path.samefile(name)
