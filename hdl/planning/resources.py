"""Estimates a circuit's size from its plan, by counting each block's adders and registers.

LUTs are an ECP5's LUT4s as nextpnr counts them: one for each bit of an adder, and a few more at
the ends of its carry chain.
"""

from collections.abc import Iterator

from haarware.hdl.detector.front.front import FrontPlan
from haarware.hdl.detector.scan.pyramid import pyramid_memories
from haarware.hdl.detector.scan.row_buffer import row_memory
from haarware.hdl.detector.tail.engine import TailPlan
from haarware.hdl.detector.tail.program import PORTS
from haarware.hdl.detector.tail.ring import ram_rows
from haarware.hdl.detector.tail.survivors import entry_layout
from haarware.hdl.detector.timing import Timing
from haarware.hdl.detector.window.contrast import MAX_PAIR, area_tree, column_sums
from haarware.hdl.detector.window.integral import integral_latency
from haarware.hdl.detector.window.line_store import line_memory
from haarware.hdl.lib.adder_tree import odd_part
from haarware.hdl.lib.memories import bank_depths, block_count, rom_depth
from haarware.hdl.lib.pipeline import bits_for
from haarware.hdl.lib.products import digit_count
from haarware.hdl.system.plan import Plan
from haarware.hdl.targets.devices import Resources

CHAIN_ENDS = 4.5
# The same for an adder that shares its chain.
SHARED_ENDS = 2.2


def estimate_resources(plan: Plan, front: FrontPlan, tail: TailPlan | None) -> Resources:
    timing = Timing(plan, front)
    parts = [
        *_stores(plan),
        _control(plan, timing),
        _integral(plan, timing),
        *[*_contrast(plan)] * plan.lanes,
        *_front(plan, front),
        *([*_engine(plan, timing, tail)] * plan.engines if tail else []),
    ]
    return Resources(*(round(sum(amounts)) for amounts in zip(*parts, strict=True)))


Part = tuple[float, float, int, int]


def _adders(count: float, bits: float, ends: float = SHARED_ENDS) -> float:
    return count * (bits + ends)


def _product(bits: float, highest: int) -> Part:
    """A number of this many bits, multiplied by at most `highest`."""
    rows = digit_count(highest)
    return rows * (bits + 3) + _adders(rows - 1, bits + 4), rows * (2 * bits + 8), 0, 0


def _stores(plan: Plan) -> Iterator[Part]:
    for width, depth in (
        *[row_memory(plan)] * plan.lanes,
        *pyramid_memories(plan).values(),
        line_memory(plan),
        (column_sums(plan).size, plan.store_depth),
    ):
        banks = len(bank_depths(width, depth))
        luts = width * -(-(2 * banks - 1) // 3) + 3 * banks
        yield luts, width * (banks + 2) + 3 * bits_for(depth), block_count(width, depth), 0


def _control(plan: Plan, timing: Timing) -> Part:
    """Framer, sequencer, pyramid, survivors' queue, output and camera buffer."""
    lanes, beat = plan.lanes, 8 * plan.options.pixels_per_clock
    entry = entry_layout(plan, timing.paging).size
    luts = 100 + 65 * bits_for(plan.frame.width) + 2 * beat + lanes * (130 + beat)
    luts += (lanes > 1) * lanes * (60 + 12 * lanes)
    flip_flops = 850 + 2 * beat + 130 * lanes + 2 * entry
    rams = block_count(entry, timing.paging.depth)
    if (camera := plan.options.camera) and camera.buffer_depth:
        luts, flip_flops = luts + 250, flip_flops + 170
        rams += block_count(beat + 3, camera.buffer_depth)
    return luts, flip_flops, rams, 0


def _integral(plan: Plan, timing: Timing) -> Part:
    rows, prefix_bits = plan.column_rows, bits_for(255 * plan.column_rows) - 1
    waiting = 8 * timing.integral_wait + (8 + prefix_bits) / 2 * (integral_latency(plan) - 1)
    luts = _adders(rows - 1, prefix_bits) + _adders(rows, plan.integral_bits)
    return luts, rows * (waiting + 2 * plan.integral_bits), 0, 0


def _contrast(plan: Plan) -> Iterator[Part]:
    area, root = plan.cascade.inner_area, plan.contrast_bits
    sums, squares = bits_for(area * 255), bits_for(area * 255**2)
    spread = 2 * (root + plan.cascade.contrast_shift)
    luts = (
        _adders(2, 9, CHAIN_ENDS)
        + _adders(6, (sums + squares) / 2, CHAIN_ENDS)
        + _adders(area_tree(plan).adders + 1, spread)
    )
    luts += _adders(root, root + 4, CHAIN_ENDS)
    flip_flops = (sums + squares) * (plan.window.width + 4) + 4 * spread + 2 * root**2
    yield luts, flip_flops, 0, 0
    yield _product(9, MAX_PAIR)
    yield _product(sums / 2 + 1, area * 255)


def _front(plan: Plan, front: FrontPlan) -> Iterator[Part]:
    passed_on = max(plan.lanes, plan.engines + 1) - 1
    yield 0, passed_on * plan.column_rows * plan.integral_bits, 0, 0
    for features, sums in zip(front.features, front.sum_widths, strict=True):
        for total, width in sums.items():
            yield _adders(total.tree.adders, width), width * total.tree.adders * 1.5, 0, 0
        for feature in features:
            registers = feature.taps[0].columns_ago + 1 if feature.taps else 0
            widths = (feature.bits - odd_part(tap.weight)[1] for tap in feature.taps)
            yield sum(_adders(1, bits) for bits in widths), registers * (feature.bits - 0.5), 0, 0
        for factor, tree in front.products.items():
            # Only the last adder of a tree spans the whole factor.
            bits = plan.contrast_bits + factor.bit_length() / max(tree.latency, 1)
            yield _adders(tree.adders, bits), bits * (tree.adders + 1), 0, 0
        for number, group in enumerate(front.groups):
            bits = bits_for(group.max_slack)
            flip_flops = 3 * bits + len(group.members) * number + plan.contrast_bits
            yield _adders(2, bits) + 2 * bits, flip_flops, 0, 0


def _engine(plan: Plan, timing: Timing, tail: TailPlan) -> Iterator[Part]:
    bits, operation, stump = plan.integral_bits, tail.operation_layout, tail.stump_layout
    picked = sum(len(rows) for port in tail.reach for rows in port.values())
    luts = picked * (bits * 0.68 + 2) + _adders(5, bits, CHAIN_ENDS) + 300
    flip_flops = (
        picked * (bits / 2 + 5)
        + (plan.column_rows + 15) * bits
        + operation.size
        + 4 * stump.size
        + 200
    )
    rings = [block_count(len(rows) * bits, timing.paging.depth) for rows in ram_rows(plan)]
    luts, flip_flops, rams = luts, flip_flops + (bits + 12) * len(rings), sum(rings)
    luts += 12 * len(rings) + bits * (plan.column_rows - len(rings))
    for layout, words in ((operation, len(tail.program)), (stump, len(plan.tail_steps))):
        # Synthesis turns a small ROM into logic.
        if layout.size * rom_depth(words) > 2048:
            rams += block_count(layout.size, rom_depth(words))
        else:
            luts += layout.size * words / 12
    yield luts, flip_flops, rams, 0
    yield _product(stump["factor"].width, plan.cascade.max_contrast)
    yield from [_product(bits - 3, tail.timeline.max_weight)] * PORTS
