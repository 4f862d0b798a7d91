import cv2
import numpy as np
import pytest

from haarware import InputError, export_opencv, load_model
from haarware.labels import Label
from haarware.scoring import overlap
from support import oracle
from support.cascades import accept_all, random_cascade, random_picture
from support.networks import changed, with_network
from support.photos import PORTRAIT, PORTRAIT_FACE, opencv_accepts


@pytest.mark.parametrize("seed", range(6))
def test_opencv_judges_windows_as_the_model_does(tmp_path, seed):
    rng = np.random.default_rng(seed)
    # With stages this short no floor is dropped, and with this shift no threshold is coarse.
    cascade = random_cascade(rng, (24, 18), stages=3, stumps_per_stage=1, keep=0.7)
    cascade = cascade.model_copy(update={"notes": {"a": "--> </x> --- \0 é -"}})
    export_opencv(cascade, tmp_path / "m.xml")
    classifier = cv2.CascadeClassifier(str(tmp_path / "m.xml"))
    windows = [random_picture(rng, 24, 18) for _ in range(200)]
    ours = np.array([oracle.judge(cascade, window) is not None for window in windows])
    assert 10 < ours.sum() < 190
    assert sum(ours != [opencv_accepts(classifier, window) for window in windows]) <= 1
    again = load_model(tmp_path / "m.xml")
    assert sum(ours != [oracle.judge(again, window) is not None for window in windows]) <= 1


def test_dropped_floors_lose_no_hit(tmp_path):
    rng = np.random.default_rng(0)
    cascade = random_cascade(rng, (24, 18), stages=8, stumps_per_stage=6, keep=0.95)
    export_opencv(cascade, tmp_path / "m.xml")
    classifier = cv2.CascadeClassifier(str(tmp_path / "m.xml"))
    windows = [random_picture(rng, 24, 18) for _ in range(200)]
    hits = [window for window in windows if oracle.judge(cascade, window) is not None]
    assert len(hits) > 10
    assert all(opencv_accepts(classifier, window) for window in hits)


def test_a_floor_after_every_stump_does_not_make_the_file_quadratic(tmp_path):
    stages = export_opencv(accept_all(stumps=250), tmp_path / "m.xml")
    assert stages[-1] == 250
    assert sum(stages) <= 5 * 250


def test_what_opencv_cannot_hold_is_refused_by_name(tmp_path):
    plain = accept_all()
    for model, cause in [
        (with_network(np.random.default_rng(0), plain), "a network"),
        (changed(plain, colour={"weights": (1, 2, 3)}), "a colour projection"),
        (changed(plain, boxes=[(4, 4)]), "boxes"),
    ]:
        with pytest.raises(InputError, match=f"{cause}.*face-cascade.*--no-network"):
            export_opencv(model, tmp_path / "m.xml")
    assert not list(tmp_path.iterdir())
    assert export_opencv(changed(plain, stride=2, border=2), tmp_path / "m.xml") == [1]


def test_opencv_finds_a_face_with_the_shipped_model(tmp_path):
    export_opencv("face-cascade", tmp_path / "face.xml")
    classifier = cv2.CascadeClassifier(str(tmp_path / "face.xml"))
    boxes = classifier.detectMultiScale(cv2.imread(str(PORTRAIT)))
    assert max(overlap(Label(*box), Label(*PORTRAIT_FACE)) for box in boxes) > 0.6
