"""Chooses the smallest configuration that keeps up with a frame rate and fits a device."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, takewhile
from math import ceil, inf, log2
from typing import NamedTuple

from haarware.errors import InputError
from haarware.geometry import Size
from haarware.hdl.detector.network.plan import UNIT_MULTIPLIERS
from haarware.hdl.detector.options import MAX_LANES, MAX_PIXELS_PER_CLOCK, MAX_UNROLLED
from haarware.hdl.planning.estimate import Estimate, Estimator
from haarware.hdl.system.options import MAX_BUFFER_DEPTH, Options
from haarware.hdl.targets.devices import DEVICES
from haarware.hdl.targets.target import Device, Resources

# The clock to plan for when neither a device nor a clock is given.
DEFAULT_CLOCK_MHZ = 100
UNROLLED_CHOICES = (4, 8, 12, 16, 18, 20, 24, 28, 32, 48, 64, 96, 128)
ENGINE_CHOICES = (1, 2, 3, 4, 6, 8)
MULTIPLIER_COUNTS = (4, 8, 16, 32, 64, 128, 192, 256, 384, 512, 768, 1024)
# How many of those are tried, from the fewest that could keep up if they never waited.
MULTIPLIER_TRIES = 3
# Past this many lines, a faster circuit is better value than a deeper camera buffer.
MOST_BUFFERED_LINES = 24
MIN_BUFFER_DEPTH = 1024
# How much worse than shedding windows it is if even that may not save every pixel.
LOSING_PIXELS = 1024
# A longer front shortens the engines' program, which can free this many blocks in each.
ROM_BLOCKS_SAVED = 2
# The input should need no more of the frame's time than this, so that it can make up for stalls.
INPUT_SHARE = 0.7
# The search for a rate that is possible goes down by this factor.
SLOWING = 0.8


@dataclass(frozen=True)
class Goal:
    fps: float | None
    device: Device | None
    clock_mhz: float

    @property
    def cycles(self) -> float:
        return self.clock_mhz * 1e6 / self.fps if self.fps else inf

    @property
    def device_name(self) -> str | None:
        return self.device.name if self.device else None

    def shortfalls(self, resources: Resources) -> list[str]:
        return resources.shortfalls(self.device.usable) if self.device else []


class Choice(NamedTuple):
    estimate: Estimate
    # With a camera: the beats that wait in a crowd, and how many times too many to shed none.
    backlog: int | None = None
    overflow: float = 1

    @property
    def overload(self) -> int:
        """What does not fit is shed, so only a halving of it is worth a larger circuit."""
        return ceil(log2(self.overflow))


class CoreShape(NamedTuple):
    lanes: int
    unrolled: int
    engines: int
    multipliers: int


class Planner:
    """Searches the options that the estimator's own were not given.

    Of the circuits that keep up, it takes the one whose fullest resource is emptiest; a tie goes
    to the next fullest. Without a device, shares are those of the default one.
    """

    def __init__(self, estimator: Estimator) -> None:
        self.estimator, self.plain = estimator, estimator.base
        self.given = self.plain.options.model_dump(exclude_unset=True)

        def choices(name: str, free: Sequence[int]) -> Sequence[int]:
            return [self.given[name]] if name in self.given else free

        stumps = min(len(estimator.steps), MAX_UNROLLED)
        self.lanes = choices("lanes", range(1, min(MAX_LANES + 1, self.plain.window.height)))
        self.lengths = choices("unrolled", sorted({min(n, stumps) for n in UNROLLED_CHOICES}))
        self.engines = choices("engines", ENGINE_CHOICES)
        counts = (
            MULTIPLIER_COUNTS if self.plain.cascade.network else [self.plain.options.multipliers]
        )
        self.multipliers = [n for n in choices("multipliers", counts) if self._can_hold(n)]

    def _can_hold(self, multipliers: int) -> bool:
        """A large network is beyond the limits of few multipliers. Say so if it is beyond all."""
        try:
            self.estimator.resources(
                self.plain.options.model_copy(update={"multipliers": multipliers})
            )
        except InputError:
            if multipliers >= UNIT_MULTIPLIERS or "multipliers" in self.given:
                raise
            return False
        return True

    def choose(self, goal: Goal) -> Choice | None:
        """With none, `refusal` says why."""
        plain = self.plain.options.model_copy(update={"device": goal.device_name})
        if goal.fps is None and not goal.shortfalls(self._needs(plain)):
            return self._estimate(goal, plain)
        return self._best(goal)

    def _best(self, goal: Goal, extra_lanes: int = 1) -> Choice | None:
        """One lane more than the fewest can need so much less unrolling that it is smaller."""
        found: list[Choice] = []
        counts = self._worth_trying(goal)
        for lanes in self.lanes:
            for multipliers in counts if self.plain.pyramid_pixels / lanes < goal.cycles else ():
                more = list(self._candidates(goal, lanes, multipliers))
                found += more
                if any(choice.overflow == 1 for choice in more):
                    break
            if found and lanes >= found[0].estimate.plan.options.lanes + extra_lanes:
                break
        return min(
            found, key=lambda c: (c.overload, self._fullness(c.estimate.plan.options)), default=None
        )

    def _worth_trying(self, goal: Goal) -> list[int]:
        """Counts of multipliers. With no rate to keep, the most that one unit has come first."""
        if not goal.fps:
            return [n for n in self.multipliers[::-1] if n <= UNIT_MULTIPLIERS] or self.multipliers
        enough = (
            n for n in self.multipliers if self.estimator.least_network_cycles(n) < goal.cycles
        )
        return list(islice(enough, MULTIPLIER_TRIES))

    def _candidates(self, goal: Goal, lanes: int, multipliers: int) -> Iterator[Choice]:
        """Those that keep up: for each length of front, more and more engines.

        The search ends at the first front that is no improvement even with the fewest engines.
        """
        best = [inf]

        def promising(unrolled: int, engines: int) -> bool:
            options = self._options(goal, CoreShape(lanes, unrolled, engines, multipliers))
            needs = self._needs(options)
            hoped = needs._replace(rams=needs.rams - ROM_BLOCKS_SAVED * engines)
            return not goal.shortfalls(hoped) and self._fullness(options) < best

        if not promising(self.lengths[0], self.engines[0]):
            return
        for unrolled in self.lengths:
            work = self.estimator.least_tail_cycles(unrolled)
            counts = [count for count in self.engines if work / count < goal.cycles]
            if counts and not promising(unrolled, self.engines[0]):
                return
            for engines in takewhile(partial(promising, unrolled), counts):
                options = self._options(goal, CoreShape(lanes, unrolled, engines, multipliers))
                if goal.shortfalls(self._needs(options)):
                    break
                choice = self._estimate(goal, options)
                if choice.estimate.crowded_cycles <= goal.cycles:
                    yield choice
                    if choice.overflow == 1:
                        best = self._fullness(choice.estimate.plan.options)

    def _options(self, goal: Goal, shape: CoreShape) -> Options:
        width, height = self.plain.frame
        widths = [n for n in range(1, MAX_PIXELS_PER_CLOCK + 1) if width % n == 0]
        roomy = [n for n in widths if width * height / n < INPUT_SHARE * goal.cycles]
        pixels = 1 if self.plain.options.camera else min(roomy or widths[-1:])
        chosen = {"pixels_per_clock": pixels, **shape._asdict()}
        device = goal.device_name or self.plain.options.device
        return Options.checked(**{**chosen, **self.given, "device": device})

    def _needs(self, options: Options) -> Resources:
        return self.estimator.resources(options.with_buffer(MIN_BUFFER_DEPTH))

    def _fullness(self, options: Options) -> list[float]:
        return self._needs(options).fullness(options.part.usable)

    def _estimate(self, goal: Goal, options: Options) -> Choice:
        """A camera's buffer gets the depth that a crowd needs, or what the device can spare."""
        if not options.camera:
            return Choice(self.estimator.estimate(options))
        backlog, line = self.estimator.backlog(options, goal.clock_mhz), self.plain.beats_per_line
        reserve = self.estimator.reserve(options, goal.clock_mhz)
        # Shedding begins when half of what the reserve leaves is full.
        # The reserve must leave an eighth: see `Camera.shedding_levels`.
        wanted = max(min(2 * backlog + reserve, MOST_BUFFERED_LINES * line), reserve * 8 // 7)
        depth = max(min(2 ** wanted.bit_length(), MAX_BUFFER_DEPTH), MIN_BUFFER_DEPTH)
        while goal.shortfalls(self.estimator.resources(options.with_buffer(depth))):
            depth //= 2
        sized = options.with_buffer(depth, reserve)
        assert sized.camera
        pressing, swamping = sized.camera.shedding_levels
        overflow = 1 if options.camera.buffer_depth else max(backlog / pressing, 1)
        if not options.camera.buffer_depth and swamping + reserve > depth:
            overflow *= LOSING_PIXELS
        return Choice(self.estimator.estimate(sized), backlog, overflow)

    def refusal(self, goal: Goal) -> str:
        request = f"{self.plain.frame}" + (f" at {goal.fps:g} fps" if goal.fps else "")
        unhurried = replace(goal, fps=None)
        options = self._options(
            unhurried,
            CoreShape(self.lanes[0], self.lengths[0], self.engines[0], self.multipliers[0]),
        )
        there = f"on the {goal.device.name}" if goal.device else "there"
        if goal.fps and self._best(unhurried, extra_lanes=0):
            instead = f"about {self._fastest(goal):g} fps is possible {there}"
        elif width := self._widest_frame(goal, options):
            instead = f"{there}, a frame up to about {width} pixels wide would fit"
        else:
            instead = f"{there}, no frame is small enough for this model with these options"
        if goal.fps:
            if not (unbounded := self._best(replace(goal, device=None))):
                return f"{request} is out of reach at {goal.clock_mhz:g} MHz; {instead}"
            options = unbounded.estimate.plan.options
        assert goal.device
        larger = next(
            (part.name for part in DEVICES if self._would_hold(goal, options, part)), None
        )
        advice = f"the {larger} would hold it" if larger else "no known device would hold it"
        return (
            f"{request} does not fit the {goal.device.name}: it needs about"
            f" {', '.join(goal.shortfalls(self._needs(options)))}; {advice}; {instead}"
        )

    def _widest_frame(self, goal: Goal, options: Options) -> int | None:
        """The widest of this frame's proportions in which these options fit, if any does."""
        frame, window, step = self.plain.frame, self.plain.window, options.pixels_per_clock
        # The smallest object must still find a level, and levels grow by a quarter.
        scale = 1.25 * options.min_size / window.width if options.min_size else 1
        least = Size(*(ceil(side * max(scale, 1)) for side in window))
        widths = range(-(-least.width // step) * step, frame.width, step)

        def too_large(width: int) -> bool:
            height = max(frame.height * width // frame.width, least.height)
            try:
                needs = self._needs(options.model_copy(update={"frame": Size(width, height)}))
            except InputError:  # Rounding has left it no level.
                return True
            return bool(goal.shortfalls(needs))

        fitting = bisect_left(widths, True, key=too_large)
        return widths[fitting - 1] if fitting else None

    def _would_hold(self, goal: Goal, options: Options, device: Device) -> bool:
        """A device with room for the goal's circuit may be slower, and need a larger one."""
        if self._needs(options.model_copy(update={"device": device.name})).shortfalls(
            device.usable
        ):
            return False
        if not goal.fps or device.planning_mhz >= goal.clock_mhz:
            return True
        return bool(self._best(Goal(goal.fps, device, device.planning_mhz), extra_lanes=0))

    def _fastest(self, goal: Goal) -> float:
        """A rate that the device or clock can do instead, from a coarse search."""
        hertz = goal.clock_mhz * 1e6
        fps = min(goal.fps or inf, hertz * MAX_LANES / self.plain.pyramid_pixels)
        choice = None
        while not choice:
            fps *= SLOWING
            choice = self._best(replace(goal, fps=fps), extra_lanes=0)
        fps = hertz / choice.estimate.crowded_cycles
        return int(fps) or round(fps, 2)
