import pytest

from haarware import Detector, InputError, evaluate
from haarware.labels import Label, LabelledPicture
from support.photos import PORTRAIT, PORTRAIT_FACE

FACE, ELSEWHERE = Label(*PORTRAIT_FACE), Label(0, 0, 9, 9)


def test_it_scores_the_boxes_that_the_detector_gives():
    curve = evaluate("face", [LabelledPicture(PORTRAIT, (FACE,))]).curve
    assert curve.scores.tolist() == [box.score for box in Detector(min_score=0).detect(PORTRAIT)]
    assert curve.recall_at(0) == 1


def test_a_difficult_object_counts_neither_way():
    plain = evaluate("face", [LabelledPicture(PORTRAIT, (ELSEWHERE,))]).curve
    labels = (ELSEWHERE, FACE._replace(difficult=True))
    curve = evaluate("face", [LabelledPicture(PORTRAIT, labels)]).curve
    assert (curve.labels, curve.recall_at(100)) == (1, 0)
    assert curve.scores.tolist() == plain.scores.tolist()[1:]


def test_a_box_may_stick_out_of_its_picture_but_not_lie_outside(tmp_path):
    (tmp_path / "l.csv").write_text(f"image,x,y,width,height\n{PORTRAIT},511,-8,9,9\n")
    assert evaluate("face", tmp_path / "l.csv").curve.labels == 1
    (tmp_path / "l.csv").write_text(f"image,x,y,width,height\n{PORTRAIT},512,0,9,9\n")
    with pytest.raises(InputError, match=r"l\.csv line 2: a box lies outside its 512x600"):
        evaluate("face", tmp_path / "l.csv")


def test_several_classes_need_a_choice(tmp_path):
    objects = "".join(
        f"<object><name>{name}</name><bndbox><xmin>{x + 1}</xmin><ymin>{y + 1}</ymin>"
        f"<xmax>{x + width}</xmax><ymax>{y + height}</ymax></bndbox></object>"
        for name, (x, y, width, height) in (("face", PORTRAIT_FACE), ("flag", (0, 0, 9, 9)))
    )
    (tmp_path / "a.jpg").write_bytes(PORTRAIT.read_bytes())
    (tmp_path / "a.xml").write_text(f"<annotation><filename>a.jpg</filename>{objects}</annotation>")
    with pytest.raises(InputError, match="--class: face, flag"):
        evaluate("face", tmp_path / "a.xml")
    assert evaluate("face", tmp_path / "a.xml", classes=["face"]).recall_at(0) == 1
