"""A circuit's size and speed without synthesis or simulation."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from statistics import mean

import numpy as np
from numpy.typing import NDArray

from haarware.hdl.detector.front.front import FrontPlan
from haarware.hdl.detector.scenes import CROWD_CELL, busy_scene, fit
from haarware.hdl.detector.tail.engine import TailPlan
from haarware.hdl.detector.tail.program import PORTS, stump_strips
from haarware.hdl.detector.timing import Timing
from haarware.hdl.planning.cycles import Depths, Workload, window_depths, worst_case_cycles
from haarware.hdl.planning.resources import estimate_resources
from haarware.hdl.planning.video_estimate import with_peripherals
from haarware.hdl.system.options import Options
from haarware.hdl.system.plan import Plan
from haarware.hdl.targets.devices import Resources
from haarware.media.pictures import Grey, Picture, as_grey
from haarware.model.cascade import Cascade

# A crowded frame gives the tail this many times the work of the slowest sample.
CROWDING = 1.15
# The portrait has a plainer background than most photographs; measured against fddb-dev.
PORTRAIT_CLUTTER = 1.1
MAX_SAMPLES = 64


@dataclass(frozen=True)
class Estimate:
    """Cycles are per frame, with frames back to back and neither port pausing."""

    plan: Plan
    resources: Resources
    typical_cycles: int
    crowded_cycles: int
    worst_case_cycles: int


class Estimator:
    """Estimates many options for one model and frame, sharing the work between them.

    `samples` are typical pictures; by default, one with a face in every 320x240 pixels.
    """

    def __init__(self, cascade: Cascade, options: Options, samples: Sequence[Picture] = ()) -> None:
        self._base = Plan(cascade, options)
        self._samples = samples[:: -(-len(samples) // MAX_SAMPLES) or 1]
        self._clutter = 1 if len(samples) else PORTRAIT_CLUTTER
        self.resources = cache(self._count_resources)
        self.estimate = cache(self._estimate)
        # These depend on only two options: `lanes` and `unrolled`.
        self._parts = cache(self._plan_parts)
        self._workloads = cache(self._find_workloads)

    @cached_property
    def frames(self) -> list[Grey]:
        frame = self._base.frame
        return [fit(as_grey(sample), frame) for sample in self._samples] or [busy_scene(frame)]

    def _count_resources(self, options: Options) -> Resources:
        return self._with_resources(self._plan(options), 0, 0, 0).resources

    def least_tail_cycles(self, unrolled: int) -> float:
        """A quick lower bound on the engines' work in the slowest sample."""
        return float(self._stump_cycles[:, unrolled:].sum(axis=1).max() * self._clutter)

    def _estimate(self, options: Options) -> Estimate:
        plan = self._plan(options)
        timing, workloads = self._timing(plan), self._workloads(plan.lanes, options.unrolled)

        def cycles(crowding: float) -> list[int]:
            return [load.predict(plan, timing, crowding=crowding).cycles for load in workloads]

        worst_case = worst_case_cycles(plan, timing, cycles(0)[0])
        typical, crowded = round(mean(cycles(self._clutter))), max(cycles(self._clutter * CROWDING))
        return self._with_resources(
            plan, *(min(n, worst_case) for n in (typical, crowded, worst_case))
        )

    def backlog(self, options: Options, clock_mhz: float) -> int:
        """The most beats that wait in a camera's buffer, in a crowd or in a crowded sample."""
        plan = self._plan(options)
        assert options.camera
        timing, pace = self._timing(plan), clock_mhz / options.camera.clock_mhz
        return max(
            Workload(plan, depths)
            .predict(plan, timing, crowding=CROWDING, cycles_per_beat=pace)
            .backlog
            for depths in self._crowds
        )

    @cached_property
    def _depths(self) -> list[Depths]:
        return [window_depths(self._base, frame) for frame in self.frames]

    @cached_property
    def _crowds(self) -> list[Depths]:
        if len(self._samples):
            return self._depths
        return [window_depths(self._base, busy_scene(self._base.frame, CROWD_CELL))]

    @cached_property
    def _stump_cycles(self) -> NDArray[np.float64]:
        """By sample and stump, the cycles that it would take if no port were ever idle."""
        steps = self._base.steps
        counts = [
            sum(np.bincount(level.ravel(), minlength=len(steps) + 1) for level in depths)
            for depths in self._depths
        ]
        reaching = np.cumsum(np.array(counts)[:, :0:-1], axis=1)[:, ::-1]
        return np.asarray(reaching * [len(stump_strips(step)) / PORTS for step in steps])

    def _with_resources(self, plan: Plan, *cycles: int) -> Estimate:
        resources = estimate_resources(plan, *self._parts(plan.lanes, plan.options.unrolled))
        return with_peripherals(Estimate(plan, resources, *cycles))

    def _plan(self, options: Options) -> Plan:
        return Plan(self._base.cascade, options, self._base.steps)

    def _timing(self, plan: Plan) -> Timing:
        return Timing(plan, self._parts(plan.lanes, plan.options.unrolled)[0])

    def _shaped(self, lanes: int, unrolled: int) -> Plan:
        shape = {"lanes": lanes, "unrolled": unrolled}
        return self._plan(self._base.options.model_copy(update=shape))

    def _plan_parts(self, lanes: int, unrolled: int) -> tuple[FrontPlan, TailPlan | None]:
        plan = self._shaped(lanes, unrolled)
        return FrontPlan(plan), TailPlan(plan) if plan.engines else None

    def _find_workloads(self, lanes: int, unrolled: int) -> list[Workload]:
        return [Workload(self._shaped(lanes, unrolled), depths) for depths in self._depths]
