"""Builds a generated core on its own, to measure its size and its clock."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from haarware.errors import CheckFailed, InputError
from haarware.hdl.output.design import Design, open_design
from haarware.hdl.synthesis.delay_lines import fold_netlist
from haarware.hdl.synthesis.nextpnr import can_route, place_and_route
from haarware.hdl.synthesis.pins import any_pins
from haarware.hdl.synthesis.yosys import synthesise
from haarware.hdl.targets.devices import DEFAULT_DEVICE, Device, Family, Resources, find_device
from haarware.hdl.tools import scratch_folder
from haarware.runtime.files import PathLike, write_file
from haarware.runtime.progress import Progress, silent


@dataclass(frozen=True)
class Build:
    """`clock_mhz` is None where there is no open router, and the counts are from synthesis."""

    device: Device
    resources: Resources
    clock_mhz: float | None
    target_mhz: float | None
    cycles_per_frame: int
    logs: Path

    @property
    def meets_timing(self) -> bool:
        return not (self.clock_mhz and self.target_mhz and self.clock_mhz < self.target_mhz)

    @property
    def frames_per_second(self) -> float | None:
        """At the routed clock, with the report's estimate of a typical frame."""
        return self.clock_mhz and self.clock_mhz * 1e6 / self.cycles_per_frame

    def as_json(self) -> dict[str, object]:
        return {
            "device": self.device.name,
            **self.resources._asdict(),
            "clock_mhz": self.clock_mhz,
            "target_mhz": self.target_mhz,
            "meets_timing": self.meets_timing,
            "frames_per_second": self.frames_per_second,
        }


def build(
    design: Design | PathLike,
    *,
    device: str | None = None,
    clock_mhz: float | None = None,
    progress: Progress = silent,
) -> Build:
    """Synthesise and route a folder from `generate`; logs go to `build/DEVICE` in that folder.

    The device and the clock to meet default to those that the circuit was generated for.
    """
    design = open_design(design)
    report = design.report
    part = find_device(device or report.device or DEFAULT_DEVICE)
    if clock_mhz is not None and not 1 <= clock_mhz <= 1000:
        raise InputError(f"the clock must be 1 to 1000 MHz, not {clock_mhz}")
    target, verilog = clock_mhz or report.clock_mhz, design.verilog()
    logs = design.folder / "build" / re.sub(r"\W", "-", part.name)
    logs.mkdir(parents=True, exist_ok=True)

    routed_mhz = None
    with scratch_folder() as folder:
        (folder / "core.v").write_bytes(verilog)
        progress(f"Synthesising for {part.name}")
        used = synthesise(folder, ["core.v"], report.module, part.family, log=logs / "yosys.log")
        if part.family is Family.GOWIN:
            used = fold_netlist(folder, report.module, used)
        if shortfalls := used.shortfalls(part.capacity):
            raise CheckFailed(f"it does not fit the {part.name}: it needs {', '.join(shortfalls)}")
        if can_route(part):
            progress("Placing and routing")
            used, clocks = place_and_route(
                folder,
                part,
                target or part.planning_mhz,
                any_pins(folder, report.module, part),
                logs / "nextpnr.log",
            )
            routed_mhz = min(mhz for net, (mhz, _) in clocks.items() if "video" not in net)
    result = Build(part, used, routed_mhz, target, report.cycles_per_frame, logs)
    write_file(logs / "build.json", json.dumps(result.as_json(), indent=2) + "\n")
    return result
