"""What describes a YOLO data set: a `data.yaml`, Darknet's `obj.data`, or a list of names."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path

import yaml
from pydantic import AliasChoices, BaseModel, Field, ValidationError

from haarware.errors import InputError, first_problem
from haarware.labels.fields import MAX_PART_BYTES, label_lines, read_label_text, relative_path
from haarware.labels.lists import read_list
from haarware.labels.locating import locate_pictures
from haarware.labels.splits import PREFERRED, Purpose, choose_split, split_of
from haarware.labels.types import Entry
from haarware.labels.yolo import label_files, read_yolo
from haarware.media.folders import is_file, is_folder, walk
from haarware.media.pictures import find_pictures

MAX_YAML_BYTES = 1 << 20
MAX_YAML_DEPTH = 32
NAME_FILES = ("data.yaml", "data.yml", "dataset.yaml", "classes.txt", "obj.names", "classes.names")

Sources = str | list[str]


class Description(BaseModel):
    names: dict[int, str] | list[str] | str = []
    path: str = "."
    train: Sources = ""
    val: Sources = Field("", validation_alias=AliasChoices("val", "valid", "validation"))
    test: Sources = ""
    kpt_shape: list[int] = []

    @property
    def splits(self) -> dict[str, list[str]]:
        given = {"train": self.train, "val": self.val, "test": self.test}
        return {
            split: [sources] if isinstance(sources, str) else sources
            for split, sources in given.items()
            if sources and sources not in ("null", "~")
        }

    def kinds(self, home: Path) -> dict[int, str]:
        if isinstance(self.names, dict):
            return self.names
        if isinstance(self.names, list):
            return dict(enumerate(self.names))
        file = next(filter(is_file, _places(home, ".", self.names)), None)
        return _read_names(file) if file else {}


def read_description(path: Path) -> Description:
    text = read_label_text(path, MAX_YAML_BYTES)
    too_deep = f"{path} is not a YOLO data set: it is nested too deeply"
    try:
        if path.suffix.lower() == ".data":
            pairs = (line.partition("=") for line in text.splitlines())
            return Description.model_validate({key.strip(): x.strip() for key, _, x in pairs})
        if _depth(text) > MAX_YAML_DEPTH:  # The parser would take a second to give up.
            raise InputError(too_deep)
        # This loader builds no objects, and leaves names such as `no` and `010` as they are.
        return Description.model_validate(yaml.load(text, yaml.BaseLoader) or {})
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path} line {line} is not YAML: {error.problem}") from None
    except RecursionError:
        raise InputError(too_deep) from None
    except yaml.YAMLError:
        raise InputError(f"{path} is not YAML") from None
    except ValidationError as error:
        raise InputError(f"{path} is not a YOLO data set: {first_problem(error)}") from None


def _depth(text: str) -> int:
    steps = (1 if bracket in "[{" else -1 for bracket in re.findall(r"[][{}]", text))
    return max(accumulate(steps), default=0)


def read_yolo_set(path: Path, purpose: Purpose) -> list[Entry]:
    """Read the split for the purpose; if the file names none at all, its whole folder."""
    data, home = read_description(path), path.parent
    splits = data.splits
    if not splits and not data.names:
        raise InputError(f"{path} is not a YOLO data set: it has no `train`, `val` or `names`")
    usable = [split for split in PREFERRED[purpose] if split in splits]
    if splits and not usable:
        raise InputError(
            f"{path} has no `{PREFERRED[purpose][0]}` split for {purpose}; add one, or give the "
            "folder of the pictures to use"
        )
    choose_split(splits, purpose, path)
    pictures = []
    for name in splits[usable[0]] if splits else ["."]:
        places = (x for x in _places(home, data.path, name) if is_folder(x) or is_file(x))
        if not (place := next(places, None)):
            raise InputError(
                f"{path} names {' '.join(name[:200].split())}, which is not a folder or a list"
            )
        pictures += (
            find_pictures([place]) if is_folder(place) else locate_pictures(read_list(place))
        )
    files = label_files(pictures)
    if not any(files):
        texts = [file for file in walk(home) if isinstance(file, Path) and file.suffix == ".txt"]
        files = label_files(pictures, texts)
    if not any(files):
        raise InputError(f"no picture of {path} has a .txt file of labels")
    return read_yolo(pictures, files, data.kinds(home), bool(data.kpt_shape))


def read_yolo_pictures(
    pictures: Sequence[Path], files: Sequence[Path | None], home: Path
) -> list[Entry]:
    """Class names are looked for beside the labels, in `home` and up to two levels above it."""
    labels = next(filter(None, files)).parent
    homes = (home, labels, home / "labels", *home.resolve().parents[:2])
    named = (folder / name for folder in homes for name in NAME_FILES)
    file = next(filter(is_file, named), None) or min(home.glob("*.names"), default=None)
    if file and file.suffix in (".yaml", ".yml"):
        data = read_description(file)
        return read_yolo(pictures, files, data.kinds(file.parent), bool(data.kpt_shape))
    return read_yolo(pictures, files, _read_names(file) if file else {}, pose=False)


def _read_names(path: Path) -> dict[int, str]:
    return dict(enumerate(line for _, line in label_lines(path, MAX_PART_BYTES)))


def _places(home: Path, root: str, name: str) -> Iterator[Path]:
    """Exports often carry another machine's path, or a `../` too many."""
    path = Path(relative_path(name))
    yield from (home / relative_path(root) / path, home / path)
    for start in range(1, len(path.parts)):
        if split_of(path.parts[start:]) == split_of(path.parts[-3:]):
            yield home.joinpath(*path.parts[start:])
    yield Path(relative_path(root), path)
