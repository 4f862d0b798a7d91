"""Predicts the streaming core's cycles on a picture, from how many stumps each window needs."""

from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from haarware.hdl.detector.network.plan import NetworkPlan
from haarware.hdl.detector.plan import CorePlan
from haarware.hdl.planning.depths import Depths
from haarware.hdl.video.pairing import LINE_OVERHEAD
from haarware.runtime.kernel import bare_kernel, inlined

Integers = NDArray[np.int64]

# From an engine going idle to the sequencer's next order.
RELEASE = 4
# From the row buffer filling a slot to the sequencer's first order, and from its last to a refill.
SLOT_LATENCY = 1
# More than a window spends between the blocks of the network.
NETWORK_HANDSHAKES = 64
# From an engine having a hit to its reading of the window, if the network has room.
SENDING = 10
NEVER = 2**62
_NO_NETWORK = 0, 0, 1


class Prediction(NamedTuple):
    cycles: int
    # The most beats that wait for the circuit at once, if they come from a camera.
    backlog: int


class Workload:
    """One picture's survivors in the order of the scan, for any plan with these lanes and front."""

    def __init__(self, plan: CorePlan, depths: Depths) -> None:
        schedule, (width, height) = plan.schedule, plan.window
        numbers, takes_slot = [], []
        for level, row in schedule.passes():
            before = schedule.leads * (row <= 0 < row + plan.lanes)
            after = schedule.leads * (row + plan.lanes == level.height)
            numbers += [level.number] * (before + 1 + after)
            takes_slot += [False] * before + [level.number == 0] + [False] * after
        levels, self._takes_slot = np.array(numbers), np.array(takes_slot)
        self._widths = np.array(list(map(schedule.columns, plan.levels)))[levels]
        first_columns = np.cumsum(self._widths) - self._widths
        columns, needs = [], []
        for level, (first_row, _) in zip(plan.levels, schedule.starts, strict=True):
            needed = depths[level.number]
            # A network's engine gets every hit, even if the front has made it one.
            least = min(len(plan.front_steps), len(plan.steps) - bool(plan.network))
            y, x = np.divmod(np.flatnonzero(needed > least), needed.shape[1] or 1)
            bottom = y * schedule.stride - schedule.border + height - 1
            passes = (bottom - first_row) // plan.lanes + schedule.leads
            starts = first_columns[levels == level.number]
            columns.append(starts[passes] + x * schedule.stride + width - 1)
            needs.append(needed[y, x])
        order = np.argsort(np.concatenate(columns), kind="stable")
        self._columns = np.concatenate(columns)[order]
        needed, stumps = np.concatenate(needs)[order], len(plan.steps)
        self._costs = engine_cycles(plan)[np.minimum(needed, stumps)]
        self._stages = np.maximum(needed - stumps, 0)

    def predict(
        self, plan: CorePlan, *, crowding: float = 1, cycles_per_line: float = 0
    ) -> Prediction:
        """The frame among others like it, with all work after the front multiplied by `crowding`.

        `cycles_per_line` paces a camera; otherwise pixels come as fast as they are taken.
        """
        engines_free = np.zeros(max(plan.engines, 1), np.int64)
        barriers, gap = np.empty_like(self._columns), plan.schedule.pass_gap
        _find_barriers(
            self._columns,
            plan.window.width,
            plan.pages.size,
            plan.pages.most_claims,
            np.empty_like(self._columns),
            barriers,
        )
        judging, units_free = np.zeros_like(self._columns), np.zeros(1, np.int64)
        network = _NO_NETWORK
        if plan.network and plan.tail and crowding:
            judging = (network_cycles(plan.network)[self._stages] * crowding).astype(np.int64)
            reading = plan.tail.engine.weigher.reading_cycles + SENDING
            network = reading, plan.network.load_cycles, plan.network.capacity
            units_free = np.zeros(plan.network.units, np.int64)
        scanned, received, backlog = _run(
            self._takes_slot,
            self._widths,
            self._columns,
            barriers + plan.stages.stop,
            (self._costs * crowding).astype(np.int64),
            engines_free,
            np.zeros_like(self._columns),
            judging,
            *network,
            units_free,
            np.zeros_like(self._columns),
            _survivor_latency(plan),
            gap,
            plan.lanes * plan.raster.beats_per_line,
            float(plan.lanes * cycles_per_line),
        )
        # The frame's end is one more pass, and takes a second look at the row buffer.
        scanned += plan.schedule.columns(plan.levels[-1]) + 2 * gap
        weighed = int(engines_free.max()) - _survivor_latency(plan)
        return Prediction(
            max(scanned, received, weighed, int(judging.sum()) // len(units_free)), backlog
        )

    def reserve(self, plan: CorePlan, cycles_per_line: float) -> int:
        """The most beats by which a camera's backlog can grow once the core sheds every window."""
        period = plan.lanes * cycles_per_line
        freed = np.cumsum(self._widths + plan.schedule.pass_gap)[self._takes_slot]
        # How much later than the camera's rows each slot is freed, and the most that that grows.
        lateness = np.append(0, freed) - period * np.arange(len(freed) + 1)
        slipping = float((lateness[1:] - np.minimum.accumulate(lateness[:-1])).max())
        # Windows that are already queued go at one in two cycles, and the engines finish theirs.
        draining = 2 * plan.pages.depth * plan.spreading.fronts // plan.spreading.stride
        draining += plan.tail.most_cycles if plan.tail else 0
        line = plan.raster.beats_per_line + LINE_OVERHEAD
        return ceil((slipping + period + draining) / period * plan.lanes * line)


def _survivor_latency(plan: CorePlan) -> int:
    return plan.stages.verdict + plan.survivors.latency


def engine_cycles(plan: CorePlan) -> Integers:
    """How long a window keeps an engine, by the number of stumps that it needs."""
    in_front = [0] * (len(plan.front_steps) + 1)
    return np.array([*in_front, *(plan.tail.cycles_by_stumps() if plan.tail else [])])


def network_cycles(network: NetworkPlan) -> Integers:
    """How long a window keeps a unit, by the number of stages that it enters."""
    return np.array([0, *np.maximum(np.cumsum(network.stage_cycles), network.load_cycles)])


def longest_judging(plan: CorePlan) -> int:
    """The most cycles that the network can hold everything else up for one window."""
    if not (plan.network and plan.tail):
        return 0
    reading = plan.tail.engine.weigher.reading_cycles + NETWORK_HANDSHAKES
    return reading + plan.network.load_cycles + 2 * sum(plan.network.stage_cycles)


def worst_case_cycles(plan: CorePlan, unhindered: int) -> int:
    """No frame takes longer, given a source and a sink that never pause."""
    # The model lets passes lead in before their rows have come.
    unhindered += plan.schedule.leads * (
        plan.schedule.columns(plan.levels[0]) + plan.schedule.pass_gap
    )
    if not plan.tail:
        # Several lanes can find hits faster than the port sends them.
        return unhindered + (plan.windows if plan.spreading.fronts > 1 else 0)
    # While the scan waits every engine works, but for one window's time in each lap of the ring.
    lap = max(
        (plan.pages.count - 3) * plan.pages.size - plan.window.width - _survivor_latency(plan), 1
    )
    turns = -(-plan.windows // plan.engines) + unhindered // lap + 1
    tail = min(turns, plan.windows + 1) * plan.tail.most_cycles
    return unhindered + tail + (plan.windows + 1) * longest_judging(plan)


@bare_kernel
def _find_barriers(
    columns: Integers, width: int, size: int, most_claims: int, claims: Integers, barriers: Integers
) -> None:
    """For each survivor, the column whose claim stops the scan until that survivor is done."""
    count = 0
    turn = -size
    for number in range(len(columns)):
        first = columns[number] - width
        # Until `count` is final, a survivor's barrier holds the page that it starts in.
        if columns[number] >= turn:
            barriers[number] = count - (first < turn)
            claims[count], turn = columns[number], max(first, turn) + size
            count += 1
        else:
            barriers[number] = count - 1 - (first < turn - size)
    for number in range(len(columns)):
        last = barriers[number] + most_claims - 1
        barriers[number] = claims[last] if last < count else NEVER


@inlined
def _least(times: Integers) -> int:
    soonest = 0
    for other in range(len(times)):
        soonest = other if times[other] < times[soonest] else soonest
    return soonest


@bare_kernel
def _run(
    takes_slot: NDArray[np.bool_],
    widths: Integers,
    columns: Integers,
    barriers: Integers,
    costs: Integers,
    engines_free: Integers,
    finished: Integers,
    judging: Integers,
    reading: int,
    loading: int,
    capacity: int,
    units_free: Integers,
    judged: Integers,
    latency: int,
    gap: int,
    beats_per_pass: int,
    camera_cycles_per_pass: float,
) -> tuple[int, int, int]:
    """When the scan ends, when the next frame's first rows are in, and a camera's backlog."""
    now = column = found = overtaken = slots = backlog = sent = link_free = 0
    filled = 0 if camera_cycles_per_pass else -beats_per_pass - SLOT_LATENCY
    freed = freed_before = filled
    for number in range(len(takes_slot)):
        if takes_slot[number]:
            # The row buffer has two slots: one fills once the pass before last has left it.
            begun = max(filled, freed_before)
            filled = begun + beats_per_pass
            if camera_cycles_per_pass:
                filled = max(filled, int((slots + 1) * camera_cycles_per_pass))
                late = begun / camera_cycles_per_pass - slots
                backlog = max(backlog, int(late * beats_per_pass))
            now, slots = max(now, filled + SLOT_LATENCY), slots + 1
        end = column + widths[number]
        while True:
            # Skip to the next survivor, or to where the scan must wait for an earlier one.
            survivor = columns[found] if found < len(columns) else end
            barrier = barriers[overtaken] if overtaken < found else end
            event = min(survivor, barrier, end)
            now, column = now + event - column, event
            if event == end:
                break
            if event == barrier:
                now, overtaken = max(now, finished[overtaken] + RELEASE), overtaken + 1
            else:
                soonest = _least(engines_free)
                finished[found] = max(engines_free[soonest], now + latency) + costs[found]
                if judging[found]:
                    # The engine waits for a place in the network's queue, and reads its window out.
                    place = judged[sent - capacity] + loading if sent >= capacity else 0
                    finished[found] = link_free = max(finished[found], link_free, place) + reading
                    unit = _least(units_free)
                    units_free[unit] = max(units_free[unit], link_free + loading) + judging[found]
                    judged[sent], sent = units_free[unit], sent + 1
                engines_free[soonest], found = finished[found], found + 1
        if takes_slot[number]:
            freed_before, freed = freed, now + SLOT_LATENCY
        now += gap
    return now, freed + beats_per_pass + SLOT_LATENCY, backlog
