"""The compact core's estimate. It has no options to search: it meets a goal, or does not."""

from collections.abc import Iterable, Sequence
from statistics import mean

from haarware.errors import InputError
from haarware.hdl.detector.scenes import busy_scene
from haarware.hdl.planning.estimate import CROWDED_HITS, CROWDING, Estimate, overlay_wait
from haarware.hdl.planning.planner import Goal
from haarware.hdl.system.plan import Plan
from haarware.media.pictures import Grey, Picture
from haarware.reference.colour import as_channel

# A sound core takes no frame this many times longer than its estimate.
_PATIENCE = 4
# In small frames, fddb-dev's photographs give a network 1.2 to 1.8 times the portrait's work.
_NETWORK_CLUTTER = 1.5


def compact_estimate(plan: Plan, frames: Sequence[Grey] = ()) -> Estimate:
    """`frames` are samples as the core sees them. With none, it is for photographs of people."""
    assert plan.compact
    cycles, worst_case = list(map(plan.compact.cycles, frames)), plan.compact.worst_case_cycles
    if not cycles:
        cycles = [plan.compact.cycles(busy_scene(plan.frame), clutter=_NETWORK_CLUTTER)]
    return Estimate(
        plan,
        plan.resources,
        min(round(mean(cycles)), worst_case) + overlay_wait(plan),
        min(round(max(cycles) * CROWDING), worst_case) + overlay_wait(plan, CROWDED_HITS),
        worst_case + plan.longest_silence,
    )


def compact_choice(plan: Plan, frames: Sequence[Grey], goal: Goal) -> Estimate:
    """The estimate, if it meets the goal."""
    if goal.device and (shortfalls := plan.shortfalls(goal.device.usable)):
        raise InputError(
            f"the compact core for {plan.frame} does not fit the {goal.device.name}:"
            f" it needs about {', '.join(shortfalls)}"
        )
    estimate = compact_estimate(plan, frames)
    if estimate.crowded_cycles > goal.cycles:
        fps = goal.clock_mhz * 1e6 / estimate.crowded_cycles
        raise InputError(
            f"the compact core gives about {fps:.3g} fps for {plan.frame}"
            f" at {goal.clock_mhz:g} MHz, not {goal.fps:g}"
        )
    return estimate


def compact_patience(plan: Plan, frames: Iterable[Picture] | None = None) -> int:
    """Cycles after which a circuit that has not ended one of these frames, or of any, has hung."""
    assert plan.compact
    longest = plan.compact.worst_case_cycles
    if frames is not None:
        seen = (as_channel(frame, plan.cascade.colour) for frame in frames)
        longest = min(longest, _PATIENCE * max(map(plan.compact.cycles, seen)))
    return plan.compact.startup_cycles + longest + plan.longest_silence
