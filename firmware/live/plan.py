"""Shares a board between a detector that keeps up with its camera and the screen's picture."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import takewhile
from math import ceil, prod
from typing import Any, NamedTuple

from haarware.errors import CheckFailed, InputError
from haarware.firmware.boards import Board
from haarware.firmware.live.reporter import BoxReporter
from haarware.firmware.live.rigs import Rig
from haarware.firmware.rates import typical_cycles
from haarware.geometry import Size
from haarware.hdl.detector.generate import FACE_CASCADE, propose
from haarware.hdl.detector.scenes import busy_scene
from haarware.hdl.live.display import DisplaySpec
from haarware.hdl.live.gate import FrameGate
from haarware.hdl.live.scaler import Reduction, Viewport
from haarware.hdl.live.sensors.sensor import FRAMES_PER_SECOND, PICTURE, Sensor
from haarware.hdl.live.timing import VGA
from haarware.hdl.planning.planner import MIN_BUFFER_DEPTH
from haarware.hdl.system.options import DEFAULT_MAX_HITS, Camera, Options
from haarware.hdl.system.plan import Plan
from haarware.hdl.targets.target import Resources
from haarware.model.cascade import Cascade
from haarware.model.circuits import check_circuit_can_run
from haarware.model.file import load_model


class Pace(NamedTuple):
    """So many `times` the camera's rate, on a typical frame or in a `crowd`."""

    times: int
    crowd: bool


NEEDED_PACE = Pace(1, crowd=False)
BETTER_PACES = Pace(2, crowd=False), Pace(1, crowd=True), Pace(2, crowd=True)
# Forty faces in a frame of 320x240.
CROWD_CELL = Size(40, 48)
# A larger circuit is slow to route, and may miss its clock.
MOST_LUTS_FOR_SPEED = 25_000
# Each divides both sides of the screen.
ZOOMS = 1, 2, 4, 5, 8, 10
# The OV7670's picture with its blanking. The OV5640's lines are a little further apart.
SENSOR_TOTAL = Size(784, 510)
# All but the detector: a little over what a design of 80x60 took on an ECP5 and a GW2A.
SURROUNDING_LUTS, SURROUNDING_FLIP_FLOPS = 2600, 1500
# Deeper, and the buffer's RAMs would need a multiplexer behind them.
DEEPEST_BUFFER = 2**15
# A crowd of the smallest objects gives fewer hits than one for so many pixels.
PIXELS_PER_HIT = 100
LEAST_HITS = 512
# What a refusal offers instead.
USUAL_SIZES = Size(80, 60), Size(128, 96), Size(160, 120), Size(320, 240)


@dataclass(frozen=True)
class LivePlan:
    """A stored pixel covers `zoom` x `zoom` of the screen's."""

    board: Board
    rig: Rig
    detector: Plan
    zoom: int

    @property
    def sensor(self) -> Sensor:
        return self.rig.sensor

    @property
    def colour(self) -> bool:
        return self.detector.options.rgb

    @property
    def display(self) -> DisplaySpec:
        return DisplaySpec(VGA, self.zoom, self.colour, self.detector.grouper.grouping)

    @property
    def preview(self) -> Size:
        """The picture that is stored for the screen."""
        return self.display.stored

    @property
    def to_frame(self) -> Reduction:
        return Reduction.of(PICTURE, self.detector.frame, 3 if self.colour else 1)

    @property
    def to_preview(self) -> Reduction:
        return Reduction.of(PICTURE, self.preview, self.to_frame.channels)

    @property
    def reductions(self) -> list[Reduction]:
        """One serves both, if it can."""
        return list(dict.fromkeys((self.to_frame, self.to_preview)))

    @property
    def view(self) -> Viewport:
        """The part of the sensor's picture that the detector sees."""
        return self.to_frame.view

    @property
    def resources(self) -> Resources:
        fabric, own = self.detector.fabric, self.detector.resources
        scalers = sum(reduction.rams(fabric) for reduction in self.reductions)
        gate = FrameGate.rams(fabric, self.to_frame.channels) if self.detector.compact else 0
        return own._replace(
            luts=own.luts + SURROUNDING_LUTS,
            flip_flops=own.flip_flops + SURROUNDING_FLIP_FLOPS,
            rams=own.rams + scalers + gate + self.display.rams(fabric) + BoxReporter.rams(fabric),
        )

    @property
    def fits(self) -> bool:
        return not self.resources.shortfalls(self.board.device.usable)

    @property
    def frames_per_second(self) -> float:
        """That are searched. For a compact core it is an estimate, for a typical frame."""
        if not self.detector.compact:
            return FRAMES_PER_SECOND
        seconds = typical_cycles(self.detector) / (self.rig.clocking.CORE_MHZ * 1e6)
        # It takes one frame as that comes, and misses those that start while it thinks.
        return FRAMES_PER_SECOND / (1 + ceil(seconds * FRAMES_PER_SECOND))


def plan_live(cascade: Cascade, options: Options, board: Board, rig: Rig) -> LivePlan:
    """Of the `options`, only those that decide the boxes are kept. The rest suit the board."""
    if options.frame.width > PICTURE.width or options.frame.height > PICTURE.height:
        raise InputError(
            f"the {rig.sensor.name} sends {PICTURE}, which cannot fill a frame of {options.frame};"
            " generate it with a smaller --size, such as 320x240"
        )
    fitter = _Fitter(cascade, options, board, rig)
    if plan := fitter.streaming(NEEDED_PACE):
        return _with_deep_buffer(fitter.faster(plan))
    if plan := fitter.compact():
        return plan
    raise CheckFailed(
        f"with a camera and a screen, this model at {options.frame} does not fit the {board.name};"
        f" {_advice(fitter)}"
    )


