import errno
import json
import os
from pathlib import Path

import pytest
from PIL import Image

from haarware import load_model, save_model


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def run(haarware, toy):
    sources = "--positives", toy.labels, "--backgrounds", toy.backgrounds
    quick = "--max-stumps", 4, "--effort", 0.02, "--no-network"
    return lambda out, *options: haarware("train", *sources, *quick, "--out", out, *options)


def test_the_command_writes_the_librarys_model_and_a_report(haarware, toy, trained, tmp_path):
    outcome = haarware(
        *("train", "--positives", toy.labels, "--backgrounds", toy.backgrounds, "--json"),
        *("--out", tmp_path / "m.json", *trained.cascade.notes["command"].split()[2:]),
    )
    assert outcome.status == 0
    assert json.loads(outcome.out)["stumps"] == 12
    assert load_model(tmp_path / "m.json") == trained.cascade
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.json", "m.report.png"]
    with Image.open(tmp_path / "m.report.png") as report:
        assert report.width > 1000


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--window", "4x4"), "each side must be"),
        (("--max-stumps", "0"), "most stumps"),
        (("--window", "129x20"), "each side must be"),
        (("--max-stumps", "2001"), "most stumps"),
        (("--effort", "nan"), "effort"),
        (("--effort", "0"), "effort"),
        (("--effort", "8.1"), "effort"),
        (("--seed", "-1"), "seed"),
        (("--stride", "3"), "stride is 1 or 2"),
        (("--border", "11"), "border is 0 to 10"),
        (("--border", "-1"), "border is 0 to 10"),
        (("--max-weights", "10"), "most weights"),
        (("--boxes-from", "2"), "--boxes-from is 1 to 1"),
        (("--colour",), "in colour, not grey"),
        (("--positives", "missing.csv"), "missing.csv"),
        (("--backgrounds", "missing"), "no file or folder named 'missing'"),
        (("--scheduler", "nonsense://here"), "Dask scheduler"),
    ],
)
def test_bad_input_gets_one_message_and_loses_nothing(run, trained, tmp_path, options, cause):
    save_model(trained.cascade, tmp_path / "m.json")
    before, outcome = contents(tmp_path), run(tmp_path / "m.json", *options)
    assert outcome.status == 2
    assert cause in outcome.err.splitlines()[-1]
    assert contents(tmp_path) == before


@pytest.mark.parametrize("make", [Path.mkdir, lambda path: path.write_text("mine")])
@pytest.mark.parametrize("name", ["m.json", "m.report.png", "m.json.checkpoint"])
def test_something_in_an_outputs_place_is_refused_before_reading(run, tmp_path, name, make):
    make(tmp_path / name)
    before, outcome = contents(tmp_path), run(tmp_path / "m.json")
    [message] = outcome.err.splitlines()
    assert (outcome.status, name in message, contents(tmp_path)) == (2, True, before)


def test_a_place_that_cannot_be_written_is_refused_before_reading(run, tmp_path):
    (tmp_path / "file").touch()
    outcome = run(tmp_path / "file" / "folder" / "m.json")
    [message] = outcome.err.splitlines()
    assert (outcome.status, "cannot write" in message) == (2, True)


def test_a_full_disk_keeps_the_old_outputs_and_the_training(run, tmp_path, monkeypatch):
    def full_for_the_report(descriptor):
        if os.fstat(descriptor).st_size > 100_000:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    out = tmp_path / "new földer" / "m.json"
    assert run(out).status == 0
    before = contents(out.parent)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full_for_the_report)
        outcome = run(out, "--seed", 1)
    assert (outcome.status, "No space left" in outcome.err) == (2, True)
    after = contents(out.parent)
    assert after.pop("m.json.checkpoint")
    assert after == before
    outcome = run(out, "--seed", 1)
    assert (outcome.status, "Resuming" in outcome.err, "Stage" in outcome.err) == (0, True, False)
    assert "--seed 1" in load_model(out).notes["command"]
