"""The folder that `generate` writes, and that `verify` and `build` read."""

import json
import re
import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from haarware.errors import InputError, first_problem
from haarware.hdl.output.names import check_identifier
from haarware.runtime.files import PathLike, read_bytes, write_files
from haarware.runtime.outputs import OWN_FILE

REPORT = "report.json"
DRIVER = "driver"
DETECTOR, RECOGNISER = "detector", "recogniser"
MAX_REPORT_BYTES = 8 << 20
MAX_VERILOG_BYTES = 1 << 29


class Report(BaseModel):
    """What `report.json` says of any circuit. Each kind adds keys of its own."""

    model_config = ConfigDict(extra="allow", frozen=True, protected_namespaces=())

    format: Literal["haarware-design"] = "haarware-design"
    kind: str
    module: str
    # What the circuit was generated for, if anything; `build` holds it to these.
    device: str | None = None
    clock_mhz: float | None = None
    # For a typical frame, or for one face.
    cycles_per_frame: int
    # Of the model, or of a gallery's tables.
    model_hash: str | None = None
    files: list[str] = []
    checksums: dict[str, str] = {}

    _module_is_an_identifier = field_validator("module")(check_identifier)

    @field_validator("files")
    @classmethod
    def _files_are_inside_the_folder(cls, files: list[str]) -> list[str]:
        if outside := [name for name in files if not re.fullmatch(r"(\w+/)?\w[\w.]*", name)]:
            raise ValueError(f"{outside[0]!r} is no file of a circuit's folder")
        return files

    @property
    def private(self) -> bool:
        """A recogniser holds people's names and templates, so only its owner may read it."""
        return self.kind == RECOGNISER


@dataclass(frozen=True)
class Design:
    folder: Path
    report: Report

    @property
    def verilog_path(self) -> Path:
        return self.folder / f"{self.report.module}.v"

    def verilog(self) -> bytes:
        return read_bytes(self.verilog_path, what="Verilog file", limit=MAX_VERILOG_BYTES)

    def build_folder(self, name: str) -> Path:
        """Where a build's logs and results go; it is made if need be."""
        parent = self.folder / "build"
        parent.mkdir(mode=0o700 if self.report.private else 0o777, exist_ok=True)
        (parent / name).mkdir(exist_ok=True)
        return parent / name

    def was_edited(self, name: str) -> bool:
        """Whether a listed file has changed since it was written, as far as the report knows."""
        known, path = self.report.checksums.get(name), self.folder / name
        return bool(known) and path.is_file() and known != _checksum(path.read_bytes())

    def swapped(self, file: str, model_hash: str) -> list[str]:
        """A sentence, unless the model in `file` is the one in the report and in the Verilog."""
        header = re.search(rb"(?m)^// model_hash: (\w+)", self.verilog()[:2000])
        for stated in (self.report.model_hash, header and header[1].decode()):
            if stated and stated != model_hash:
                return [
                    f"{self.folder / file} is not what the circuit was generated from"
                    f" (its hash is {model_hash}, not {stated}); generate the circuit again"
                ]
        return []


def open_design(folder: Design | PathLike) -> Design:
    if isinstance(folder, Design):
        return folder
    path = Path(folder) / REPORT
    if not path.is_file():
        raise InputError(f"{folder} is not a folder that `generate` wrote: it has no {REPORT}")
    content = read_bytes(path, what="report", limit=MAX_REPORT_BYTES)
    try:
        return Design(path.parent, Report.model_validate(json.loads(content)))
    except ValidationError as error:
        raise InputError(f"{path} is not a circuit's report: {first_problem(error)}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a circuit's report: {error}") from None


def write_design(folder: PathLike, report: Report, files: Mapping[str, str | bytes]) -> Design:
    """Write a circuit's files and their report, in place of any earlier circuit's.

    Only files that the earlier report lists are replaced or deleted.
    """
    folder = Path(folder)
    earlier = open_design(folder) if (folder / REPORT).exists() else None
    stale = _stale_files(earlier, files) if earlier else []
    design = _write(Design(folder, report), earlier, files, without=stale)
    for name in stale:
        (folder / name).unlink()
    return design


def add_files(design: Design, files: Mapping[str, str | bytes]) -> Design:
    """Add files to a circuit's folder, or write them again."""
    return _write(design, design, files, without=[])


def _stale_files(earlier: Design, files: Collection[str]) -> list[str]:
    """What only the earlier circuit has. A recogniser's would keep people who were removed."""
    stale = []
    for name in earlier.report.files:
        if name in files or name.startswith(f"{DRIVER}/") or not (earlier.folder / name).is_file():
            continue
        if not earlier.was_edited(name):
            stale.append(name)
        elif earlier.report.private:
            raise InputError(
                f"{earlier.folder / name} is from the earlier gallery and has been edited;"
                " move or delete it"
            )
    return stale


def _write(
    design: Design,
    earlier: Design | None,
    files: Mapping[str, str | bytes],
    without: Collection[str],
) -> Design:
    folder, listed = design.folder, earlier.report.files if earlier else []
    contents = {name: c.encode() if isinstance(c, str) else c for name, c in files.items()}
    for name, content in contents.items():
        path = folder / name
        # A link may lead to a file of the user's, such as their model.
        ours = earlier and name in listed and not (path.is_symlink() and earlier.was_edited(name))
        if not ours and path.is_file() and path.read_bytes() != content:
            raise InputError(
                f"{path} was not written by Haarware; move it or choose another folder"
            )
    kept = [name for name in listed if name not in without and (folder / name).is_file()]
    checksums = earlier.report.checksums if earlier else {}
    checksums = {name: checksum for name, checksum in checksums.items() if name in kept}
    checksums |= {name: _checksum(content) for name, content in contents.items()}
    report = design.report.model_copy(
        update={"files": sorted({*kept, *contents}), "checksums": dict(sorted(checksums.items()))}
    )
    contents[REPORT] = report.model_dump_json(indent=2).encode() + b"\n"
    write_files(
        {folder / name: content for name, content in contents.items()},
        OWN_FILE._replace(private=report.private),
    )
    return Design(folder, report)


def _checksum(content: bytes) -> str:
    # Version control may change line ends, which is no edit.
    return format(zlib.crc32(content.replace(b"\r\n", b"\n")), "08x")
