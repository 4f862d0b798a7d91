import io
import json
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

from haarware import InputError, Recogniser, load_gallery, read_picture, save_gallery
from haarware.recognition.gallery_file import gallery_bytes
from haarware.recognition.reference import recognise
from support.people import plain_recognise

# Never make these again: they stand for the galleries that users have saved.
FORMAT_1 = Path(__file__).with_name("fixtures") / "format-1.gallery"
QUERIES = FORMAT_1.with_name("format-1-queries.png")
ANSWERS = [("Zoë O'Neill", 1852), ("مريم", 1716), ("李雷", 1852), (None, -48)]


def rewritten(tmp_path, changes, compression=zipfile.ZIP_STORED):
    path = tmp_path / "changed.gallery"
    with zipfile.ZipFile(FORMAT_1) as old, zipfile.ZipFile(path, "w", compression) as new:
        for name in old.namelist():
            if (content := changes.get(name, old.read(name))) is not None:
                new.writestr(name, content)
    return path


def header(**changes):
    with zipfile.ZipFile(FORMAT_1) as archive:
        return {"gallery.json": json.dumps({**json.loads(archive.read("gallery.json")), **changes})}


def npy(array):
    content = io.BytesIO()
    np.save(content, array)
    return content.getvalue()


def test_format_1_opens_and_answers_as_it_always_did():
    recogniser = Recogniser(FORMAT_1)
    assert recogniser.gallery.names == ["Zoë O'Neill", "مريم", "李雷"]
    assert recogniser.identify_faces(read_picture(QUERIES).reshape(-1, 32, 32)) == ANSWERS


def test_saving_and_loading_change_nothing(tmp_path):
    gallery, path = load_gallery(FORMAT_1), tmp_path / "a gallery é"
    save_gallery(gallery, path)
    assert gallery_bytes(load_gallery(path)) == gallery_bytes(gallery) == path.read_bytes()
    assert path.stat().st_mode & 0o077 == 0


def test_saving_through_a_link_replaces_its_target(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.write_bytes(FORMAT_1.read_bytes()[:100])
    link.symlink_to(target)
    save_gallery(load_gallery(FORMAT_1), link)
    assert link.is_symlink()
    assert len(load_gallery(target).people) == 3


def test_an_interrupted_save_leaves_the_old_file(tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    path = tmp_path / "gallery"
    path.write_bytes(old := FORMAT_1.read_bytes()[:100])
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        save_gallery(load_gallery(FORMAT_1), path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [old]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        (header(version=2, more=1), "needs a later Haarware"),
        (header(threshold=2**15), "16 bits"),
        (header(people=[{"name": "a", "faces": 5}]), "1 names have tables for 3"),
        (header(people=[{"name": "a", "faces": 4}]), "faces cannot be"),
        (header(people=[{"name": "a", "faces": n} for n in (2, 2, 1)]), "two people have"),
        (header(people=[{"name": "a", "faces": 1}] * 10_001), "at most 10000"),
        ({"gallery.json": b" " * (11 << 20)}, "limit of 10,000 people"),
        ({"gallery.json": b"[]"}, "not a JSON object"),
        ({"mean.npy": None}, "mean.npy"),
        ({"mean.npy": pickle.dumps([1])}, "not a valid gallery"),
        ({"mean.npy": npy(np.array([None] * 576))}, "allow_pickle"),
        ({"mean.npy": npy(np.zeros(575, np.uint8))}, "mean cannot be"),
        ({"projection.npy": npy(np.full((64, 576), -128, np.int8))}, "out of range"),
        ({"framings.npy": npy(np.full((5, 4), 1e9, np.float32))}, "framing"),
    ],
)
def test_an_invalid_gallery_is_refused_with_the_cause(tmp_path, changes, cause):
    with pytest.raises(InputError, match=cause):
        load_gallery(rewritten(tmp_path, changes))


def test_compressed_members_are_never_unpacked(tmp_path):
    with pytest.raises(InputError, match="compressed"):
        load_gallery(rewritten(tmp_path, {}, zipfile.ZIP_DEFLATED))


def test_damage_is_refused_or_harmless(tmp_path):
    whole, path = FORMAT_1.read_bytes(), tmp_path / "damaged"
    expected, refused = gallery_bytes(load_gallery(FORMAT_1)), 0
    rng = np.random.default_rng(0)
    for place in [*rng.integers(len(whole), size=100), *rng.integers(-600, 600, 200)]:
        damaged = bytearray(whole)
        damaged[place] ^= 1 << rng.integers(8)
        path.write_bytes(damaged if place % 4 else damaged[:place])
        try:
            assert gallery_bytes(load_gallery(path)) == expected
        except InputError:
            refused += 1
    assert refused > 150


def test_members_changed_behind_a_right_checksum_are_refused_or_read_within_bounds(tmp_path):
    with zipfile.ZipFile(FORMAT_1) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    faces, rng = read_picture(QUERIES).reshape(-1, 32, 32)[:1], np.random.default_rng(0)
    words = [b"", b"0", b"9", b"-1", b"\xff", b"9" * 12, b"True", b"O", b"V0", b"[]", b"null"]
    opened = 0
    for name in rng.choice(list(members), 600).tolist():
        content = members[name]
        place = rng.integers(min(len(content), rng.choice([80, 400])))  # Mostly in the headers.
        changed = content[:place] + words[rng.integers(len(words))] + content[place + 1 :]
        try:
            tables = load_gallery(rewritten(tmp_path, {name: changed})).tables
        except InputError:
            continue
        opened += 1
        # NumPy checks the indices that the kernels do not.
        assert recognise(tables, faces).tolist() == [plain_recognise(tables, faces[0])]
    assert 20 < opened < 300


@pytest.mark.parametrize("descr", ["u1", "V0"])
def test_an_array_that_claims_to_be_vast_is_refused(tmp_path, descr):
    content = io.BytesIO()
    claim = {"descr": descr, "fortran_order": True, "shape": (10**9, 10**9)}
    np.lib.format.write_array_header_1_0(content, claim)
    with pytest.raises(InputError, match="not a valid gallery"):
        load_gallery(rewritten(tmp_path, {"faces.npy": content.getvalue()}))
