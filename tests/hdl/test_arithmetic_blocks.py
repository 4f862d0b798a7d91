"""The small arithmetic blocks against Python's integers."""

import math
from itertools import product as every

import numpy as np
import pytest
from amaranth import Module, Signal
from amaranth.sim import Simulator

from haarware.geometry import Size, pyramid_levels
from haarware.hdl.detector.scan.pyramid import BLEND_LATENCY, blend
from haarware.hdl.detector.scan.schedule import Schedule
from haarware.hdl.lib.adder_tree import AdderTree, signed_digits
from haarware.hdl.lib.carry_chains import CarryChains
from haarware.hdl.lib.products import product, product_latency, square
from haarware.hdl.lib.square_root import root_latency, square_root


def pipelined(widths, build, latency, rows):
    """The block's output for each row of inputs, given one row a cycle."""
    m, inputs, outputs = Module(), [Signal(width) for width in widths], []
    m.d.sync += Signal().eq(1)
    result = build(m, *inputs)

    async def bench(ctx):
        await ctx.tick()  # Shared carry chains work from the second cycle after a reset.
        for row in [*rows, *[rows[0]] * latency]:
            for signal, value in zip(inputs, row, strict=True):
                ctx.set(signal, int(value))
            outputs.append(ctx.get(result))
            await ctx.tick()

    simulator = Simulator(m)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    return outputs[latency:]


def test_signed_digits_add_up():
    for number in range(-300, 300):
        assert (
            sum((-1) ** negative * 2**shift for shift, negative in signed_digits(number)) == number
        )
    assert len(list(signed_digits(255))) == 2


@pytest.mark.parametrize(
    "weights",
    [
        [1],
        [-1],
        [0, 0],
        [-7],
        [1, -2, 1],
        [1, -3, 3, -1],
        [-5, -10, -1],
        [324, -1],
        [9, 48, -11, 0, 2],
    ],
)
def test_adder_tree(weights):
    tree, rows = AdderTree(weights), np.random.default_rng(0).integers(0, 2**10, (20, len(weights)))

    def build(m, *values):
        with CarryChains(m) as chains:
            return tree.build(chains, values, 14, "sum")

    sums = pipelined([10] * len(weights), build, tree.latency, rows)
    assert sums == (rows @ weights % 2**14).tolist()


def test_a_common_factor_is_multiplied_once():
    assert AdderTree([1, -2, 1]).adders == 2
    assert AdderTree([1, -3, 3, -1]).adders == 4


@pytest.mark.parametrize(("highest", "bits"), [(0, 5), (2, 9), (3, 9), (10, 5), (11, 9), (48, 11)])
def test_every_product_of_a_four_bit_number(highest, bits):
    def build(m, value, factor):
        return product(m, value.as_signed(), factor, highest, bits, "product")

    rows = list(every(range(-8, 8), range(highest + 1)))
    results = pipelined([4, 6], build, product_latency(highest), rows)
    half = 2 ** (bits - 1)
    assert results == [(value * factor + half) % (2 * half) - half for value, factor in rows]


@pytest.mark.parametrize("highest", [1, 170, 171, 1020])
def test_every_square(highest):
    def build(m, value):
        return square(m, value, highest, "square")

    rows = [[number] for number in range(highest + 1)]
    squares = pipelined([highest.bit_length()], build, product_latency(highest), rows)
    assert squares == [number**2 for number in range(highest + 1)]


def test_square_root_of_every_ten_bit_number():
    rows = [[number] for number in range(2**10)]
    roots = pipelined([10], lambda m, value: square_root(m, value, "root"), root_latency(5), rows)
    assert roots == [math.isqrt(number) for number in range(2**10)]


def test_blend_rounds_as_specified():
    values = [*range(9), 100, 127, 128, *range(247, 256)]
    rows = list(every(values, values, range(4)))
    blended = pipelined([8, 8, 2], lambda m, *args: blend(m, *args, "blend"), BLEND_LATENCY, rows)
    assert blended == [((7 - 2 * q) * a + (2 * q + 1) * b + 4) >> 3 for a, b, q in rows]


@pytest.mark.parametrize("lanes", range(1, 9))
def test_passes_cover_every_row_once_and_after_its_sources(lanes):
    for height in range(9, 120):
        levels = pyramid_levels(Size(500, height), Size(9, 9))
        done = {}
        for level, row in Schedule(tuple(levels), lanes, Size(9, 9)).passes():
            assert row == done[level.number] if level.number in done else row <= 0
            done[level.number] = end = row + lanes
            if level.number and end > 0:
                assert done[level.number - 1] > end + (end - 1) // 4
        assert done == {level.number: level.height for level in levels}
