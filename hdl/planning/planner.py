"""Chooses the smallest configuration that keeps up with a frame rate and fits a device."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from math import inf
from typing import Any, NamedTuple

from haarware.errors import InputError
from haarware.hdl.planning.estimate import Estimate, Estimator
from haarware.hdl.system.options import MAX_LANES, MAX_PIXELS_PER_CLOCK, MAX_UNROLLED, Options
from haarware.hdl.system.plan import Plan
from haarware.hdl.targets.devices import DEVICES, Device, Resources
from haarware.model.cascade import Cascade

# The clock to plan for when neither a device nor a clock is given.
DEFAULT_CLOCK_MHZ = 100
UNROLLED_CHOICES = (4, 8, 12, 16, 18, 20, 24, 28, 32, 48, 64, 96, 128)
ENGINE_CHOICES = (1, 2, 3, 4, 6, 8)
# Past this many lines, a faster circuit is better value than a deeper camera buffer.
MOST_BUFFERED_LINES = 24
MIN_BUFFER_DEPTH = 512


@dataclass(frozen=True)
class Goal:
    fps: float | None
    device: Device | None
    clock_mhz: float

    @property
    def cycles(self) -> float:
        return self.clock_mhz * 1e6 / self.fps if self.fps else inf

    def shortfalls(self, resources: Resources) -> list[str]:
        return resources.shortfalls(self.device.usable) if self.device else []


class Choice(NamedTuple):
    estimate: Estimate
    # With a camera: the beats that wait in a crowd, and how many buffers they would fill.
    backlog: int | None = None
    overflow: float = 1


class Planner:
    """Searches the options that are not `fixed`."""

    def __init__(self, cascade: Cascade, fixed: Mapping[str, Any], estimator: Estimator) -> None:
        self.fixed, self.estimator = fixed, estimator
        self.plain = plain = Plan(cascade, Options.checked(**fixed))

        def choices(name: str, free: Sequence[int]) -> Sequence[int]:
            return [getattr(plain.options, name)] if name in fixed else free

        stumps = min(len(plain.steps), MAX_UNROLLED)
        self.lanes = choices("lanes", range(1, min(MAX_LANES + 1, plain.window.height)))
        self.lengths = choices("unrolled", sorted({min(n, stumps) for n in UNROLLED_CHOICES}))
        self.engines = choices("engines", ENGINE_CHOICES)

    def choose(self, goal: Goal) -> Choice:
        if goal.fps is None and self._fits(goal, self.plain.options):
            return self._estimate(goal, self.plain.options)
        if choice := self._best(goal):
            return choice
        raise InputError(self._refusal(goal))

    def _best(self, goal: Goal, extra_lanes: int = 1) -> Choice | None:
        """One lane more than the fewest can need so much less unrolling that it is smaller."""
        found: list[Choice] = []
        for lanes in self.lanes:
            if self.plain.pyramid_pixels / lanes < goal.cycles:
                found += self._candidates(goal, lanes)
            if found and lanes >= found[0].estimate.plan.lanes + extra_lanes:
                break
        return min(found, key=lambda c: (c.overflow, c.estimate.resources.luts), default=None)

    def _candidates(self, goal: Goal, lanes: int) -> Iterator[Choice]:
        """Those that keep up: for each length of front, more and more engines."""
        least_luts = inf

        def promising(unrolled: int, engines: int) -> bool:
            options = self._options(goal, lanes, unrolled, engines)
            return self._fits(goal, options) and self.estimator.resources(options).luts < least_luts

        if not promising(self.lengths[0], self.engines[0]):
            return
        for unrolled in self.lengths:
            work = self.estimator.least_tail_cycles(unrolled)
            counts = [count for count in self.engines if work / count < goal.cycles]
            if counts and not promising(unrolled, self.engines[0]):
                return
            for engines in takewhile(partial(promising, unrolled), counts):
                choice = self._estimate(goal, self._options(goal, lanes, unrolled, engines))
                if choice.estimate.crowded_cycles <= goal.cycles:
                    yield choice
                    if choice.overflow == 1:
                        least_luts = choice.estimate.resources.luts

    def _options(self, goal: Goal, lanes: int, unrolled: int, engines: int) -> Options:
        width, height = self.plain.frame
        # The input should need well under the frame's time, so that it can make up for stalls.
        widths = [n for n in range(1, MAX_PIXELS_PER_CLOCK + 1) if width % n == 0]
        roomy = [n for n in widths if width * height / n < 0.7 * goal.cycles]
        pixels = 1 if self.plain.options.camera else min(roomy or widths[-1:])
        shape = {"lanes": lanes, "unrolled": unrolled, "engines": engines}
        return Options.checked(**{"pixels_per_clock": pixels, **shape, **self.fixed})

    def _fits(self, goal: Goal, options: Options) -> bool:
        return not goal.shortfalls(self.estimator.resources(_buffered(options, MIN_BUFFER_DEPTH)))

    def _estimate(self, goal: Goal, options: Options) -> Choice:
        """A camera's buffer gets the depth that a crowd needs, or what the device can spare."""
        if not options.camera:
            return Choice(self.estimator.estimate(options))
        backlog, line = self.estimator.backlog(options, goal.clock_mhz), self.plain.beats_per_line
        wanted = min(backlog + line, MOST_BUFFERED_LINES * line)
        depth = max(2 ** wanted.bit_length(), MIN_BUFFER_DEPTH)
        while goal.shortfalls(self.estimator.resources(_buffered(options, depth))):
            depth //= 2
        overflow = 1 if options.camera.buffer_depth else max(backlog / depth, 1)
        return Choice(self.estimator.estimate(_buffered(options, depth)), backlog, overflow)

    def _refusal(self, goal: Goal) -> str:
        request = f"{self.plain.frame}" + (f" at {goal.fps:g} fps" if goal.fps else "")
        shape = self.lanes[0], self.lengths[0], self.engines[0]
        smallest = self._options(Goal(None, None, goal.clock_mhz), *shape)
        needed = self.estimator.resources(_buffered(smallest, MIN_BUFFER_DEPTH))
        if goal.shortfalls(needed):
            instead = "there, only a narrower frame or a larger smallest object size would do"
        else:
            instead = f"about {self._fastest(goal):g} fps is possible there"
        if goal.fps:
            if not (unbounded := self._best(Goal(goal.fps, None, goal.clock_mhz))):
                return f"{request} is out of reach at {goal.clock_mhz:g} MHz; {instead}"
            needed = unbounded.estimate.resources
        assert goal.device
        roomy = (device for device in DEVICES if not needed.shortfalls(device.usable))
        larger = next((device.name for device in roomy if self._keeps_up(goal, device)), None)
        advice = f"the {larger} would hold it" if larger else "no known device would hold it"
        return (
            f"{request} does not fit the {goal.device.name}: it needs about"
            f" {', '.join(goal.shortfalls(needed))}; {advice}; {instead}"
        )

    def _keeps_up(self, goal: Goal, device: Device) -> bool:
        """A device with room for the goal's circuit may be slower, and need a larger one."""
        if not goal.fps or device.planning_mhz >= goal.clock_mhz:
            return True
        return bool(self._best(Goal(goal.fps, device, device.planning_mhz), extra_lanes=0))

    def _fastest(self, goal: Goal) -> float:
        """A rate that the device or clock can do instead, from a coarse search."""
        hertz = goal.clock_mhz * 1e6
        fps = min(goal.fps or inf, hertz * MAX_LANES / self.plain.pyramid_pixels)
        while not (choice := self._best(Goal(fps := 0.8 * fps, goal.device, goal.clock_mhz), 0)):
            pass
        fps = hertz / choice.estimate.crowded_cycles
        return int(fps) or round(fps, 2)


def _buffered(options: Options, depth: int) -> Options:
    """The options, with this depth for a camera's buffer unless the user gave one."""
    if not options.camera or options.camera.buffer_depth:
        return options
    camera = options.camera.model_copy(update={"buffer_depth": depth})
    return options.model_copy(update={"camera": camera})
