import codecs
import json

import numpy as np
import pytest

from haarware.errors import InputError
from haarware.model.file import load_model, model_hash, model_text, save_model
from support import oracle
from support.cascades import extreme_pictures, random_cascade, random_picture

CASCADE = random_cascade(np.random.default_rng(0))
FORMAT_1 = """{"format": "haarware-cascade", "version": 1, "notes": {"by": "a test"},
"window": [4, 4], "scale_step": 1.25, "contrast_shift": 1, "min_contrast": 2,
"threshold_shift": 3, "score_shift": 1, "score_base": 5, "min_score": 6,
"stages": [{"carry": false, "stumps": [
{"rects": [[0, 0, 4, 4, -1], [0, 0, 2, 4, 2]], "threshold": 9, "votes": [-7, 8], "floor": 2}]}]}"""


def test_a_saved_model_loads_unchanged(tmp_path):
    cascade = CASCADE.model_copy(update={"notes": {"by": 'Zoë "Z"\n'}})
    save_model(cascade, tmp_path / "a model.json")
    assert load_model(tmp_path / "a model.json") == cascade


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: b"\n\n" + json.dumps(json.loads(text), sort_keys=True, indent="\t").encode(),
    ],
)
def test_a_resaved_model_loads(tmp_path, resave):
    (tmp_path / "m").write_bytes(resave(model_text(CASCADE)))
    assert load_model(tmp_path / "m") == CASCADE


def test_the_hash_ignores_notes_only():
    assert model_hash(CASCADE.model_copy(update={"notes": {"a": "b"}})) == model_hash(CASCADE)
    assert model_hash(CASCADE.model_copy(update={"min_contrast": 99})) != model_hash(CASCADE)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1', '"version": 3, "new": 0', "format version 3"),
        ('"version": 1', '"version": 1, "stride": 2', "format version 1 cannot hold a stride"),
        ('"version": 1', '"version": "1"', "version must be 1 to 2"),
        ("haarware-cascade", "haarware-gallery", '"format" is not'),
        ('"min_score"', '"min_scor"', "min_scor: Extra"),
        ("[4, 4]", "[4, 129]", "version 1 cannot hold a window over 128"),
        ("[4, 4]", "[4, 513]", "each side must be 4 to 512"),
        ("[4, 4]", "[256, 257]", "area at most 65536"),
        ("[0, 0, 2, 4, 2]", "[3, 0, 2, 4, 2]", "stump 0 has a rectangle outside"),
        ("[0, 0, 2, 4, 2]", "[-1, 0, 2, 4, 2]", "rects.1"),
        ("[0, 0, 2, 4, 2]", "[0, 0, 2, 4, 17]", "16"),
        ('"threshold": 9', '"threshold": 9.5', "threshold"),
        (', "floor": 2', "", "needs a floor"),
        ("[-7, 8]", "[-7, 80000]", "raise score_shift"),
        ("1.25", "1.2", "scale_step"),
        ("]}]}", "", "neither JSON"),
        (FORMAT_1, "", "is empty"),
        (FORMAT_1, "[]", '"format" is not'),
        pytest.param(FORMAT_1, "[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_damaged_model_is_refused_by_cause(tmp_path, old, new, cause):
    (tmp_path / "m.json").write_text(FORMAT_1.replace(old, new))
    with pytest.raises(InputError, match=cause):
        load_model(tmp_path / "m.json")


def test_a_missing_model_is_named(tmp_path):
    with pytest.raises(InputError, match=r"none\.json: No such file"):
        load_model(tmp_path / "none.json")


def test_the_bounds_hold():
    pictures = [*extreme_pictures(12, 9), random_picture(np.random.default_rng(0), 30, 30)]
    scores = [hit[3] for picture in pictures for hit in oracle.hits(CASCADE, picture)]
    assert CASCADE.score_base <= min(scores) <= max(scores) <= CASCADE.max_hit_score
    assert oracle.contrast(CASCADE, pictures[2][:6, :8]) == CASCADE.max_contrast
