"""`demo`, `generate`, `verify` and `build` as a user runs them."""

import json
from importlib.metadata import version

import numpy as np
import pytest
from PIL import Image

from haarware.model.file import save_model
from support.cascades import random_cascade, random_picture

# In the demo's photograph, row by row.
NOSES = [(17, 61), (80, 57), (151, 63), (208, 50), (272, 53)]
NOSES += [(71, 99), (161, 95), (228, 98), (300, 102), (22, 126), (107, 128), (209, 124), (277, 125)]


def test_the_demo_finds_every_face(haarware, tmp_path):
    status, out, _ = haarware("demo", "--out", tmp_path, "--json")
    result = json.loads(out)
    assert (status, result["bit_exact"]) == (0, True)
    assert result["cycles_per_frame"] > 320 * 240
    assert len(result["boxes"]) == len(NOSES)
    boxes = [tuple(box.values())[:4] for box in result["boxes"]]
    for across, down in NOSES:
        assert any(x < across < x + w and y < down < y + h for x, y, w, h in boxes)
    assert Image.open(result["picture"]).size == (320, 240)


@pytest.fixture
def folder(haarware, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(2)
    save_model(random_cascade(rng, stages=1), "model.json")
    Image.fromarray(random_picture(rng, 50, 40)).save("good.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "good.png").read_bytes()[:200])
    (tmp_path / "cut.json").write_text((tmp_path / "model.json").read_text()[:200])
    status, out, _ = haarware("generate", "model.json", "--size", "30x20", "--out", "out", "--json")
    assert (status, json.loads(out)["frame"]) == (0, [30, 20])
    return tmp_path / "out"


def test_verify_says_that_it_fitted_and_exits_with_1_on_a_mismatch(haarware, folder):
    status, out, err = haarware("verify", folder, "good.png", "--stalls")
    assert status == 0
    assert out.startswith("bit-exact")
    assert "Fitted 1 of 1 picture to the 30x20 frame" in err

    model = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps({**model, "score_base": model["score_base"] + 1}))
    status, out, _ = haarware("verify", folder, "good.png")
    assert status == 1
    assert out.startswith("MISMATCH frame 0 (good.png): level 0, x ")


def test_bad_input_gets_one_line_and_changes_nothing(haarware, folder):
    def contents():
        return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    before = contents()
    for command, cause in [
        ("generate missing.json --size 30x20 --out out", "missing.json"),
        ("generate cut.json --size 30x20 --out out", "cut.json"),
        ("generate model.json --size 3x2 --out out", "smaller than"),
        ("generate model.json --size big --out out", "WIDTHxHEIGHT"),
        ("generate model.json --size 30x20 --out out --unrolled some", "unrolled"),
        ("generate model.json --size 30x20 --out good.png", "good.png"),
        ("generate model.json --size 30x20", "--out"),
        ("verify out cut.png", "cut.png"),
        ("verify out missing.png", "missing.png"),
        ("verify . good.png", "report.json"),
        ("build . ", "report.json"),
        ("build out --device LFE5", "unknown device"),
    ]:
        status, out, err = haarware(*command.split())
        assert (status, out) == (2, ""), command
        assert cause in err.splitlines()[-1], command
    assert contents() == before


def test_the_version_is_the_distributions(haarware):
    assert haarware("--version") == (0, f"haarware {version('haarware')}\n", "")
