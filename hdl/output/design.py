"""The folder that `generate` writes, and that `verify` and `build` read."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from haarware.errors import InputError, first_problem
from haarware.hdl.output.names import check_module_name
from haarware.runtime.files import PathLike, read_bytes, write_files

REPORT = "report.json"
MAX_REPORT_BYTES = 1 << 20
MAX_VERILOG_BYTES = 1 << 29


class Report(BaseModel):
    """What `report.json` says of any circuit. Each kind adds keys of its own."""

    model_config = ConfigDict(extra="allow", frozen=True)

    format: Literal["haarware-design"] = "haarware-design"
    kind: str
    module: str
    # What the circuit was generated for, if anything; `build` holds it to these.
    device: str | None = None
    clock_mhz: float | None = None
    # For a typical frame, or for one face.
    cycles_per_frame: int
    files: list[str] = []

    _module_is_an_identifier = field_validator("module")(check_module_name)


@dataclass(frozen=True)
class Design:
    folder: Path
    report: Report

    @property
    def verilog_path(self) -> Path:
        return self.folder / f"{self.report.module}.v"

    def verilog(self) -> bytes:
        return read_bytes(self.verilog_path, what="Verilog file", limit=MAX_VERILOG_BYTES)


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
    """Write the files and their report. Only files that an earlier report lists are replaced."""
    folder = Path(folder)
    earlier = [REPORT, *open_design(folder).report.files] if (folder / REPORT).exists() else []
    contents = {name: c.encode() if isinstance(c, str) else c for name, c in files.items()}
    for name, content in contents.items():
        path = folder / name
        if name not in earlier and path.is_file() and path.read_bytes() != content:
            raise InputError(
                f"{path} was not written by Haarware; move it or choose another folder"
            )
    # Files of an earlier circuit stay listed, so that they can be replaced later.
    kept = [name for name in earlier[1:] if (folder / name).is_file()]
    report = report.model_copy(update={"files": sorted({*kept, *contents})})
    contents[REPORT] = report.model_dump_json(indent=2).encode() + b"\n"
    write_files({folder / name: content for name, content in contents.items()})
    return Design(folder, report)
