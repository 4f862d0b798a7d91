"""The state of a run after its last whole step, so that a stopped run can go on."""

import hashlib
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from haarware.runtime.files import check_output, read_bytes, write_file
from haarware.runtime.outputs import CHECKPOINT
from haarware.train.recipes.job import Job, Step

MAX_CHECKPOINT_BYTES = 64 << 20
_HISTORY = TypeAdapter(dict[str, list[Step]])


def check_checkpoint_path(path: Path) -> None:
    check_output(path, CHECKPOINT)


class Checkpoint:
    """Every step draws its random numbers from the seed and its number, so the steps are all.

    The file's fingerprint covers the job and the steps, because kernels trust a step's rectangles.
    """

    def __init__(self, path: Path, job: Job) -> None:
        self.path, self._job, self._progress = path, job.fingerprint(), job.progress
        self.histories = self._load()
        """The steps of each model that has been begun, by its name."""

    def save(self) -> None:
        write_file(self.path, self._sealed(_HISTORY.dump_json(self.histories)), CHECKPOINT)

    def _load(self) -> dict[str, list[Step]]:
        """A checkpoint that is missing, damaged or from another job gives a fresh start."""
        if not self.path.is_file():
            return {}
        content = read_bytes(self.path, what="checkpoint", limit=MAX_CHECKPOINT_BYTES)
        steps = content.partition(b'"history":')[2][:-1]
        if content == self._sealed(steps):
            with suppress(ValidationError):  # Another version's steps may have other fields.
                histories = _HISTORY.validate_json(steps)
                self._progress(f"Resuming after step {sum(map(len, histories.values()))}")
                return histories
        self._progress(f"Starting afresh: {self.path} is not from these pictures and options")
        return {}

    def _sealed(self, steps: bytes) -> bytes:
        digest = hashlib.sha256(self._job.encode() + steps).hexdigest()
        return b'{"fingerprint":"%s","history":%s}' % (digest.encode(), steps)
