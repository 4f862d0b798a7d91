"""The first stumps, unrolled: every lane judges one window a cycle."""

from collections.abc import Sequence
from functools import cache
from itertools import accumulate, product
from typing import NamedTuple

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.detector.front.features import ColumnSum, Feature, column_sum_widths, plan_feature
from haarware.hdl.detector.steps import Step
from haarware.hdl.detector.window.integral import integral_column
from haarware.hdl.lib.adder_tree import AdderTree, odd_part
from haarware.hdl.lib.carry_chains import CarryChains, Operand
from haarware.hdl.lib.pipeline import (
    bits_for,
    delay,
    history,
    lookup,
    own_strobe,
    register,
    signed_shape,
    strobes,
)
from haarware.hdl.system.plan import Plan

# As many votes as one LUT can look at.
GROUP = 4


class Group(NamedTuple):
    """A few stumps that update the slack at once, through tables indexed by their outcomes."""

    members: range
    restart: bool
    needed: list[int]
    gains: list[int]
    max_slack: int


def slack_groups(steps: Sequence[Step]) -> list[Group]:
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
        groups.append(Group(range(start, stop), restart, needed, gains, highest))
    return groups


def threshold_factors(step: Step) -> tuple[int, int]:
    """Minus the threshold as `factor * 2**exponent`. Stumps with one factor share its product."""
    return odd_part(-step.threshold) if step.threshold else (0, 0)


