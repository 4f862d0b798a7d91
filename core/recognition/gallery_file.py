"""Gallery files: an uncompressed ZIP of one JSON header and NumPy arrays, with no pickle."""

import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError

from haarware.errors import InputError, first_problem
from haarware.recognition.gallery import MAX_NAME, Gallery, Person
from haarware.recognition.tables import MAX_PEOPLE, SIDE, Tables, check_array
from haarware.runtime.files import PathLike, read_bytes, write_file
from haarware.runtime.outputs import GALLERY

MAX_GALLERY_BYTES = 128 << 20
_HEADER = "gallery.json"
_TABLES = ("mean", "projection", "templates", "stumps")


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class _Entry(_Strict):
    name: str
    faces: PositiveInt


class _Header(_Strict):
    format: Literal["haarware-gallery"]
    version: Literal[1]
    threshold: int
    people: Annotated[list[_Entry], Field(max_length=MAX_PEOPLE)]


def load_gallery(gallery: Gallery | PathLike) -> Gallery:
    """Open a gallery file."""
    if isinstance(gallery, Gallery):
        return gallery
    with _opened(gallery, "gallery") as archive:
        return _read_gallery(archive)


def save_gallery(gallery: Gallery, path: PathLike) -> None:
    """Write a gallery that only its owner may read. The old file stays until the new is whole."""
    write_file(path, gallery_bytes(gallery), GALLERY)


def gallery_bytes(gallery: Gallery) -> bytes:
    """The gallery as its file holds it. Equal galleries give equal bytes."""
    header = _Header(
        format="haarware-gallery",
        version=1,
        threshold=gallery.tables.threshold,
        people=[_Entry(name=name, faces=len(faces)) for name, faces, _ in gallery.people],
    )
    arrays = {name: getattr(gallery.tables, name) for name in _TABLES}
    arrays["faces"] = np.concatenate([person.faces for person in gallery.people])
    arrays["framings"] = np.concatenate([person.framings for person in gallery.people])
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), header.model_dump_json(indent=1))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, array, allow_pickle=False)
    return content.getvalue()


def tables_bytes(tables: Tables) -> bytes:
    """The tables without the faces or names, for a circuit's folder."""
    content = io.BytesIO()
    np.savez(content, **vars(tables))
    return content.getvalue()


def load_tables(path: PathLike) -> Tables:
    with _opened(path, "table file") as archive:
        arrays = {name: _read_array(archive, name) for name in _TABLES}
        return Tables(**arrays, threshold=int(_read_array(archive, "threshold").item()))


@contextmanager
def _opened(path: PathLike, what: str) -> Iterator[zipfile.ZipFile]:
    content = read_bytes(path, what=what, limit=MAX_GALLERY_BYTES)
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
                raise InputError("its members are compressed")
            yield archive
    except ValidationError as error:
        raise InputError(f"{path} is not a valid {what}: {first_problem(error)}") from None
    except Exception as error:  # zipfile and NumPy raise many kinds of error on damaged files.
        raise InputError(f"{path} is not a valid {what}: {error}") from None


def _read_gallery(archive: zipfile.ZipFile) -> Gallery:
    # Parsing takes many times the text's memory. A letter of a name takes at most four bytes.
    if archive.getinfo(_HEADER).file_size > MAX_PEOPLE * (4 * MAX_NAME + 64):
        raise InputError(f"it lists more than the limit of {MAX_PEOPLE:,} people")
    if not isinstance(fields := json.loads(archive.read(_HEADER)), dict):
        raise InputError(f"{_HEADER} is not a JSON object")
    if isinstance(version := fields.get("version"), int) and version > 1:
        raise InputError(f"its format, {version}, needs a later Haarware")
    header = _Header.model_validate(fields)
    arrays = {name: _read_array(archive, name) for name in (*_TABLES, "faces", "framings")}
    faces, framings = arrays.pop("faces"), arrays.pop("framings")
    counts = [entry.faces for entry in header.people]
    check_array("faces", faces, np.uint8, sum(counts), SIDE, SIDE)
    check_array("framings", framings, np.float32, sum(counts), 4)
    ends = np.cumsum(counts)[:-1]
    names = [entry.name for entry in header.people]
    people = tuple(map(Person, names, np.split(faces, ends), np.split(framings, ends)))
    return Gallery(people, Tables(**arrays, threshold=header.threshold))


def _read_array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    # Reading the member whole makes zipfile check its CRC.
    member = io.BytesIO(archive.read(f"{name}.npy"))
    return np.ascontiguousarray(np.lib.format.read_array(member, allow_pickle=False))
