"""A pipelined integer square root."""

from math import isqrt

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed

from haarware.hdl.lib.cost import Cost
from haarware.hdl.lib.pipeline import lookup, register

# The root's top bits come at once, from a table.
TABLED_BITS = 3


def root_latency(root_bits: int) -> int:
    return 1 + max(root_bits - TABLED_BITS, 0)


def root_cost(root_bits: int) -> Cost:
    step = Cost(luts=root_bits / 2, adder_bits=root_bits / 2 + 4, chains=1)
    return root_latency(root_bits) * (step + Cost(flip_flops=2 * root_bits))


def square_root(m: Module, radicand: Value, name: str) -> Value:
    """The floor of the root, which has one bit for every two of `radicand`."""
    bits = len(radicand) // 2
    known = min(bits, TABLED_BITS)
    top, heads = radicand[-2 * known :], range(4**known)
    root = register(m, lookup(top, [isqrt(n) for n in heads]), f"{name}{known}", known)
    rest = lookup(top, [n - isqrt(n) ** 2 for n in heads])
    remainder = register(m, rest, f"{name}{known}_remainder", known + 1)
    radicand = radicand[: -2 * known]
    for found in range(known + 1, bits + 1):
        radicand = register(m, radicand, f"{name}{found}_radicand")
        widened = Cat(radicand[-2:], remainder)
        trial = Signal(signed(len(widened) + 1), name=f"{name}{found}_trial")
        m.d.comb += trial.eq(widened - Cat(Const(1, 2), root))
        fits = ~trial[-1]
        remainder = register(m, Mux(fits, trial, widened), f"{name}{found}_remainder", found + 1)
        root = register(m, Cat(fits, root), f"{name}{found}")
        radicand = radicand[:-2]
    return root
