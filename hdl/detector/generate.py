"""From a model and a request to a folder of Verilog."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

from haarware.errors import InputError
from haarware.geometry import Size
from haarware.hdl.output.data_sheet import instantiation_page
from haarware.hdl.output.design import Design, Report, write_design
from haarware.hdl.output.fusesoc import core_file
from haarware.hdl.output.testbench import testbench_files
from haarware.hdl.output.verilog import LINT_WAIVERS, to_verilog
from haarware.hdl.planning.estimate import Estimate, Estimator
from haarware.hdl.planning.planner import DEFAULT_CLOCK_MHZ, Goal, Planner
from haarware.hdl.system.options import Options
from haarware.hdl.system.plan import Plan
from haarware.hdl.system.top import DetectorTop
from haarware.hdl.targets.devices import find_device
from haarware.media.pictures import Grey, Picture
from haarware.model.cascade import Cascade
from haarware.model.circuits import check_circuit_can_run
from haarware.model.file import load_model, model_hash, model_text
from haarware.runtime.files import PathLike
from haarware.runtime.progress import Progress, silent

KIND = "detector"
MODEL = "model.json"


@dataclass(frozen=True)
class Proposal:
    """A configuration that meets a request, and what to expect of it."""

    estimate: Estimate
    goal: Goal
    # The clock that the circuit must reach, if the request implies one.
    needed_mhz: float | None
    sample: Grey
    camera_backlog: int | None

    @property
    def report(self) -> Report:
        estimate, plan = self.estimate, self.estimate.plan
        return Report.model_validate(
            {
                "kind": KIND,
                "module": plan.options.name,
                "device": self.goal.device and self.goal.device.name,
                "clock_mhz": self.needed_mhz,
                "fps": self.goal.fps,
                "cycles_per_frame": estimate.typical_cycles,
                "crowded_cycles_per_frame": estimate.crowded_cycles,
                "worst_case_cycles_per_frame": estimate.worst_case_cycles,
                "crowded_camera_backlog": self.camera_backlog,
                "estimated_resources": estimate.resources._asdict(),
                **plan.options.model_dump(exclude={"name"}),
                "unrolled": len(plan.front_steps),
                "engines": plan.engines,
                "window": plan.window,
                "stumps": len(plan.steps),
                "levels": len(plan.scanned),
                "pyramid_pixels": plan.pyramid_pixels,
                "model_hash": f"{model_hash(plan.cascade):08x}",
            }
        )


def propose(
    model: Cascade | PathLike,
    size: tuple[int, int],
    *,
    fps: float | None = None,
    device: str | None = None,
    clock_mhz: float | None = None,
    samples: Sequence[Picture] = (),
    **options: Any,
) -> Proposal:
    """Choose and estimate a circuit for frames of `size`, or say why there is none.

    `options` are fields of `Options`; those left out or None are chosen so as to reach `fps` on
    `device` or at `clock_mhz`. `samples` are pictures like those that the circuit will see.
    """
    for name, value, most in (("frame rate", fps, 10**7), ("clock", clock_mhz, 1000)):
        if value is not None and not 0 < value <= most:
            raise InputError(f"the {name} must be above 0 and at most {most}, not {value}")
    cascade, part = load_model(model), find_device(device) if device else None
    check_circuit_can_run(cascade)
    fixed = {name: value for name, value in options.items() if value is not None}
    fixed["frame"] = Size(*size)
    plain = Options.checked(**fixed)
    if plain.camera:
        fps = max(fps or 0, plain.camera_fps)
    goal = Goal(fps, part, clock_mhz or (part.planning_mhz if part else DEFAULT_CLOCK_MHZ))
    estimator = Estimator(cascade, plain, samples)
    estimate, backlog, _ = Planner(cascade, fixed, estimator).choose(goal)

    needed = clock_mhz
    if plain.camera:
        needed = goal.clock_mhz  # The buffer's depth holds for this clock.
    elif fps and not clock_mhz:
        needed = ceil(fps * estimate.typical_cycles / 1e5) / 10
    return Proposal(estimate, goal, needed, estimator.frames[0], backlog)


def generate(
    model: Cascade | PathLike,
    size: tuple[int, int],
    out: PathLike,
    *,
    progress: Progress = silent,
    **request: Any,
) -> Design:
    """Write the circuit that `propose` chooses for `request` into the folder `out`."""
    proposal = propose(model, size, **request)
    estimate, plan = proposal.estimate, proposal.estimate.plan
    progress("Generating Verilog")
    top, name = DetectorTop(plan), plan.options.name
    testbench = testbench_files(estimate, proposal.sample, proposal.goal.clock_mhz)
    files = {
        f"{name}.v": to_verilog(top, name),
        f"{name}.md": instantiation_page(estimate, top),
        "lint.vlt": LINT_WAIVERS,
        MODEL: model_text(plan.cascade),
        f"{name}.core": core_file(name, testbench),
        **testbench,
    }
    return write_design(out, proposal.report, files)


def design_plan(design: Design) -> Plan:
    """The plan that a detector's folder was generated from."""
    report = design.report.model_dump()
    if report["kind"] != KIND:
        raise InputError(f"{design.folder} holds a {report['kind']}, not a {KIND}")
    fields = {name: report[name] for name in Options.model_fields if name in report}
    options = Options.checked(
        **{**fields, "name": report["module"], "engines": fields.get("engines") or 1}
    )
    return Plan(load_model(design.folder / MODEL), options)
