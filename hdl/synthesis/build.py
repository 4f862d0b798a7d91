"""Builds a generated core on its own, to measure its size and its clock."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from haarware.errors import InputError
from haarware.hdl.output.design import Design, open_design
from haarware.hdl.output.verilog import to_verilog
from haarware.hdl.synthesis.clocks import NeededClock
from haarware.hdl.synthesis.flow import implement
from haarware.hdl.synthesis.wrapper import PinWrapper, module_ports
from haarware.hdl.system.options import Options
from haarware.hdl.system.top import PIXEL_CLOCK
from haarware.hdl.targets.devices import DEFAULT_DEVICE, find_device
from haarware.hdl.targets.target import Device, Resources
from haarware.hdl.tools import scratch_folder
from haarware.runtime.files import PathLike, write_file
from haarware.runtime.outputs import OWN_FILE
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
    # The same for a camera's clock.
    camera_mhz: float | None = None
    camera_target_mhz: float | None = None
    large_rams: int = 0
    # Of those in `resources`, the ones that stand in for pins which the device lacks.
    wrapper_flip_flops: int = 0

    @property
    def missed_clocks(self) -> list[str]:
        clocks = (
            (self.clock_mhz, self.target_mhz, ""),
            (self.camera_mhz, self.camera_target_mhz, " for the camera's clock"),
        )
        return [
            f"{reached:.1f} MHz{whose}, where {needed:g} is needed"
            for reached, needed, whose in clocks
            if reached and needed and reached < needed
        ]

    @property
    def meets_timing(self) -> bool:
        return not self.missed_clocks

    @property
    def frames_per_second(self) -> float | None:
        """At the routed clock, with the report's estimate of a typical frame."""
        return self.clock_mhz and self.clock_mhz * 1e6 / self.cycles_per_frame

    def as_json(self) -> dict[str, object]:
        return {
            "device": self.device.name,
            **self.resources._asdict(),
            "large_rams": self.large_rams,
            "wrapper_flip_flops": self.wrapper_flip_flops,
            "clock_mhz": self.clock_mhz,
            "target_mhz": self.target_mhz,
            "camera_mhz": self.camera_mhz,
            "camera_target_mhz": self.camera_target_mhz,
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
    logs = design.build_folder(re.sub(r"\W", "-", part.name))

    given = report.model_dump()
    camera = given.get("camera") and Options.checked(frame=(1, 1), camera=given["camera"]).camera
    top, wrapper = report.module, None
    if part.few_pins:
        wrapper = PinWrapper(top, module_ports(verilog.decode(errors="replace"), top))
        top += "_wrapped"
        verilog += b"\n" + to_verilog(wrapper, top).encode()
    with scratch_folder() as folder:
        (folder / "core.v").write_bytes(verilog)
        made = implement(
            folder,
            ["core.v"],
            top,
            part,
            clock_mhz=target or part.planning_mhz,
            arguments=lambda flow: flow.core_arguments(part, folder, top),
            logs=logs,
            progress=progress,
            clocks={"camera": NeededClock(camera.clock_mhz, PIXEL_CLOCK)} if camera else None,
        )
    result = Build(
        part,
        made.resources,
        made.clock_mhz,
        target,
        report.cycles_per_frame,
        logs,
        made.routed_mhz("camera"),
        camera.clock_mhz if camera else None,
        made.large_rams,
        wrapper.flip_flops if wrapper else 0,
    )
    write_summary(logs, result.as_json())
    return result


def write_summary(folder: Path, summary: dict[str, object]) -> None:
    write_file(folder / "build.json", json.dumps(summary, indent=2) + "\n", OWN_FILE)