def along_row(
    chains: CarryChains, feature: Feature, sums: Sequence[Value], valid: Value, name: str
) -> Value:
    """The feature of the window that ends at the column with these `sums`, a cycle later."""
    m = chains.m
    # The running total stands for `factor * total`, so that no register holds a constant bit.
    total, factor = Const(0, 1), 0
    following = [tap.columns_ago for tap in feature.taps[1:]] + [-1]
    for rank, (tap, value, next_ago) in enumerate(zip(feature.taps, sums, following, strict=False)):
        (larger, first), (smaller, second) = sorted(
            [(factor or tap.weight, total), (tap.weight, value)], key=lambda term: -term[0]
        )
        common = min(abs(larger), abs(smaller))
        bits = max(feature.bits - odd_part(common)[1], 1)
        if factor:
            first, second = (
                Operand(part, odd_part(weight // common)[1])
                for part, weight in ((first, larger), (second, smaller))
            )
            value = chains.add(first, second, bits, rank, subtract=smaller < 0 < larger)
        factor = common if larger > 0 else -common
        total = register(m, value, name, bits, when=valid)
        total = history(m, total, tap.columns_ago - next_ago - 1, f"{name}_moved", when=valid)[-1]
    if factor < 0:
        total = (-total)[: len(total)]
    return total.as_signed().shift_left(max(abs(factor).bit_length() - 1, 0))


class FrontPlan:
    """The front's structure, and a lane's timing in cycles after its integral column."""

    def __init__(self, plan: Plan) -> None:
        steps = plan.front_steps
        self.features = [
            [plan_feature(step, lane, plan.window.width) for step in steps]
            for lane in range(plan.lanes)
        ]
        self.sum_widths = [column_sum_widths(features) for features in self.features]
        latencies = [feature.latency for features in self.features for feature in features]
        self.products = {f: AdderTree([f]) for f, _ in map(threshold_factors, steps)}
        self.groups = slack_groups(steps)
        slowest_product = max(tree.latency for tree in self.products.values())
        # Waiting costs a register a stump for features, but only one a lane for the contrast.
        self.earliest = min(latencies)
        self.contrast_due = self.earliest - slowest_product
        self.voted = max(latencies) + 1
        self.judged = self.voted + 1 + len(self.groups)
        # The column is passed from lane to lane, so that no wire has to reach them all.
        self.latency = self.judged + plan.lanes - 1


class Front(wiring.Component):
    """`verdicts` are for the windows that end at the column whose `sums` came `latency` ago.

    The first lane's contrast must come `contrast_due` cycles after the sums, which may be negative,
    and each further lane's a cycle later.
    """

    def __init__(self, plan: Plan) -> None:
        self.plan, self.front = plan, FrontPlan(plan)
        super().__init__(
            {
                "valid": In(1),
                "sums": In(integral_column(plan)),
                "contrasts": In(data.ArrayLayout(plan.contrast_bits, plan.lanes)),
                "verdicts": Out(data.ArrayLayout(plan.verdict_layout, plan.lanes)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, valid, sums = Module(), self.valid, self.sums
        for lane, verdict in enumerate(self.verdicts):
            if lane:
                valid = own_strobe(m, valid, f"lane{lane}_valid")
                sums = sums.shape()(register(m, sums.as_value(), f"lane{lane}_sums"))
            with CarryChains(m) as chains:
                judged = self._judge(chains, lane, self._features(chains, lane, valid, sums))
            m.d.comb += verdict.eq(delay(m, judged, self.plan.lanes - 1 - lane, f"verdict{lane}"))
        return m

    def _features(
        self, chains: CarryChains, lane: int, arrives: Value, sums: data.View
    ) -> list[Value]:
        m, front = chains.m, self.front
        valid = strobes(m, arrives, front.voted - 2)

        @cache
        def column_sum(total: ColumnSum, time: int) -> Value:
            bits = front.sum_widths[lane][total]
            if time > total.latency:
                return register(m, column_sum(total, time - 1), "column_sum_wait")
            if not total.terms:
                return sums[total.row][:bits]
            start = time - total.tree.latency
            parts = [column_sum(part, start) for _, part in total.terms]
            return total.tree.build(chains, parts, bits, "column_sum", start)

        return [
            along_row(
                chains,
                feature,
                [column_sum(tap.total, feature.latency - 1) for tap in feature.taps],
                valid[feature.latency - 1],
                f"lane{lane}_feature{number}",
            )
            for number, feature in enumerate(front.features[lane])
        ]

    def _judge(self, chains: CarryChains, lane: int, features: Sequence[Value]) -> Value:
        m, plan, contrast = chains.m, self.plan, self.contrasts[lane]
        verdict = Signal(plan.verdict_layout, name=f"lane{lane}_verdict")
        alive, slack = self._tally(m, lane, self._compare(chains, lane, features))
        wait = self.front.judged - self.front.contrast_due
        flat = register(m, contrast < plan.cascade.min_contrast, f"lane{lane}_flat")
        m.d.comb += [
            verdict.alive.eq(alive & ~delay(m, flat, wait - 1, f"lane{lane}_was_flat")),
            verdict.slack.eq(slack),
        ]
        if plan.engines:
            m.d.comb += verdict.contrast.eq(delay(m, contrast, wait, f"lane{lane}_contrast"))
        return verdict.as_value()

    def _compare(self, chains: CarryChains, lane: int, values: Sequence[Value]) -> list[Value]:
        """Whether each feature is below its threshold, `voted` cycles after the column."""
        m, cascade, front = chains.m, self.plan.cascade, self.front

        @cache
        def multiple(factor: int) -> list[Value]:
            """`factor * contrast` at each cycle from the earliest feature's on."""
            tree, name = front.products[factor], f"lane{lane}_multiple"
            shape = signed_shape(*sorted((0, factor * cascade.max_contrast)))
            wait = front.earliest - front.contrast_due - tree.latency
            contrast = delay(m, self.contrasts[lane], wait, f"{name}_wait")
            value = tree.build(chains, [contrast], shape.width, name).as_signed()
            return history(m, value, front.voted - 1 - front.earliest, f"{name}_at")

        outcomes: list[Value] = []
        for step, feature, value in zip(
            self.plan.front_steps, front.features[lane], values, strict=True
        ):
            # f * 2^s < t * c exactly when f + floor(-t * c / 2^s) is negative.
            factor, exponent = threshold_factors(step)
            offset = multiple(factor)[feature.latency - front.earliest] if factor else Const(0)
            shift = exponent - cascade.threshold_shift
            offset = Operand(offset.shift_right(max(-shift, 0)), max(shift, 0))
            bits = max(len(value), len(offset.value) + offset.shift) + 1
            total = chains.add(Operand(value), offset, bits, "threshold") if factor else value
            name = f"lane{lane}_below{len(outcomes)}"
            outcomes.append(delay(m, total[-1], front.voted - feature.latency, name))
        return outcomes

    def _tally(self, m: Module, lane: int, outcomes: Sequence[Value]) -> tuple[Value, Value]:
        alive, slack = Const(1), Const(0)
        for number, group in enumerate(self.front.groups):
            name = f"lane{lane}_group{number}"
            index = delay(m, Cat(outcomes[n] for n in group.members), number, f"{name}_outcomes")
            needed = register(m, lookup(index, group.needed), f"{name}_needed")
            gain = register(m, lookup(index, group.gains), f"{name}_gain")
            if group.restart:
                enough, moved = ~needed.any(), gain
            else:
                enough, moved = slack >= needed, slack + gain
            alive = register(m, alive & enough, f"{name}_alive")
            slack = register(m, moved, f"{name}_slack", bits_for(group.max_slack))
        return alive, slack
