"""What the peripherals add to a circuit's size and to its cycles."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from haarware.hdl.lib.memories import block_count
from haarware.hdl.system.plan import Plan
from haarware.hdl.targets.devices import Resources
from haarware.hdl.video.ballot import edges_layout, hit_layout, total_bits
from haarware.hdl.video.grouper import longest_grouping, round_overhead
from haarware.hdl.video.words import MAX_DRAWN_BOXES

if TYPE_CHECKING:
    from haarware.hdl.planning.estimate import Estimate

# A busy frame has about a hit for this many pixels, and a seed for this many hits.
PIXELS_PER_HIT, HITS_PER_SEED = 6000, 5


def with_peripherals(core: "Estimate") -> "Estimate":
    plan = core.plan
    hits = min(plan.frame.width * plan.frame.height // PIXELS_PER_HIT, plan.options.hit_capacity)

    def wait(hits: int) -> int:
        """With an overlay, a frame waits until the core is empty and has grouped the last."""
        grouping = hits // HITS_PER_SEED * (hits // 4 + round_overhead(plan))
        return plan.options.overlay * (plan.bases[-1] + grouping)

    return replace(
        core,
        resources=Resources(*map(sum, zip(core.resources, *_parts(plan), strict=True))),
        typical_cycles=core.typical_cycles + wait(hits),
        crowded_cycles=core.crowded_cycles + wait(3 * hits),
        worst_case_cycles=core.worst_case_cycles + longest_silence(plan),
    )


def longest_silence(plan: Plan) -> int:
    """The most cycles that the peripherals can add to a frame in which every window is a hit."""
    options, grouping = plan.options, longest_grouping(plan, plan.windows_per_frame)
    per_box = 8 * plan.frame.height + 4 * plan.beats_per_line
    drawing = plan.frame.height * (20 + plan.beats_per_line) + per_box * MAX_DRAWN_BOXES
    return options.boxes * grouping + options.overlay * drawing


def _parts(plan: Plan) -> Iterator[Resources]:
    options = plan.options
    hit, edges, total = hit_layout(plan).size, edges_layout(plan).size, total_bits(plan)
    beat = 8 * options.beat_bytes
    if options.boxes:
        rams = block_count(hit, options.hit_capacity)
        luts = 330 + 4 * hit + 13 * edges + 13 * total + hit * (rams // 6)
        yield Resources(luts, 300 + 17 * hit + 21 * edges + 9 * total, rams, 6)
    if options.overlay:
        rams = block_count(edges, 2 * MAX_DRAWN_BOXES)
        rams += block_count(options.pixels_per_clock, plan.beats_per_line)
        yield Resources(160 + 5 * edges + 3 * beat, 140 + 4 * edges + 6 * beat, rams, 0)
    if options.rgb:
        pixels, depth = options.pixels_per_clock, options.camera and options.camera.buffer_depth
        rams = block_count(beat + 3, depth or 1) - block_count(8 * pixels + 3, depth or 1)
        yield Resources(20 + 80 * pixels, 30 + 260 * pixels, rams, 3 * pixels)
    if options.registers:
        yield Resources(320 if options.boxes else 510, 360 if options.boxes else 650, 0, 0)
