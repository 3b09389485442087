"""Vectors of 64 numbers in compiled code, and their operations.

Vectors take `+ - * / << >> & ^ < <= > ==`, with a vector of the same type or a scalar on the
right. A comparison gives a mask: a vector of booleans.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from cmitest._runtime.lowering import (
    I8,
    I32,
    I64,
    MASK,
    VectorType,
    address,
    as_vector,
    call,
    indices,
    operation,
    repeat,
)
from cmitest._runtime.lowering import LANES as LANES

Vector = Any  # for annotations: a vector exists only inside compiled code


def _is_float(vector: VectorType) -> bool:
    return isinstance(vector.dtype, types.Float)


def _compare(builder: Any, symbol: str, vector: VectorType, left: Any, right: Any) -> Any:
    return (builder.fcmp_ordered if _is_float(vector) else builder.icmp_signed)(symbol, left, right)


def _define_operator(function: Any, emit: Callable[..., Any], result: VectorType | None = None) -> None:
    def typer(left, right):  # type: ignore[no-untyped-def]  # Numba refuses annotations here
        if isinstance(left, VectorType) and (left == right or isinstance(right, types.Number)):
            return result or left
        return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector, right = signature.args
        return emit(builder, vector, values[0], as_vector(context, builder, values[1], right, vector))

    type_callable(function)(lambda _: typer)
    lower_builtin(function, VectorType, VectorType)(lower)
    lower_builtin(function, VectorType, types.Number)(lower)


def _instruction(name: str) -> Callable[..., Any]:
    return lambda b, v, left, right: getattr(b, "f" + name if _is_float(v) else name)(left, right)


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda b, v, left, right: _compare(b, symbol, v, left, right)


def _choice(symbol: str) -> Callable[..., Any]:
    return lambda b, v, left, right: b.select(_compare(b, symbol, v, left, right), left, right)


for _function, _name in [
    (operator.add, "add"),
    (operator.iadd, "add"),
    (operator.sub, "sub"),
    (operator.mul, "mul"),
    (operator.truediv, "div"),
    (operator.lshift, "shl"),
    (operator.rshift, "ashr"),
    (operator.and_, "and_"),
    (operator.xor, "xor"),
]:
    _define_operator(_function, _instruction(_name))
for _function, _name in [(operator.lt, "<"), (operator.le, "<="), (operator.gt, ">"), (operator.eq, "==")]:
    _define_operator(_function, _comparison(_name), MASK)


def maximum(left: Vector, right: Vector) -> Vector:
    """The larger value in each lane."""


def minimum(left: Vector, right: Vector) -> Vector:
    """The smaller value in each lane."""


_define_operator(maximum, _choice(">"))
_define_operator(minimum, _choice("<"))


def _start(context: Any, builder: Any, signature: Any, array: Any, index: Any) -> Any:
    return address(context, builder, signature.args[0], array, indices(context, builder, signature.args[1], index))


@operation(lambda array, index: VectorType(array.dtype))
def load(context: Any, builder: Any, signature: Any, array: Any, index: Any) -> Any:
    """load(array, index): the vector that starts at `array[index]`."""
    return builder.load(_start(context, builder, signature, array, index), align=1)


@operation(lambda array, index, value: types.none)
def store(context: Any, builder: Any, signature: Any, array: Any, index: Any, value: Any) -> Any:
    """store(array, index, value): write a vector, or 64 copies of a scalar, from `array[index]` on."""
    vector = as_vector(context, builder, value, signature.args[2], VectorType(signature.args[0].dtype))
    builder.store(vector, _start(context, builder, signature, array, index), align=1)
    return context.get_dummy_value()


@operation(lambda array, index: types.none)
def prefetch(context: Any, builder: Any, signature: Any, array: Any, index: Any) -> Any:
    """prefetch(array, index): start bringing a vector into the cache."""
    start = builder.bitcast(_start(context, builder, signature, array, index), cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [start.type, I32, I32, I32])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    for line in range(signature.args[0].dtype.bitwidth // 8):
        builder.call(function, [builder.gep(start, [I64(64 * line)]), I32(0), I32(3), I32(1)])  # read, keep, data
    return context.get_dummy_value()


@operation(lambda value, like: VectorType(like.dtype))
def splat(context: Any, builder: Any, signature: Any, value: Any, like: Any) -> Any:
    """splat(value, like): a scalar in every lane, with the dtype of an array, vector or NumPy type."""
    return as_vector(context, builder, value, signature.args[0], signature.return_type)


@operation(lambda vector, like: VectorType(like.dtype))
def convert(context: Any, builder: Any, signature: Any, vector: Any, like: Any) -> Any:
    """convert(vector, like): integers widened or cut to another dtype, or made floats."""
    wanted = context.get_value_type(signature.return_type)
    if _is_float(signature.return_type):
        return builder.sitofp(vector, wanted)
    return (builder.sext if wanted.element.width > vector.type.element.width else builder.trunc)(vector, wanted)


@operation(lambda vector, most: VectorType(types.int8))
def to_byte(context: Any, builder: Any, signature: Any, vector: Any, most: Any) -> Any:
    """to_byte(vector, most): the low byte of each value from 0 to `most`, and of `most` for any other."""
    capped = call(builder, "umin", vector.type, vector, as_vector(context, builder, most, *signature.args[::-1]))
    return builder.trunc(capped, ir.VectorType(I8, LANES))


@operation(lambda distances, factor, most: VectorType(types.int16))
def scaled(context: Any, builder: Any, signature: Any, distances: Any, factor: Any, most: Any) -> Any:
    """scaled(distances, factor, most): bit patterns of floats, times a factor, cut to whole numbers up to `most`."""
    floats = VectorType(types.float64)
    factor, most = (
        as_vector(context, builder, *pair, floats) for pair in zip((factor, most), signature.args[1:], strict=True)
    )
    product = builder.fmul(builder.bitcast(distances, factor.type), factor)
    return builder.fptosi(_choice("<")(builder, floats, product, most), context.get_value_type(signature.return_type))


@operation(lambda mask, chosen, other: chosen)
def where(context: Any, builder: Any, signature: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """where(mask, chosen, other): as in NumPy."""
    return builder.select(mask, chosen, as_vector(context, builder, other, *signature.args[2:0:-1]))


@operation(lambda left, right: VectorType(types.int64) if _is_float(left) else left)
def gap(context: Any, builder: Any, signature: Any, left: Any, right: Any) -> Any:
    """gap(left, right): |left - right| as an integer.

    For float64 it is the bit pattern of the result, which sorts as the result does.
    """
    vector = signature.args[0]
    right = as_vector(context, builder, right, signature.args[1], vector)
    if _is_float(vector):
        size = call(builder, "fabs", left.type, builder.fsub(left, right))
        return builder.bitcast(size, ir.VectorType(I64, LANES))
    return call(builder, "abs", left.type, builder.sub(left, right), cgutils.false_bit)


@operation(lambda counts, mask: counts)
def tally(context: Any, builder: Any, signature: Any, counts: Any, mask: Any) -> Any:
    """tally(counts, mask): add one in the lanes where the mask is set."""
    if "+avx512bw" in context.codegen().magic_tuple()[2] and counts.type.element.width <= 16:
        # LLVM keeps a saturating add as one masked instruction, but makes two of a plain one.
        one = repeat(builder, counts.type.element(1))
        return builder.select(mask, call(builder, "uadd.sat", counts.type, counts, one), counts)
    return builder.sub(counts, builder.sext(mask, counts.type))


def _reduction(name: str) -> Any:
    def reduce(context: Any, builder: Any, signature: Any, vector: Any) -> Any:
        return builder.sext(call(builder, f"vector.reduce.{name}", vector.type.element, vector), I64)

    return operation(lambda vector: types.int64)(reduce)


largest, smallest, in_any_lane = _reduction("smax"), _reduction("smin"), _reduction("or")


@operation(lambda vector: types.int64 if not _is_float(vector) else vector.dtype)
def total(context: Any, builder: Any, signature: Any, vector: Any) -> Any:
    """total(vector): the sum of the lanes, added in one fixed order on every CPU."""
    floats = _is_float(signature.args[0])
    while (half := vector.type.count // 2) > 0:
        picks = (ir.VectorType(I32, half)(list(range(start, start + half))) for start in (0, half))
        vector = (builder.fadd if floats else builder.add)(*(builder.shuffle_vector(vector, vector, p) for p in picks))
    result = builder.extract_element(vector, I32(0))
    return result if floats else builder.sext(result, I64)
