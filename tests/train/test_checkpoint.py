import re
from types import SimpleNamespace

import numpy as np
import pytest

from haarware.errors import InputError
from haarware.runtime.progress import silent
from haarware.train.checkpoint import Checkpoint
from haarware.train.recipes.job import Step
from haarware.train.training import train


def checkpoint(path, job="a job"):
    return Checkpoint(path, SimpleNamespace(fingerprint=lambda: job, progress=silent))


def test_only_an_unchanged_checkpoint_of_the_same_job_is_used(trained, tmp_path):
    path, history = tmp_path / "state", [Step(trained.cascade, row) for row in trained.result.rows]
    first = checkpoint(path)
    first.histories["pure"] = history
    first.save()
    assert checkpoint(path).histories == {"pure": history}
    assert checkpoint(path, "another job").histories == {}

    whole, rng = path.read_bytes(), np.random.default_rng(0)
    digits = [digit.start() for digit in re.finditer(rb"[0-8]", whole)]
    for anywhere, digit in zip(
        rng.integers(len(whole), size=100), rng.choice(digits, 100), strict=True
    ):
        for damaged in (
            whole[:anywhere],
            whole[:anywhere] + rng.bytes(3) + whole[anywhere + 1 :],
            whole[:digit] + b"9" + whole[digit + 1 :],  # Still a valid model, as often as not.
        ):
            path.write_bytes(damaged)
            assert checkpoint(path).histories == {}


def test_another_kind_of_file_is_not_taken_for_a_stale_checkpoint(toy, tmp_path):
    path = tmp_path / "notes.txt"
    path.write_text("mine")
    with pytest.raises(InputError, match="is not a training checkpoint"):
        train(toy.labels, toy.backgrounds, checkpoint=path)
    assert path.read_text() == "mine"
