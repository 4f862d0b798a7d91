"""A detector that has been chosen: its report, its summary and its folder's files."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from haarware.hdl.output.circuit import Circuit, Rows
from haarware.hdl.output.constraints import constraint_files
from haarware.hdl.output.data_sheet import instantiation_page
from haarware.hdl.output.design import DETECTOR, Report
from haarware.hdl.output.fusesoc import core_file
from haarware.hdl.output.testbench import testbench_files
from haarware.hdl.output.witness import find_witness
from haarware.hdl.planning.estimate import Estimate
from haarware.hdl.planning.planner import Goal
from haarware.hdl.system.options import STREAMING_OPTIONS, Options
from haarware.hdl.system.plan import Plan
from haarware.hdl.system.top import DetectorTop
from haarware.media.pictures import Grey
from haarware.model.file import model_hash, model_text
from haarware.runtime.progress import Progress

MODEL = "model.json"
# A compact core's first limits are its frame and its memories; the rest are widths.
LIMITS_SHOWN = 4
_NOT_IN_HEADER = ("name", "device", "core", "load_ports")


@dataclass(frozen=True)
class Proposal(Circuit):
    """A detector's configuration that meets a request, and what to expect of it."""

    HEADER_KEYS = (
        *("model_hash", "window", "stumps", "fps", "device", "clock_mhz"),
        *(key for key in Options.model_fields if key not in _NOT_IN_HEADER),
    )

    estimate: Estimate
    goal: Goal
    # The clock that the circuit must reach, if the request implies one.
    needed_mhz: float | None
    samples: Sequence[Grey]
    camera_backlog: int | None = None
    remarks: tuple[str, ...] = ()

    @property
    def report(self) -> Report:
        estimate, plan = self.estimate, self.estimate.plan
        return Report.model_validate(
            {
                "kind": DETECTOR,
                "module": plan.options.name,
                "clock_mhz": self.needed_mhz,
                "fps": self.goal.fps,
                "cycles_per_frame": estimate.typical_cycles,
                "crowded_cycles_per_frame": estimate.crowded_cycles,
                "worst_case_cycles_per_frame": estimate.worst_case_cycles,
                "crowded_camera_backlog": self.camera_backlog,
                "estimated_resources": estimate.resources._asdict(),
                **plan.options.model_dump(exclude={"name"}),
                **_core_fields(plan),
                "window": plan.window,
                "stumps": len(plan.cascade.stumps),
                "levels": len(plan.scanned),
                "pyramid_pixels": plan.pyramid_pixels,
                "model_hash": f"{model_hash(plan.cascade):08x}",
            }
        )

    def _top(self) -> DetectorTop:
        return DetectorTop(self.estimate.plan)

    def summary(self) -> Rows:
        fields = self.report.model_dump()
        rows = [
            ("core", fields["core"]),
            *_core_rows(self.estimate.plan),
            *self._resource_rows(),
            *[("large rams", f"{fields.get('large_rams')}")] * bool(fields.get("large_rams")),
            ("cycles per frame (estimate)", f"{fields['cycles_per_frame']:,}"),
            ("cycles per frame, at worst", f"{fields['worst_case_cycles_per_frame']:,}"),
        ]
        if fields["camera"]:
            rows.append(("camera buffer", f"{fields['camera']['buffer_depth']:,} beats"))
            rows.append(("a crowd needs (estimate)", f"{self.camera_backlog:,} beats"))
        if self.needed_mhz:
            rows.append(("clock needed", f"{self.needed_mhz:g} MHz"))
        return rows

    def _purpose(self) -> str:
        plan = self.estimate.plan
        return (
            f"finds objects in {plan.frame} frames{', with a compact core' * bool(plan.compact)}."
        )

    def _companions(self, verilog: str, progress: Progress) -> dict[str, str | bytes]:
        plan, clock_mhz = self.estimate.plan, self.goal.clock_mhz
        name, camera = plan.options.name, plan.options.camera
        if (witness := find_witness(plan, self.samples)) is None:
            progress(
                "The testbench will fail: give a --sample in which the circuit finds something"
            )
        testbench = testbench_files(self.estimate, witness, clock_mhz)
        timing = constraint_files(name, verilog, max(clock_mhz, camera.clock_mhz)) if camera else {}
        return {
            f"{name}.md": instantiation_page(self.estimate),
            MODEL: model_text(plan.cascade),
            f"{name}.core": core_file(name, testbench),
            **testbench,
            **timing,
        }


def _core_fields(plan: Plan) -> dict[str, object]:
    """What a report says of its core, over and above the options."""
    if not plan.compact:
        return {"unrolled": len(plan.streaming.front_steps), "engines": plan.streaming.engines}
    return {
        **dict.fromkeys(STREAMING_OPTIONS),
        "pixels_per_clock": 1,
        "spare_rams": plan.spare_rams,
        "large_rams": round(plan.cost.large_rams),
        "capacity": plan.compact.capacity.limits(),
    }


def _core_rows(plan: Plan) -> Rows:
    if plan.compact:
        limits = plan.compact.capacity.limits()
        return [
            (f"capacity: {name}", f"{limit}")
            for name, limit in islice(limits.items(), LIMITS_SHOWN)
        ]
    core, options = plan.streaming, plan.options
    return [
        ("unrolled stumps", f"{len(core.front_steps)} of {len(core.steps)}"),
        ("engines", f"{core.engines}"),
        ("lanes", f"{options.lanes}"),
        ("pixels per clock", f"{options.pixels_per_clock}"),
        *[("network's multipliers", f"{options.multipliers}")] * bool(core.network),
    ]
