"""Line store, integral and contrast, against NumPy."""

import math

import numpy as np
import pytest

from haarware.geometry import Size
from haarware.hdl.detector.window.contrast import Contrast, ContrastSpec
from haarware.hdl.detector.window.integral import Integral, IntegralSpec
from haarware.hdl.detector.window.line_store import LineStore, LineStoreSpec
from haarware.hdl.detector.window.spreading import Spreading
from support.blocks import clocked, integral_columns
from support.cascades import random_picture, stark_picture

WIDTH = 18


def passes(picture, rows, lanes):
    """Each pass's columns as (access, pixels), with black above the picture and a pause midway."""
    padded = np.pad(picture, ((rows - lanes, 0), (0, 0)))
    for top in range(0, len(picture), lanes):
        for x, column in enumerate(padded[top : top + rows].T.tolist()):
            yield {"valid": 1, "address": x, "fresh": top == 0}, column
            if x == 7:
                yield {"valid": 0}, [99] * rows


@pytest.mark.parametrize("lanes", [1, 3])
def test_the_line_store_completes_each_column(lanes):
    spec = LineStoreSpec(rows=5 + lanes, lanes=lanes, depth=WIDTH)
    picture = random_picture(np.random.default_rng(0), WIDTH, 9)
    accesses, columns = zip(*passes(picture, spec.rows, lanes), strict=True)
    cycles = [{"access": access} for access in [*accesses, *[{"valid": 0}] * spec.latency]]
    for cycle, column in zip(cycles[spec.latency :], columns, strict=True):
        cycle["pixels"] = column[-lanes - 1 :]
    store = LineStore(spec)
    seen = clocked(store, cycles, store.column, 0)[spec.latency :]
    for access, column, found in zip(accesses, columns, seen, strict=True):
        assert list(found) == column or not access["valid"]


@pytest.mark.parametrize(("rows", "wait"), [(4, 0), (20, 3)])
def test_the_integral_sums_down_and_along(rows, wait):
    spec, picture = IntegralSpec(rows, 13, wait), stark_picture(np.random.default_rng(0), 30, rows)
    cycles = [{"valid": 1, "column": column} for column in picture.T.tolist()]
    cycles.insert(9, {"column": [255] * rows})
    block = Integral(spec)
    sums = [list(column) for column in clocked(block, cycles, block.sums, spec.latency)]
    assert sums.pop(9) == sums[8]
    assert sums == integral_columns(picture, 13)


@pytest.mark.parametrize(
    ("window", "lanes", "shift", "paint"),
    [(Size(4, 4), 1, 0, random_picture), (Size(9, 20), 2, 2, stark_picture)],
)
def test_contrast_is_the_root_of_the_spread(window, lanes, shift, paint):
    area = (window.width - 2) * (window.height - 2)
    spec = ContrastSpec(
        window, Spreading(lanes), WIDTH, shift, (area * 255 // 2 >> shift).bit_length()
    )
    picture = paint(np.random.default_rng(1), WIDTH, window.height + 4)
    accesses, columns = zip(*passes(picture, window.height + lanes - 1, lanes), strict=True)
    cycles = [{"access": a, "column": c} for a, c in zip(accesses, columns, strict=True)]
    block = Contrast(spec)
    seen = clocked(block, [*cycles, *[{"access": {}}] * lanes], block.contrasts, spec.latency)
    times = np.flatnonzero([access["valid"] for access in accesses]).reshape(-1, WIDTH)
    for bottom in range(window.height - 1, len(picture)):
        for right in range(window.width - 1, WIDTH):
            inner = picture[bottom - window.height + 2 : bottom, right - window.width + 2 : right]
            spread = area * (inner.astype(int) ** 2).sum() - int(inner.sum()) ** 2
            number, lane = divmod(bottom, lanes)
            assert seen[times[number, right] + lane][lane] == math.isqrt(spread) >> shift
