"""Short vectors for numba kernels, which LLVM maps to AVX2, NEON or whatever the machine has.

Unlike numba's scalars, lanes keep their width and wrap around. A scalar beside a vector is
converted and repeated in every lane. These functions exist only inside kernels, and check no index.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.core.imputils import lower_builtin
from numba.extending import intrinsic, models, register_model, type_callable
from numpy.typing import NDArray

# What kernels call a vector, and the result of `pointer`.
Lanes = Any
Pointer = Any

_INDEX = ir.IntType(32)
# What numba compiles for. Its cache keeps the code for each set of features apart.
_FEATURES = (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(
    ","
)

# The 32-bit lanes of one register, or of two on machines with narrow ones.
NATIVE_LANES = 16 if "+avx512bw" in _FEATURES else 8
_MULTIPLIES_BYTES = ("+avx512vnni" if NATIVE_LANES == 16 else "+avxvnni") in _FEATURES
# The 32-bit words that `dot_weights` makes of four weights.
DOT_WORDS = 1 if _MULTIPLIES_BYTES else 2


def aligned_empty(size: int, dtype: Any, at: int = 0) -> NDArray[Any]:
    """An array of 32-bit items, of which item `at` starts a cache line."""
    memory = np.empty(size + 16, dtype)
    return memory[(-memory.__array_interface__["data"][0] // 4 - at) % 16 :][:size]


def dot_weights(weights: NDArray[np.int8]) -> NDArray[np.int32]:
    """Fours of weights, along the last axis, as `dot_bytes` reads them."""
    if _MULTIPLIES_BYTES:
        return np.ascontiguousarray(weights).view(np.int32)
    return np.ascontiguousarray(weights[..., [0, 2, 1, 3]], np.int16).view(np.int32)


class Vector(types.Type):
    def __init__(self, element: Any, lanes: int) -> None:
        self.element, self.lanes = element, lanes
        super().__init__(f"Vector({element}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _pick(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INDEX, len(lanes))(lanes))


def _spread(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    if isinstance(kind, Vector):
        return value
    empty = context.get_value_type(vector)(ir.Undefined)
    scalar = context.cast(builder, value, kind, vector.element)
    return _pick(
        builder, builder.insert_element(empty, scalar, _INDEX(0)), empty, [0] * vector.lanes
    )


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, array).data
    return builder.gep(array, [index])


def _call(builder: Any, name: str, result: Any, values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _define(symbol: Any, integer: str, floating: str = "") -> None:
    """Give vectors an operator, by the names of its LLVM instructions or comparisons."""
    compares = not integer.isalpha() and not integer.endswith("_")

    @type_callable(symbol)
    def result_type(context: Any) -> Callable[[Any, Any], Vector | None]:
        def typer(left: Any, right: Any) -> Vector | None:
            if not isinstance(left, Vector) or not (
                left == right or isinstance(right, types.Number)
            ):
                return None
            return Vector(types.boolean, left.lanes) if compares else left

        return typer

    @lower_builtin(symbol, Vector, Vector)
    @lower_builtin(symbol, Vector, types.Number)
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector, kind = signature.args
        left, right = values[0], _spread(context, builder, values[1], kind, vector)
        is_float = isinstance(vector.element, types.Float)
        if compares:
            return (builder.fcmp_ordered if is_float else builder.icmp_signed)(integer, left, right)
        if integer == "ashr" and not vector.element.signed:
            return builder.lshr(left, right)
        return getattr(builder, floating if is_float else integer)(left, right)


_define(operator.add, "add", "fadd")
_define(operator.sub, "sub", "fsub")
_define(operator.mul, "mul", "fmul")
_define(operator.and_, "and_")
_define(operator.lshift, "shl")
_define(operator.rshift, "ashr")
_define(operator.eq, "==")
_define(operator.lt, "<")
_define(operator.gt, ">")


@intrinsic
def pointer(_: Any, array: Any, index: Any) -> Any:
    """Stands for `array.flat[index:]` in one register, with no test for negative indices."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _address(context, builder, array, *values)

    return types.CPointer(array.dtype)(array, types.intp), emit


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """`array.flat[index : index + lanes]`, for a constant number of lanes."""
    vector = Vector(array.dtype, lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, array, *values[:2])
        pointer = builder.bitcast(address, context.get_value_type(vector).as_pointer())
        return builder.load(pointer, align=1)

    return vector(array, types.intp, lanes), emit


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """`array.flat[index : index + lanes] = vector`."""
    if array.dtype != vector.element:
        return None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, array, *values[:2])
        builder.store(values[2], builder.bitcast(address, values[2].type.as_pointer()), align=1)

    return types.void(array, types.intp, vector), emit


