"""From a model and a request to a folder of Verilog, and from that folder back to its plan."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from math import ceil
from typing import Literal, NotRequired, TypedDict, Unpack

from haarware.errors import InputError
from haarware.geometry import Size
from haarware.hdl.output.design import DETECTOR, Design
from haarware.hdl.output.proposal import MODEL, Proposal
from haarware.hdl.planning.compact import compact_choice
from haarware.hdl.planning.estimate import Estimate, Estimator, typical_frames
from haarware.hdl.planning.planner import DEFAULT_CLOCK_MHZ, Goal, Planner
from haarware.hdl.system.options import Camera, CoreName, Options
from haarware.hdl.system.plan import Plan
from haarware.hdl.targets.devices import find_device
from haarware.media.pictures import Picture
from haarware.model.cascade import Cascade
from haarware.model.circuits import check_circuit_can_run
from haarware.model.file import load_model, model_hash
from haarware.runtime.files import PathLike
from haarware.runtime.keywords import spelt_out
from haarware.runtime.progress import Progress, silent

# A camera's circuit must reach the clock that it was planned for, and one with a network is large:
# `face` with a camera has routed at 89% of an LFE5U-25F's planning clock.
NETWORK_CLOCK_SHARE = 5 / 6
FACE, SMALL_FACE, FACE_CASCADE = "face", "face-small", "face-cascade"


class CameraRequest(TypedDict):
    clock_mhz: float
    total: tuple[int, int]
    buffer_depth: NotRequired[int | None]


class Request(TypedDict, total=False):
    """What to ask of a circuit. Options that are left out or None are chosen so as to reach `fps`
    on `device` or at `clock_mhz`. `samples` are pictures like those that the circuit will see.
    """

    fps: float | None
    device: str | None
    clock_mhz: float | None
    name: str | None
    core: CoreName | None
    samples: Sequence[Picture] | None
    unrolled: int | Literal["all"] | None
    engines: int | None
    lanes: int | None
    pixels_per_clock: int | None
    multipliers: int | None
    min_size: int | None
    max_size: int | None
    camera: CameraRequest | Camera | None
    boxes: bool | None
    max_hits: int | None
    min_score: int | None
    overlay: bool | None
    rgb: bool | None
    registers: bool | None


@spelt_out
def propose(
    model: Cascade | PathLike, size: tuple[int, int], **request: Unpack[Request]
) -> Proposal:
    """Choose and estimate a circuit for frames of `size`, or say why there is none."""
    fps, clock_mhz = request.get("fps"), request.get("clock_mhz")
    for name, value, most in (("frame rate", fps, 10**7), ("clock", clock_mhz, 1000)):
        if value is not None and not 0 < value <= most:
            raise InputError(f"the {name} must be above 0 and at most {most}, not {value}")
    cascade = load_model(model)
    check_circuit_can_run(cascade)
    options = _options(cascade, size, request)
    try:
        return _choose(cascade, options, request)
    except InputError as refusal:
        raise InputError(f"{refusal}{_advice(model, size, request)}") from None


def _options(cascade: Cascade, size: tuple[int, int], request: Request) -> Options:
    part = find_device(device) if (device := request.get("device")) else None
    fixed = {k: v for k, v in request.items() if v is not None and k in Options.model_fields}
    fixed |= {"frame": Size(*size), "device": part and part.name}
    if fixed.get("unrolled") == "all":
        fixed["unrolled"] = len(cascade.stumps)
    if cascade.colour:
        fixed["rgb"] = True
    return Options.checked(**fixed)


def _choose(
    cascade: Cascade, options: Options, request: Request, *, explain: bool = True
) -> Proposal:
    """The streaming core is the faster, so the compact one is for devices that cannot hold it.

    To `explain` why it cannot takes several more searches.
    """
    if options.core == "compact":
        return _compact_proposal(cascade, options, request)
    goal = _goal(cascade, options, request)
    estimator = Estimator(cascade, options, _samples(request))
    planner = Planner(estimator)
    if choice := planner.choose(goal):
        needed = _needed_mhz(choice.estimate, goal, request)
        return Proposal(choice.estimate, goal, needed, estimator.frames, choice.backlog)
    if request.get("core") or not goal.device or options.beyond_compact:
        raise InputError(planner.refusal(goal) if explain else "")
    try:
        compact = _compact_proposal(cascade, options.as_compact(), request)
    except InputError as refusal:
        raise InputError(f"{planner.refusal(goal)}; and {refusal}" if explain else "") from None
    remark = f"The streaming core does not fit the {goal.device.name}, so this is the compact core"
    return replace(compact, remarks=(remark,))


def _compact_proposal(cascade: Cascade, options: Options, request: Request) -> Proposal:
    plan, goal = Plan(cascade, options), _goal(cascade, options, request)
    frames = typical_frames(plan, samples := _samples(request))
    estimate = compact_choice(plan, frames if len(samples) else (), goal)
    return Proposal(estimate, goal, _needed_mhz(estimate, goal, request), frames)


def _samples(request: Request) -> Sequence[Picture]:
    return () if (samples := request.get("samples")) is None else samples


def _goal(cascade: Cascade, options: Options, request: Request) -> Goal:
    fps, part = request.get("fps"), options.part if options.device else None
    if options.camera:
        fps = max(fps or 0, options.camera_fps)
    expected_mhz = options.planning_mhz if part else DEFAULT_CLOCK_MHZ
    if part and options.camera and cascade.network:
        expected_mhz = round(expected_mhz * NETWORK_CLOCK_SHARE)
    return Goal(fps, part, request.get("clock_mhz") or expected_mhz)


def _needed_mhz(estimate: Estimate, goal: Goal, request: Request) -> float | None:
    # A camera's buffer has the depth that it needs at the planned clock.
    if request.get("clock_mhz") or estimate.plan.options.camera:
        return goal.clock_mhz
    return goal.fps and ceil(goal.fps * estimate.typical_cycles / 1e5) / 10


def _advice(model: Cascade | PathLike, size: tuple[int, int], request: Request) -> str:
    """A clause that names a lesser shipped model, if one meets the request."""

    def plan_for(name: str) -> Plan | None:
        cascade = load_model(name)
        with suppress(InputError):
            options = _options(cascade, size, request)
            return _choose(cascade, options, request, explain=False).estimate.plan
        return None

    if model not in (FACE, SMALL_FACE):
        return ""
    small = plan_for(SMALL_FACE) if model == FACE else None
    if small and small.slot:
        with suppress(InputError):
            sizes = small.options.model_dump(include={"min_size", "max_size"})
            small.slot.image(load_model(FACE), small.frame, **sizes)
            return f"; {SMALL_FACE} can do it, and its circuit can then load {FACE}"
    if plan_for(FACE_CASCADE):
        return f"; {FACE_CASCADE}, which has no network, can do it"
    return f"; {SMALL_FACE} can do it" if small else ""


@spelt_out
def generate(
    model: Cascade | PathLike,
    size: tuple[int, int],
    out: PathLike,
    *,
    progress: Progress = silent,
    **request: Unpack[Request],
) -> Design:
    """Write the circuit that `propose` chooses for `request` into the folder `out`."""
    return propose(model, size, **request).write(out, progress=progress)


def design_plan(design: Design) -> Plan:
    """The plan that a detector's folder was generated from."""
    plan = stated_plan(design)
    if problems := swapped_model(design, plan):
        raise InputError(problems[0])
    return plan


def stated_plan(design: Design) -> Plan:
    """The report's options with the folder's model, whether or not that has been swapped."""
    report = design.report.model_dump()
    if report["kind"] != DETECTOR:
        raise InputError(f"{design.folder} holds a {report['kind']}, not a {DETECTOR}")
    fields = {name: report[name] for name in Options.model_fields if report.get(name) is not None}
    options = Options.checked(
        **{**fields, "name": report["module"], "engines": fields.get("engines") or 1}
    )
    return Plan(load_model(design.folder / MODEL), options)


def swapped_model(design: Design, plan: Plan) -> list[str]:
    return design.swapped(MODEL, f"{model_hash(plan.cascade):08x}")
