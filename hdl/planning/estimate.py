"""A circuit's size and speed without synthesis or simulation."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from statistics import mean

import numpy as np
from numpy.typing import NDArray

from haarware.hdl.detector.plan import CorePlan
from haarware.hdl.detector.scenes import CROWD_CELL, busy_scene, fit
from haarware.hdl.detector.tail.program import PORTS, stump_strips
from haarware.hdl.planning.cycles import Workload, network_cycles, worst_case_cycles
from haarware.hdl.planning.depths import Depths, window_depths
from haarware.hdl.system.options import Options
from haarware.hdl.system.plan import Plan
from haarware.hdl.targets.target import Resources
from haarware.media.pictures import Grey, Picture
from haarware.model.cascade import Cascade
from haarware.reference.colour import as_channel

# A crowded frame gives the tail this many times the work of the slowest sample.
CROWDING = 1.15
# The portrait has a plainer background than most photographs; measured against fddb-dev.
PORTRAIT_CLUTTER = 1.1
MAX_SAMPLES = 64
# A busy frame has about a hit for this many pixels, and a seed for this many hits.
PIXELS_PER_HIT, HITS_PER_SEED = 6000, 5
# A crowded one has this many times its hits.
CROWDED_HITS = 3


@dataclass(frozen=True)
class Estimate:
    """Cycles are per frame, with frames back to back and neither port pausing."""

    plan: Plan
    resources: Resources
    typical_cycles: int
    crowded_cycles: int
    worst_case_cycles: int


def typical_frames(plan: Plan, samples: Sequence[Picture]) -> list[Grey]:
    """Samples as the core sees them, or else a frame with a face in every 320x240 pixels."""
    chosen = samples[:: -(-len(samples) // MAX_SAMPLES) or 1]
    frames = [fit(as_channel(sample, plan.cascade.colour), plan.frame) for sample in chosen]
    return frames or [busy_scene(plan.frame)]


class Estimator:
    """Estimates many streaming cores for one model and frame, sharing the work between them."""

    def __init__(self, cascade: Cascade, options: Options, samples: Sequence[Picture] = ()) -> None:
        self.base = Plan(cascade, options)
        self.steps = self.base.streaming.steps
        self._samples = samples
        self._clutter = 1 if len(samples) else PORTRAIT_CLUTTER
        self.resources = cache(self._count_resources)
        self.estimate = cache(self._estimate)
        # Survivors depend on only two options.
        self._workloads = cache(lambda *shape: self._find_workloads(self._depths, *shape))
        self._crowd_loads = cache(lambda *shape: self._find_workloads(self._crowds, *shape))

    @cached_property
    def frames(self) -> list[Grey]:
        return typical_frames(self.base, self._samples)

    def _count_resources(self, options: Options) -> Resources:
        return self._plan(options).resources

    def least_tail_cycles(self, unrolled: int) -> float:
        """A quick lower bound on the engines' work in the slowest sample."""
        return float(self._stump_cycles[:, unrolled:].sum(axis=1).max() * self._clutter)

    def least_network_cycles(self, multipliers: int) -> float:
        """The same for the network's."""
        plan = self._core(multipliers=multipliers)
        if not plan.network:
            return 0
        cycles, stumps = network_cycles(plan.network), len(plan.steps)
        work = (
            sum(cycles[level[level > stumps] - stumps].sum() for level in depths)
            for depths in self._depths
        )
        return float(max(work) * self._clutter * CROWDING / plan.network.units)

    def _estimate(self, options: Options) -> Estimate:
        plan = self._plan(options)
        core, workloads = plan.streaming, self._workloads(options.lanes, options.unrolled)

        def cycles(crowding: float) -> list[int]:
            return [load.predict(core, crowding=crowding).cycles for load in workloads]

        worst_case = worst_case_cycles(core, cycles(0)[0])
        typical, crowded = round(mean(cycles(self._clutter))), max(cycles(self._clutter * CROWDING))
        return Estimate(
            plan,
            self.resources(options),
            min(typical, worst_case) + overlay_wait(plan),
            min(crowded, worst_case) + overlay_wait(plan, CROWDED_HITS),
            worst_case + plan.longest_silence,
        )

    def backlog(self, options: Options, clock_mhz: float) -> int:
        """The most beats that wait in a camera's buffer, in a crowd or in a crowded sample."""
        plan, pace = self._plan(options).streaming, _cycles_per_line(options, clock_mhz)
        return max(
            load.predict(plan, crowding=CROWDING, cycles_per_line=pace).backlog
            for load in self._crowd_loads(plan.lanes, options.unrolled)
        )

    def reserve(self, options: Options, clock_mhz: float) -> int:
        """The beats of a camera's buffer that the scan alone may need."""
        load, *_ = self._crowd_loads(options.lanes, options.unrolled)
        return load.reserve(self._plan(options).streaming, _cycles_per_line(options, clock_mhz))

    @cached_property
    def _depths(self) -> list[Depths]:
        return [window_depths(self.base.streaming, frame) for frame in self.frames]

    @cached_property
    def _crowds(self) -> list[Depths]:
        if len(self._samples):
            return self._depths
        return [window_depths(self.base.streaming, busy_scene(self.base.frame, CROWD_CELL))]

    @cached_property
    def _stump_cycles(self) -> NDArray[np.float64]:
        """By sample and stump, the cycles that it would take if no port were ever idle."""
        steps = self.steps
        counts = [
            sum(
                np.bincount(np.minimum(level, len(steps)).ravel(), minlength=len(steps) + 1)
                for level in depths
            )
            for depths in self._depths
        ]
        reaching = np.cumsum(np.array(counts)[:, :0:-1], axis=1)[:, ::-1]
        return np.asarray(reaching * [len(stump_strips(step)) / PORTS for step in steps])

    def _plan(self, options: Options) -> Plan:
        return Plan(self.base.cascade, options, self.steps)

    def _core(self, **changes: int) -> CorePlan:
        return self._plan(self.base.options.model_copy(update=changes)).streaming

    def _find_workloads(self, pictures: list[Depths], lanes: int, unrolled: int) -> list[Workload]:
        plan = self._core(lanes=lanes, unrolled=unrolled)
        return [Workload(plan, depths) for depths in pictures]


def _cycles_per_line(options: Options, clock_mhz: float) -> float:
    """Those of the core, in a camera's line and its blanking."""
    assert options.camera
    beats = options.camera.total.width / options.pixels_per_clock
    return beats * (clock_mhz / options.camera.clock_mhz)


def overlay_wait(plan: Plan, crowding: int = 1) -> int:
    """With an overlay, a frame waits until the core is empty and has grouped the one before."""
    if not plan.options.overlay or plan.options.camera:
        return 0
    pixels = plan.frame.width * plan.frame.height
    hits = crowding * min(pixels // PIXELS_PER_HIT, plan.options.hit_capacity)
    grouping = hits // HITS_PER_SEED * (hits // 4 + plan.grouper.round_overhead)
    # A compact core is empty before any frame.
    return grouping + (0 if plan.compact else plan.streaming.schedule.bases[-1])
