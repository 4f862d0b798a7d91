"""Short additions that share carry chains.

On an ECP5 every chain spends four LUTs on getting in and out, a quarter of a typical adder here.
Independent additions side by side, with a guard bit between them, pay that once.

In a simulator, one unknown bit spoils a whole chain. So only additions of one *rank* share a chain,
and no result may lead back to its own rank: unknown values then drain out, as in any pipeline.
"""

from collections.abc import Hashable
from typing import NamedTuple, Self

from amaranth import Cat, Const, Module, Signal, Value

from haarware.hdl.lib.cost import Cost

# A chain this long is still quicker than a block RAM.
MAX_CHAIN_BITS = 52


def shared_adders(count: float, bits: float) -> Cost:
    """Adders that share chains, about four to each, without their registers."""
    return count * Cost(adder_bits=bits + 1, chains=0.27)


class Operand(NamedTuple):
    """Stands for `value << shift`."""

    value: Value
    shift: int = 0


class CarryChains:
    """A context that gathers additions. Register each result before it feeds another."""

    def __init__(self, m: Module) -> None:
        self.m = m
        # Zero, but for the cycle after a reset. Yosys would cut a chain at a constant guard.
        # Its feedback keeps Yosys from merging all guards into one, far from most of the chains.
        self._guard, starting = Signal(init=1, name="guard"), Signal(init=1, name="starting")
        m.d.sync += [starting.eq(0), self._guard.eq(self._guard & ~starting)]
        self._pending: dict[tuple[Hashable, bool], list[tuple[Value, Value, Signal]]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for key in self._pending:
            self._close(*key)

    def add(
        self, first: Operand, second: Operand, bits: int, rank: Hashable, *, subtract: bool = False
    ) -> Value:
        """The sum or difference modulo `2**bits`, without a register."""
        if not subtract and first.shift > second.shift:
            first, second = second, first
        left, right = (
            (value.shift_left(shift) | Const(0, bits))[:bits] for value, shift in (first, second)
        )
        # Below the second operand's shift, the first passes straight through.
        low = min(second.shift, bits)
        if low == bits:
            return left
        pending = self._pending.setdefault((rank, subtract), [])
        if sum(len(result) + 1 for *_, result in pending) + bits - low > MAX_CHAIN_BITS:
            self._close(rank, subtract)
        result = Signal(bits - low, name="")  # The Verilog names it after the register it feeds.
        pending.append((left[low:], right[low:], result))
        return Cat(left[:low], result)

    def _close(self, rank: Hashable, subtract: bool) -> None:
        pending = self._pending[rank, subtract]
        if not pending:
            return
        # The guard absorbs a carry as 0 + 0, or a borrow as 1 - 0.
        left = Cat(Cat(value, Const(subtract, 1)) for value, _, _ in pending)[:-1]
        right = Cat(Cat(value, self._guard) for _, value, _ in pending)[:-1]
        chain = Signal(len(left), name="carry_chain")
        self.m.d.comb += chain.eq(left - right if subtract else left + right)
        start = 0
        for *_, result in pending:
            self.m.d.comb += result.eq(chain[start : start + len(result)])
            start += len(result) + 1
        pending.clear()