@intrinsic
def lane(_: Any, vector: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(*values)

    return vector.element(vector, types.intp), emit


@intrinsic(prefer_literal=True)
def shuffle(_: Any, first: Any, second: Any, lanes: Any) -> Any:
    """Pick lanes from two vectors laid end to end. `lanes` is a constant such as "0 0 9 1"."""
    picks = [int(pick) for pick in lanes.literal_value.split()]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _pick(builder, values[0], _spread(context, builder, values[1], second, first), picks)

    return Vector(first.element, len(picks))(first, second, lanes), emit


@intrinsic
def convert(_: Any, vector: Any, dtype: Any) -> Any:
    """Like `astype`, between integers of different widths or between integers and floats."""
    source, target = vector.element, dtype.instance_type
    result = Vector(target, vector.lanes)
    if isinstance(source, types.Float):
        instruction = "fptosi"
    elif isinstance(target, types.Float):
        instruction = "sitofp" if source.signed else "uitofp"
    elif target.bitwidth < source.bitwidth:
        instruction = "trunc"
    else:
        instruction = "sext" if source.signed else "zext"

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(values[0], context.get_value_type(result))

    return result(vector, dtype), emit


@intrinsic
def view(_: Any, vector: Any, dtype: Any) -> Any:
    """The same bits as lanes of another type, like NumPy's `view`."""
    target = dtype.instance_type
    result = Vector(target, vector.lanes * vector.element.bitwidth // target.bitwidth)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(result))

    return result(vector, dtype), emit


@intrinsic
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """Like `np.where`. Two scalars give lanes of int32."""
    result = chosen if isinstance(chosen, Vector) else Vector(types.int32, mask.lanes)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(
            values[0],
            _spread(context, builder, values[1], chosen, result),
            _spread(context, builder, values[2], otherwise, result),
        )

    return result(mask, chosen, otherwise), emit


@intrinsic
def any_lane(_: Any, mask: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], ir.IntType(mask.lanes))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(mask), emit


@intrinsic
def sqrt(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name = f"llvm.sqrt.v{vector.lanes}f{vector.element.bitwidth}"
        return _call(builder, name, values[0].type, values)

    return vector(vector), emit


@intrinsic
def lane_sum(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name = f"llvm.vector.reduce.add.v{vector.lanes}i{vector.element.bitwidth}"
        return _call(builder, name, values[0].type.element, values)

    return vector.element(vector), emit


@intrinsic
def dot_bytes(_: Any, sums: Any, words: Any, weights: Any, index: Any) -> Any:
    """Add to each lane of `sums` its word's four unsigned bytes, times four signed weights.

    Those are entry `index` of `weights`, which `dot_weights` made.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        total, inputs, table, entry = values

        def weight_word(number: int) -> Any:
            at = builder.add(builder.mul(entry, entry.type(DOT_WORDS)), entry.type(number))
            word = builder.load(_address(context, builder, weights, table, at))
            return _spread(context, builder, word, types.int32, sums)

        if _MULTIPLIES_BYTES:
            name = f"llvm.x86.avx512.vpdpbusd.{32 * sums.lanes}"
            return _call(builder, name, total.type, [total, inputs, weight_word(0)])
        halves = ir.VectorType(ir.IntType(16), 2 * sums.lanes)
        pairs = builder.bitcast(inputs, halves)
        even, odd = builder.and_(pairs, halves(255)), builder.lshr(pairs, halves(8))
        for number, part in enumerate((even, odd)):
            factors = builder.bitcast(weight_word(number), halves)
            total = builder.add(total, _pair_products(builder, part, factors))
        return total

    return sums(sums, words, weights, types.intp), emit


def _pair_products(builder: Any, left: Any, right: Any) -> Any:
    """Multiply 16-bit lanes and add neighbours, in the form that LLVM makes one instruction of."""
    count = left.type.count
    wide = ir.VectorType(_INDEX, count)
    products = builder.mul(builder.sext(left, wide), builder.sext(right, wide))
    even, odd = (_pick(builder, products, products, list(range(n, count, 2))) for n in (0, 1))
    return builder.add(even, odd)


@intrinsic
def take_ticket(_: Any, counter: Any) -> Any:
    """Return `counter[0]` and add one to it, atomically."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, counter, values[0], _INDEX(0))
        return builder.atomic_rmw(
            "add", address, context.get_constant(counter.dtype, 1), "monotonic"
        )

    return counter.dtype(counter), emit


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest one in a number that is not zero."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.true_bit)

    return types.int64(types.int64), emit
