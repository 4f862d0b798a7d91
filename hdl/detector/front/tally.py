"""Adds up the votes of unrolled stumps, four at a time, from tables."""

from collections.abc import Sequence
from itertools import accumulate, product
from typing import NamedTuple

from amaranth import Cat, Const, Module, Value

from haarware.hdl.detector.steps import StumpStep
from haarware.hdl.lib.cost import Cost, adders
from haarware.hdl.lib.pipeline import bits_for, delay, lookup, register

# As many votes as one LUT can look at.
GROUP = 4


class VoteGroup(NamedTuple):
    """A few stumps that update the slack at once. Their outcomes index both tables."""

    members: range
    restart: bool
    # The least slack with which a window passes every member.
    needed: list[int]
    # What the members add to the slack, modulo its width.
    gains: list[int]
    max_slack: int
    banks: bool
    max_banked: int


def vote_groups(steps: Sequence[StumpStep]) -> list[VoteGroup]:
    starts = [0]
    for number, step in enumerate(steps[1:], 1):
        if step.restart or number - starts[-1] == GROUP:
            starts.append(number)
    groups = []
    for start, stop in zip(starts, [*starts[1:], len(steps)], strict=True):
        # Bit n of the index is set when stump n is below its threshold.
        choices = product(*(step.gains[::-1] for step in reversed(steps[start:stop])))
        totals = [list(accumulate(reversed(gains))) for gains in choices]
        restart = steps[start].restart
        most = 0 if restart else steps[start - 1].max_slack
        needed = [min(max(-min(running), 0), most + 1) for running in totals]
        highest = steps[stop - 1].max_slack
        gains = [running[-1] % 2 ** bits_for(highest) for running in totals]
        bank = steps[start].banks, steps[start].max_banked
        groups.append(VoteGroup(range(start, stop), restart, needed, gains, highest, *bank))
    return groups


def tally_latency(groups: Sequence[VoteGroup]) -> int:
    return 1 + len(groups)


def tally_cost(groups: Sequence[VoteGroup]) -> Cost:
    total = Cost()
    for number, group in enumerate(groups):
        bits = bits_for(group.max_slack)
        total += adders(2 * (not group.restart), bits)
        total += Cost(luts=2 * bits, flip_flops=bits + len(group.members) * number)
        if group.max_banked:
            banked = bits_for(group.max_banked)
            total += adders(group.banks, banked) + Cost(flip_flops=banked * (not group.banks))
    return total


def tally(m: Module, groups: Sequence[VoteGroup], below: Sequence[Value]) -> dict[str, Value]:
    """`alive`, `slack` and `banked`, of a window with these outcomes. Each group takes a cycle."""
    alive, slack, banked = Const(1), Const(0), Const(0)
    for number, group in enumerate(groups):
        name = f"group{number}"
        index = delay(m, Cat(below[n] for n in group.members), number, f"{name}_outcomes")
        needed = register(m, lookup(index, group.needed), f"{name}_needed")
        gain = register(m, lookup(index, group.gains), f"{name}_gain")
        enough, moved = (~needed.any(), gain) if group.restart else (slack >= needed, slack + gain)
        alive = register(m, alive & enough, f"{name}_alive")
        if group.max_banked:
            total = banked + slack if group.banks else banked
            banked = register(m, total, f"{name}_banked", bits_for(group.max_banked))
        slack = register(m, moved, f"{name}_slack", bits_for(group.max_slack))
    return {"alive": alive, "slack": slack, "banked": banked}
