from collections import Counter

import cv2
import numpy as np
import pytest

from haarware import Detector, InputError, load_model, read_picture
from haarware.labels import Label
from haarware.reference import Scanner, shrink
from haarware.scoring import overlap
from support.photos import PORTRAIT, PORTRAIT_FACE, needs_opencv_data, opencv_accepts, stock_cascade

SMALL = """<?xml version="1.0"?>
<opencv_storage><cascade type_id="opencv-cascade-classifier">
<stageType>BOOST</stageType><featureType>HAAR</featureType><height>6</height><width>8</width>
<stages><_><stageThreshold>0.5</stageThreshold><weakClassifiers>
<_><internalNodes>0 -1 0 -0.25</internalNodes><leafValues>-1. 0.5</leafValues></_>
<_><internalNodes>0 -1 0 0.125</internalNodes><leafValues>0.25 -1.</leafValues></_>
</weakClassifiers></_></stages>
<features><_><rects><_>0 0 8 6 -1.</_><_>0 0 4 6 2.</_></rects></_></features>
</cascade></opencv_storage>"""


@pytest.mark.parametrize(
    ("name", "stumps"),
    [
        ("eye", 1066),
        ("eye_tree_eyeglasses", 851),
        ("frontalcatface_extended", 1184),
        ("frontalface_alt", 2135),
        ("frontalface_alt2", 1047),
        ("frontalface_default", 2913),
        ("licen?e_plate_rus_16stages", 91),
        ("smile", 569),
        pytest.param("lbp_frontalface", 139, marks=needs_opencv_data),
        pytest.param("lbp_frontalcatface", 419, marks=needs_opencv_data),
    ],
)
def test_stock_cascades_judge_near_misses_as_opencv_does(name, stumps):
    cascade = load_model(stock_cascade(name))
    assert len(cascade.stumps) == stumps
    scanner, (width, height) = Scanner(cascade), cascade.window
    classifier = cv2.CascadeClassifier(str(stock_cascade(name)))
    rng = np.random.default_rng(0)

    # Start from the portrait's deepest window, and climb by random changes until it is a hit.
    picture, depth = read_picture(PORTRAIT), -1
    while (depths := scanner.depths(picture)).size:
        y, x = np.unravel_index(depths.argmax(), depths.shape)
        if depths[y, x] >= depth:
            window, depth = picture[y : y + height, x : x + width], depths[y, x]
        picture = shrink(picture)

    def changed(window, noise):
        return np.clip(rng.normal(window, noise).round(), 0, 255).astype(np.uint8)

    for _ in range(5000):
        if len(scanner.scan_level(window)):
            break
        if (trial_depth := scanner.depths(trial := changed(window, 3))[0, 0]) >= depth:
            window, depth = trial, trial_depth

    verdicts = Counter()
    for noise in np.geomspace(0.1, 40, 500):
        trial = changed(window, noise)
        verdicts[len(scanner.scan_level(trial)) > 0, opencv_accepts(classifier, trial)] += 1
    assert min(verdicts[True, True], verdicts[False, False]) >= 40
    assert verdicts[True, False] + verdicts[False, True] <= verdicts[True, True] // 100


@pytest.mark.parametrize(
    "name",
    [
        "frontalface_alt",
        "frontalface_alt2",
        pytest.param("lbp_frontalface", marks=needs_opencv_data),
    ],
)
def test_a_stock_cascade_finds_the_face(name):
    (box,) = Detector(stock_cascade(name)).detect(PORTRAIT)
    assert overlap(box, Label(*PORTRAIT_FACE)) > 0.7


@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf", b"\r\n  "])
def test_stumps_may_share_a_feature(tmp_path, start):
    (tmp_path / "m.XML").write_bytes(start + SMALL.replace("\n", "\r\n").encode())
    cascade = load_model(tmp_path / "m.XML")
    first, second = cascade.stumps
    assert cascade.window == (8, 6)
    assert first.rects == second.rects == ((0, 0, 8, 6, -1), (0, 0, 4, 6, 2))
    assert first.threshold / 2**cascade.threshold_shift == -0.25


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("HAAR", "HOG", "HOG features"),
        (SMALL, "<!DOCTYPE html><html><meta></html>", "HTML page"),
        (SMALL, "<annotation/>", "holds no cascade"),
        ("</opencv_storage>", "", "not well-formed"),
        ("<opencv_storage>", '<!DOCTYPE a [<!ENTITY b "c">]><opencv_storage>', "Entities"),
        ("<height>6</height>", "", "<height> element is missing"),
        ("0 -1 0 0.125", "0 -1 1 0.125", "feature that does not exist"),
        ("0.125", "nan", "internalNodes"),
        ("0 0 4 6 2.", "0 0 4.5 6 2.", "whole numbers"),
        ("2.</_></rects>", "2.</_></rects><tilted>1</tilted>", "outside the window"),
        ("0 -1 0 0.125", "0 -2 0 0.125", "leaf that does not exist"),
        ("0 -1 0 0.125", "1 -1 0 0.125", "node that does not exist"),
        ("0.125</internalNodes><leafValues>", "0.1 0 0 0</internalNodes><leafValues>", "4 number"),
        (
            "0 -1 0 0.125</internalNodes><leafValues>",
            "1 1 0 0 0 -1 0 0</internalNodes><leafValues>1 ",
            "twice",
        ),
        ("<stages>", "<!-- never closed <stages>", "not well-formed"),
        ("0 0 4 6 2.", "5 0 4 6 2.", "outside the window"),
    ],
)
def test_bad_files_are_refused_by_cause(tmp_path, old, new, cause):
    (tmp_path / "m.xml").write_text(SMALL.replace(old, new))
    with pytest.raises(InputError, match=cause):
        load_model(tmp_path / "m.xml")
