"""The arithmetic of a convolution and of its gradients, with no patches copied out.

A patch's numbers lie at `source[rows[patch] + columns[k]]`. Swapping the two tables transposes the
matrix of patches, so one kernel serves both directions. On matrices this narrow it is several times
as fast as BLAS.
"""

from typing import Any

import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from haarware.reference.simd import load, pointer, store, where
from haarware.runtime.kernel import bare_kernel

Floats = NDArray[np.float32]
Places = NDArray[np.int64]

LANES = 16
"""Every matrix's width is a multiple of this."""
RUN = 8
"""A hidden layer's channels are a multiple of this."""


@intrinsic
def _multiply_add(_: Any, factor: Any, vector: Any, total: Any) -> Any:
    """`total + factor * vector`, in one instruction where the machine has one."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = values[1].type
        factors = kind(None)
        for lane in range(vector.lanes):
            factors = builder.insert_element(factors, values[0], cgutils.int32_t(lane))
        name = f"llvm.fmuladd.v{vector.lanes}f32"
        prototype = cgutils.ir.FunctionType(kind, [kind] * 3)
        function = cgutils.get_or_insert_function(builder.module, prototype, name)
        return builder.call(function, [factors, values[1], values[2]])

    return vector(factor, vector, total), emit


@bare_kernel
def gathered_product(
    source: Floats,
    rows: Places,
    columns: Places,
    matrix: Floats,
    bias: Floats,
    least: float,
    out: Floats,
) -> None:
    """`out[m] = max(bias + sum over k of source[rows[m] + columns[k]] * matrix[k], least)`.

    Six rows at a time keep the multipliers busy, and just fit the registers of AVX2.
    """
    width, last = matrix.shape[1], len(rows) - 1
    for m0 in range(0, len(rows), 6):
        m1, m2, m3 = min(m0 + 1, last), min(m0 + 2, last), min(m0 + 3, last)
        m4, m5 = min(m0 + 4, last), min(m0 + 5, last)
        row0, row1 = pointer(source, rows[m0]), pointer(source, rows[m1])
        row2, row3 = pointer(source, rows[m2]), pointer(source, rows[m3])
        row4, row5 = pointer(source, rows[m4]), pointer(source, rows[m5])
        for n in range(0, width, LANES):
            sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = load(bias, n, LANES)
            for k in range(len(columns)):
                column, factors = pointer(columns, k)[0], load(matrix, k * width + n, LANES)
                sum0 = _multiply_add(row0[column], factors, sum0)
                sum1 = _multiply_add(row1[column], factors, sum1)
                sum2 = _multiply_add(row2[column], factors, sum2)
                sum3 = _multiply_add(row3[column], factors, sum3)
                sum4 = _multiply_add(row4[column], factors, sum4)
                sum5 = _multiply_add(row5[column], factors, sum5)
            store(out, m0 * width + n, where(sum0 > least, sum0, least))
            store(out, m1 * width + n, where(sum1 > least, sum1, least))
            store(out, m2 * width + n, where(sum2 > least, sum2, least))
            store(out, m3 * width + n, where(sum3 > least, sum3, least))
            store(out, m4 * width + n, where(sum4 > least, sum4, least))
            store(out, m5 * width + n, where(sum5 > least, sum5, least))


@bare_kernel
def scatter_add(patches: Floats, rows: Places, columns: Places, target: Floats) -> None:
    """`target[rows[m] + columns[k]] += patches[m, k]`, where columns come in unbroken runs."""
    for m in range(len(rows)):
        for k in range(0, len(columns), RUN):
            place, part = rows[m] + columns[k], load(patches, m * patches.shape[1] + k, RUN)
            store(target, place, load(target, place, RUN) + part)


@bare_kernel
def gate_and_sum(slopes: Floats, outputs: Floats, least: float, sums: Floats) -> None:
    """Zero the slopes of outputs that were held at `least`, and add up each column."""
    width = slopes.shape[1]
    for n in range(0, width, LANES):
        total = load(sums, n, LANES)
        for place in range(n, slopes.size, width):
            slope = where(load(outputs, place, LANES) > least, load(slopes, place, LANES), 0)
            store(slopes, place, slope)
            total = total + slope
        store(sums, n, total)
