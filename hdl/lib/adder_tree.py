"""Sums of constant multiples, as pipelined shifts and adds."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from amaranth import Const, Value

from haarware.hdl.lib.carry_chains import CarryChains, Operand, shared_adders
from haarware.hdl.lib.cost import Cost
from haarware.hdl.lib.pipeline import bits_for, delay, register


def odd_part(number: int) -> tuple[int, int]:
    """Split a number other than zero into `odd * 2**exponent`."""
    exponent = (number & -number).bit_length() - 1
    return number >> exponent, exponent


def signed_digits(number: int) -> Iterator[tuple[int, bool]]:
    """The fewest powers of two that add up to `number`, as (exponent, negative)."""
    while number:
        odd, exponent = odd_part(number)
        negative = odd % 4 == 3 and odd != 3
        yield exponent, negative
        number -= (-1 if negative else 1) << exponent


@dataclass(frozen=True)
class _Term:
    """Plus or minus `source << shift`, known `depth` cycles after the inputs."""

    source: "int | tuple[_Term, _Term]"
    shift: int
    negative: bool
    depth: int


def _add_up(terms: Sequence[_Term]) -> _Term:
    """Always add the two earliest terms, which gives the shallowest tree."""
    pending = list(terms)
    while len(pending) > 1:
        pending.sort(key=lambda term: (term.depth, term.shift))
        first, second = sorted(pending[:2], key=lambda term: term.negative)
        shift = min(first.shift, second.shift)
        operands = (
            replace(first, shift=first.shift - shift, negative=False),
            replace(second, shift=second.shift - shift, negative=first.negative != second.negative),
        )
        pending[:2] = [_Term(operands, shift, first.negative, max(first.depth, second.depth) + 1)]
    return pending[0]


class AdderTree:
    """Computes the sum of `weights[i] * values[i]` in `latency` cycles, one adder a stage.

    Inputs whose weights have the same odd factor are added first and multiplied once.
    """

    def __init__(self, weights: Sequence[int]) -> None:
        by_factor: dict[int, list[_Term]] = defaultdict(list)
        for index, weight in enumerate(weights):
            if weight:
                factor, shift = odd_part(abs(weight))
                by_factor[factor].append(_Term(index, shift, weight < 0, 0))
        terms = by_factor.pop(1, [])
        self.adders = len(terms) - 1 if terms or by_factor else 0
        for factor, members in by_factor.items():
            total, digits = _add_up(members), list(signed_digits(factor))
            self.adders += len(members) - 1 + len(digits)
            terms += [
                replace(total, shift=total.shift + shift, negative=total.negative != negative)
                for shift, negative in digits
            ]
        self._root = _add_up(terms) if terms else None
        negated = self._root is not None and self._root.negative
        self.adders += negated
        self.latency = self._root.depth + negated if self._root else 0

    def cost(self, bits: float) -> Cost:
        """About one operand in three has to wait a cycle for its partner."""
        return shared_adders(self.adders, bits) + Cost(flip_flops=1.3 * self.adders * bits)

    def build(
        self,
        chains: CarryChains,
        values: Sequence[Value],
        bits: int,
        name: str,
        among: tuple[str, int] | None = None,
    ) -> Value:
        """The sum modulo `2**bits`, unsigned.

        Trees share chains, stage by stage, `among` a family and from the stage of their `values`.
        """
        m, (family, start) = chains.m, among or (name, 0)

        @cache
        def total(source: int | tuple[_Term, _Term]) -> Value:
            if isinstance(source, int):
                value = values[source]
                return value[:bits] if len(value) > bits else value
            depth = max(term.depth for term in source)
            first, second = (
                Operand(delay(m, total(t.source), depth - t.depth, f"{name}_wait"), t.shift)
                for t in source
            )
            rank = family, start + depth
            return register(
                m, chains.add(first, second, bits, rank, subtract=source[1].negative), name
            )

        if self._root is None:
            return Const(0, bits)
        result = total(self._root.source).shift_left(self._root.shift)
        if self._root.negative:
            return register(m, -result, name, bits)
        return (result | Const(0, bits))[:bits]


@dataclass(frozen=True)
class PlainSum:
    """Adds `count` numbers of 0 to `highest` in pairs, each sum no wider than it must be."""

    count: int
    highest: int

    @property
    def latency(self) -> int:
        return (self.count - 1).bit_length()

    def cost(self) -> Cost:
        bits, additions = bits_for(self.highest) + 2, self.count - 1
        return shared_adders(additions, bits) + Cost(flip_flops=(additions + 2) * bits)

    def build(self, chains: CarryChains, values: Sequence[Value], name: str) -> Value:
        for stage in range(self.latency):
            size, sums = 2 ** (stage + 1), []
            for first in range(0, len(values), 2):
                value, *other = values[first : first + 2]
                if other:
                    members = min(size, self.count - first // 2 * size)
                    bits = bits_for(members * self.highest)
                    value = chains.add(Operand(value), Operand(other[0]), bits, (name, stage))
                sums.append(register(chains.m, value, f"{name}_of_{size}_{first // 2}"))
            values = sums
        return values[0]
