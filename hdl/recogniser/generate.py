"""From a gallery to a folder of Verilog."""

import hashlib
from dataclasses import dataclass
from math import ceil

from haarware.errors import InputError
from haarware.hdl.output.circuit import Circuit, Rows
from haarware.hdl.output.design import RECOGNISER, Design, Report
from haarware.hdl.output.names import check_module_name
from haarware.hdl.recogniser.estimate import cycles_per_face, resources
from haarware.hdl.recogniser.top import FACE, IDENTITY, RecogniserTop
from haarware.hdl.targets.devices import DEVICES, find_device
from haarware.recognition.gallery import Gallery
from haarware.recognition.gallery_file import load_gallery, load_tables, tables_bytes
from haarware.recognition.tables import Tables
from haarware.runtime.files import PathLike
from haarware.runtime.progress import Progress, silent

TABLES = "tables.npz"
DEFAULT_NAME = "haarware_recogniser"


@dataclass(frozen=True)
class RecogniserCircuit(Circuit):
    """A gallery's tables as a circuit. The enrolled faces are no part of it."""

    HEADER_KEYS = ("model_hash", "threshold", "device", "clock_mhz")

    tables: Tables
    _report: Report

    @property
    def report(self) -> Report:
        return self._report

    def _top(self) -> RecogniserTop:
        return RecogniserTop(self.tables)

    def summary(self) -> Rows:
        return [
            ("device", f"{self.report.device}"),
            ("cycles per face", f"{self.report.cycles_per_frame:,}"),
            *self._resource_rows(),
        ]

    def _purpose(self) -> str:
        return f"names faces, from a gallery of {self.tables.people:,}. It holds biometric data."

    def _companions(self, verilog: str, progress: Progress) -> dict[str, str | bytes]:
        return {f"{self.report.module}.md": _page(self.report), TABLES: tables_bytes(self.tables)}


def propose(
    gallery: Gallery | PathLike,
    *,
    fps: float | None = None,
    device: str | None = None,
    clock_mhz: float | None = None,
    name: str | None = None,
) -> RecogniserCircuit:
    """Estimate a gallery's circuit, or say why it cannot fit `device` or reach `fps` faces."""
    gallery = load_gallery(gallery)
    try:
        module = check_module_name(name or DEFAULT_NAME)
    except ValueError as error:
        raise InputError(str(error)) from None
    for what, value, most in (("rate", fps, 10**7), ("clock", clock_mhz, 1000)):
        if value is not None and not 0 < value <= most:
            raise InputError(f"the {what} must be above 0 and at most {most}, not {value}")

    cycles, needs = cycles_per_face(gallery.tables), resources(gallery.tables)
    fitting = [part for part in DEVICES if not needs.shortfalls(part.capacity)]
    part = find_device(device) if device else next(iter(fitting), DEVICES[-1])
    if shortfalls := needs.shortfalls(part.capacity):
        advice = f"the {fitting[0].name} would hold it" if fitting else "no known device would"
        raise InputError(
            f"a gallery of {len(gallery.people):,} people does not fit the {part.name}: "
            f"it needs {', '.join(shortfalls)}; {advice}"
        )
    reachable = (clock_mhz or part.planning_mhz) * 1e6 / cycles
    if fps and fps > reachable:
        raise InputError(f"{fps:g} faces a second is out of reach; one core gives {reachable:,.0f}")
    report = Report.model_validate(
        {
            "kind": RECOGNISER,
            "module": module,
            "device": part.name,
            "clock_mhz": clock_mhz or (ceil(fps * cycles / 1e5) / 10 if fps else None),
            "cycles_per_frame": cycles,
            "estimated_resources": needs._asdict(),
            "threshold": gallery.tables.threshold,
            "framing": gallery.framing._asdict(),
            "names": gallery.names,
            "model_hash": _tables_hash(gallery.tables),
        }
    )
    return RecogniserCircuit(gallery.tables, report)


def generate(
    gallery: Gallery | PathLike,
    out: PathLike,
    *,
    fps: float | None = None,
    device: str | None = None,
    clock_mhz: float | None = None,
    name: str | None = None,
    progress: Progress = silent,
) -> Design:
    """Write a gallery's circuit into the folder `out`. The enrolled faces are not copied there."""
    circuit = propose(gallery, fps=fps, device=device, clock_mhz=clock_mhz, name=name)
    return circuit.write(out, progress=progress)


def design_tables(design: Design) -> Tables:
    """The tables that a recogniser's folder was generated from."""
    if design.report.kind != RECOGNISER:
        raise InputError(f"{design.folder} holds a {design.report.kind}, not a {RECOGNISER}")
    return load_tables(design.folder / TABLES)


def swapped_tables(design: Design, tables: Tables) -> list[str]:
    return design.swapped(TABLES, _tables_hash(tables))


def _tables_hash(tables: Tables) -> str:
    arrays = tables.mean, tables.projection, tables.templates, tables.stumps.astype("<u2")
    content = b"".join(array.tobytes() for array in arrays) + b"%d" % tables.threshold
    return hashlib.sha256(content).hexdigest()[:8]


def _page(report: Report) -> str:
    return f"""\
# {report.module}

Says whose face it is, in {report.cycles_per_frame:,} cycles a face. `{report.module}.v` is
self-contained Verilog-2005. Its tables are biometric data, and it is too weak to guard a door.

`aclk` is the clock. `aresetn` is synchronous and active low.

**Input.** `{FACE}_t{{data,valid,ready,user,last}}`: a 32x32 face as 8-bit grey pixels in
raster order. `tuser` marks its first pixel, and `tlast` each line's last. `framing` in
`report.json` says what to crop, in widths and heights of the detector's box.

**Output.** `{IDENTITY}_t{{data,valid,ready,last}}`: one 64-bit word a face, in order.

| Bits | Meaning |
|---|---|
| 15:0 | The person, as an index into `names` in `report.json`; 0xFFFF for a stranger |
| 31:16 | The signed score |
| 47:32 | The likeliest person, even for a stranger |
| 55:48 | Faults: 1 short line, 2 long line, 4 early start. A faulty face is a stranger |

**Checking it.** Run `haarware verify . CROP...` here.
"""
