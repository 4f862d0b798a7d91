"""The parts of a data set: which is for training, and which for measuring."""

import logging
import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from pathlib import Path
from typing import Literal

Purpose = Literal["training", "evaluation"]

PREFERRED: dict[Purpose, tuple[str, ...]] = {
    "training": ("train", "trainval"),
    "evaluation": ("val", "test"),
}
SPELLINGS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
    "trainval": "trainval",
}

log = logging.getLogger(__name__)


@lru_cache(maxsize=1024)
def split_named(name: str) -> str | None:
    """The split in a name such as `valid`, `WIDER_train` or `instances_val2017`."""
    words = re.findall("[a-z]+", name.lower())
    return next((SPELLINGS[word] for word in reversed(words) if word in SPELLINGS), None)


def split_of(parts: Iterable[str]) -> str | None:
    """The split that the last telling part of a path names."""
    return next(filter(None, map(split_named, reversed(list(parts)))), None)


def choose_split(present: Collection[str | None], purpose: Purpose, data_set: Path) -> str | None:
    """The split to use; None if the data set is not divided, or has none for the purpose."""
    if len(set(present) - {None}) < 2:
        return None
    if chosen := next((split for split in PREFERRED[purpose] if split in present), None):
        log.warning("Using the %s split of %s", chosen, data_set)
    return chosen