@dataclass(frozen=True)
class _Fitter:
    """Each plan has the sharpest picture that fits beside its detector; None if none does."""

    cascade: Cascade
    options: Options
    board: Board
    rig: Rig

    def streaming(self, pace: Pace) -> LivePlan | None:
        frame = self.options.frame
        # A camera of the frame's own size, whose lines come as often as the scaler's.
        total = Size(frame.width, -(-SENSOR_TOTAL.height * frame.height // self._view.height))
        # No `Camera` has a slower clock than 0.1 MHz.
        mhz = max(FRAMES_PER_SECOND * total.width * total.height / 1e6, 0.1)
        try:
            plan = propose(
                self.cascade,
                frame,
                fps=pace.times * FRAMES_PER_SECOND,
                samples=[busy_scene(frame, CROWD_CELL)] if pace.crowd else None,
                clock_mhz=self.rig.clocking.CORE_MHZ,
                camera=Camera(clock_mhz=mhz, total=total, buffer_depth=MIN_BUFFER_DEPTH),
                **self._kept,
            ).estimate.plan
        except InputError:
            return None
        assert plan.options.camera and plan.options.camera.reserve is not None
        # The scaler's line comes all at once.
        return self._shown(_with_camera(plan, reserve=plan.options.camera.reserve + frame.width))

    def faster(self, plan: LivePlan) -> LivePlan:
        """As far as that leaves the picture as sharp."""
        for pace in BETTER_PACES:
            faster = self.streaming(pace)
            if not faster or faster.resources.luts > MOST_LUTS_FOR_SPEED:
                break
            if faster.zoom <= plan.zoom and faster.resources.luts > plan.resources.luts:
                plan = faster
        return plan

    def compact(self) -> LivePlan | None:
        fields = {"frame": self.options.frame, "rgb": bool(self.cascade.colour), **self._kept}
        try:
            check_circuit_can_run(self.cascade)
            detector = Plan(self.cascade, Options.checked(core="compact", spare_rams=0, **fields))
        except InputError:
            return None
        return self._shown(detector)

    @property
    def _kept(self) -> dict[str, Any]:
        options = self.options
        hits = 1 << (options.frame.width * options.frame.height // PIXELS_PER_HIT).bit_length()
        return options.model_dump(include={"name", "min_size", "max_size", "min_score"}) | {
            "device": self.board.part,
            "boxes": True,
            "max_hits": options.max_hits or min(max(hits, LEAST_HITS), DEFAULT_MAX_HITS),
        }

    @property
    def _view(self) -> Viewport:
        return Reduction.of(PICTURE, self.options.frame, 1).view

    def _shown(self, detector: Plan) -> LivePlan | None:
        """A picture sharper than the frame is not worth its RAM."""
        sharpest = max(zoom for zoom in ZOOMS if zoom * detector.frame.width <= self._view.width)
        plans = (LivePlan(self.board, self.rig, detector, z) for z in ZOOMS if z >= sharpest)
        return next((plan for plan in plans if plan.fits), None)


def _with_camera(plan: Plan, **changes: int) -> Plan:
    assert plan.options.camera
    camera = plan.options.camera.model_copy(update=changes)
    options = plan.options.model_copy(update={"camera": camera})
    return Plan(plan.cascade, options, plan.streaming.steps)


def _with_deep_buffer(plan: LivePlan) -> LivePlan:
    """Of the RAM that is left, and no more than a frame's worth."""
    depth = min(DEEPEST_BUFFER, 1 << prod(plan.detector.frame).bit_length())
    while depth > MIN_BUFFER_DEPTH:
        deeper = replace(plan, detector=_with_camera(plan.detector, buffer_depth=depth))
        if deeper.fits:
            return deeper
        depth //= 2
    return plan


def _advice(fitter: _Fitter) -> str:
    """The largest usual size for this model, and a shipped one that takes a larger or is faster."""

    def largest(model: Cascade, plan_for: Callable[[_Fitter], LivePlan | None]) -> Size | None:
        def fits(size: Size) -> bool:
            options = Options(frame=size, boxes=True, max_hits=fitter.options.max_hits)
            return bool(plan_for(replace(fitter, cascade=model, options=options)))

        return max(takewhile(fits, USUAL_SIZES), default=None)

    def every_frame(other: _Fitter) -> LivePlan | None:
        return other.streaming(NEEDED_PACE)

    if size := largest(fitter.cascade, every_frame):
        return f"it fits with --size {size}"
    advice = []
    if size := largest(fitter.cascade, _Fitter.compact):
        advice.append(f"it fits with --size {size}, but detects in only some frames")
    if size := largest(load_model(FACE_CASCADE), every_frame):
        advice.append(
            f"the model {FACE_CASCADE} fits with --size {size}, and detects in every frame"
        )
    otherwise = "choose a larger board" + " or a smaller --max-hits" * bool(fitter.options.max_hits)
    return "; ".join(advice) or otherwise
