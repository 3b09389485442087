"""A Numba type for 64 numbers at once, and its operations.

These are generic LLVM vectors, which LLVM splits into whatever registers the CPU has, so one
source gives the same answers everywhere. Vectors take `+ - * / << >> < <= ==`, with a vector of
the same type or a scalar on the right. A comparison gives a mask: a vector of booleans.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 64
_I32, _I64 = ir.IntType(32), ir.IntType(64)

Vector = Any  # for annotations: a vector exists only inside compiled code


class VectorType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


_MASK = VectorType(types.boolean)


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, LANES))


def _operation(result: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Turn `emit(context, builder, signature, *values)` into a function for compiled code.

    `result` gives the type of the result from the types of the arguments.
    """

    def define(emit: Callable[..., Any]) -> Any:
        def stub() -> None:
            raise TypeError(f"{emit.__name__} runs only in compiled code")

        stub.__doc__ = emit.__doc__
        type_callable(stub)(lambda _: result)
        lower_builtin(stub, types.VarArg(types.Any))(lambda c, b, s, values: emit(c, b, s, *values))
        return stub

    return define


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Call an LLVM intrinsic that is overloaded on the type of its first argument."""
    kind = values[0].type
    suffix = f"v{kind.count}{kind.element.intrinsic_name}"
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}"), values)


def _repeat(builder: Any, scalar: Any, count: int = LANES) -> Any:
    first = builder.insert_element(ir.VectorType(scalar.type, count)(None), scalar, _I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_I32, count)(None))


def _as_vector(context: Any, builder: Any, value: Any, given: Any, wanted: VectorType) -> Any:
    if isinstance(given, VectorType):
        return value
    return _repeat(builder, context.cast(builder, value, given, wanted.dtype))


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
        return emit(builder, vector, values[0], _as_vector(context, builder, values[1], right, vector))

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
]:
    _define_operator(_function, _instruction(_name))
for _function, _name in [(operator.lt, "<"), (operator.le, "<="), (operator.eq, "==")]:
    _define_operator(_function, _comparison(_name), _MASK)


def maximum(left: Vector, right: Vector) -> Vector:
    """The larger value in each lane."""


def minimum(left: Vector, right: Vector) -> Vector:
    """The smaller value in each lane."""


_define_operator(maximum, _choice(">"))
_define_operator(minimum, _choice("<"))


def _address(context: Any, builder: Any, signature: Any, array: Any, index: Any, count: int = LANES) -> Any:
    """Point at `count` elements from `array[index]` on, checking both ends if bounds checks are on."""
    array_type, index_type = signature.args[:2]
    if isinstance(index_type, types.Tuple | types.UniTuple):
        parts = list(zip(cgutils.unpack_tuple(builder, index), index_type.types, strict=True))
    else:
        parts = [(index, index_type)]
    first = [context.cast(builder, value, kind, types.intp) for value, kind in parts]
    last = [*first[:-1], builder.add(first[-1], first[-1].type(count - 1))]
    view = context.make_array(array_type)(context, builder, array)
    for indices in (last, first):
        pointer = cgutils.get_item_pointer(
            context, builder, array_type, view, indices, boundscheck=context.enable_boundscheck
        )
    return builder.bitcast(pointer, ir.VectorType(context.get_data_type(array_type.dtype), count).as_pointer())


@_operation(lambda array, index: VectorType(array.dtype))
def load(context: Any, builder: Any, signature: Any, array: Any, index: Any) -> Any:
    """load(array, index): the vector that starts at `array[index]`."""
    return builder.load(_address(context, builder, signature, array, index), align=1)


@_operation(lambda array, index, value: types.none)
def store(context: Any, builder: Any, signature: Any, array: Any, index: Any, value: Any) -> Any:
    """store(array, index, value): write a vector, or 64 copies of a scalar, from `array[index]` on."""
    vector = _as_vector(context, builder, value, signature.args[2], VectorType(signature.args[0].dtype))
    builder.store(vector, _address(context, builder, signature, array, index), align=1)
    return context.get_dummy_value()


@_operation(lambda value, like: VectorType(like.dtype))
def splat(context: Any, builder: Any, signature: Any, value: Any, like: Any) -> Any:
    """splat(value, like): a scalar in every lane, with the dtype of an array, vector or NumPy type."""
    return _as_vector(context, builder, value, signature.args[0], signature.return_type)


@_operation(lambda vector, like: VectorType(like.dtype))
def convert(context: Any, builder: Any, signature: Any, vector: Any, like: Any) -> Any:
    """convert(vector, like): integers widened or cut to another dtype."""
    wanted = context.get_value_type(signature.return_type)
    return (builder.sext if wanted.element.width > vector.type.element.width else builder.trunc)(vector, wanted)


@_operation(lambda mask, chosen, other: chosen)
def where(context: Any, builder: Any, signature: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """where(mask, chosen, other): as in NumPy."""
    return builder.select(mask, chosen, _as_vector(context, builder, other, *signature.args[2:0:-1]))


@_operation(lambda left, right: VectorType(types.int64) if _is_float(left) else left)
def gap(context: Any, builder: Any, signature: Any, left: Any, right: Any) -> Any:
    """gap(left, right): |left - right| as an integer.

    For float64 it is the bit pattern of the result, which sorts as the result does.
    """
    vector = signature.args[0]
    right = _as_vector(context, builder, right, signature.args[1], vector)
    if _is_float(vector):
        size = _call(builder, "fabs", left.type, builder.fsub(left, right))
        return builder.bitcast(size, ir.VectorType(_I64, LANES))
    return _call(builder, "abs", left.type, builder.sub(left, right), cgutils.false_bit)


@_operation(lambda counts, mask: counts)
def tally(context: Any, builder: Any, signature: Any, counts: Any, mask: Any) -> Any:
    """tally(counts, mask): add one in the lanes where the mask is set."""
    if "+avx512bw" in context.codegen().magic_tuple()[2] and counts.type.element.width <= 16:
        # LLVM keeps a saturating add as one masked instruction, but makes two of a plain one.
        one = _repeat(builder, counts.type.element(1))
        return builder.select(mask, _call(builder, "uadd.sat", counts.type, counts, one), counts)
    return builder.sub(counts, builder.sext(mask, counts.type))


def _reduction(name: str) -> Any:
    def reduce(context: Any, builder: Any, signature: Any, vector: Any) -> Any:
        return builder.sext(_call(builder, f"vector.reduce.{name}", vector.type.element, vector), _I64)

    return _operation(lambda vector: types.int64)(reduce)


largest, smallest = _reduction("smax"), _reduction("smin")


@_operation(lambda vector: types.int64 if not _is_float(vector) else vector.dtype)
def total(context: Any, builder: Any, signature: Any, vector: Any) -> Any:
    """total(vector): the sum of the lanes, added in one fixed order on every CPU."""
    floats = _is_float(signature.args[0])
    while (half := vector.type.count // 2) > 0:
        picks = (ir.VectorType(_I32, half)(list(range(start, start + half))) for start in (0, half))
        vector = (builder.fadd if floats else builder.add)(*(builder.shuffle_vector(vector, vector, p) for p in picks))
    result = builder.extract_element(vector, _I32(0))
    return result if floats else builder.sext(result, _I64)


@_operation(lambda mask: types.int64)
def bits(context: Any, builder: Any, signature: Any, mask: Any) -> Any:
    """bits(mask): the mask as one word, with lane 0 in the lowest bit."""
    return builder.bitcast(mask, _I64)


@_operation(lambda word: types.int64)
def count_bits(context: Any, builder: Any, signature: Any, word: Any) -> Any:
    """count_bits(word): how many bits are set."""
    return builder.ctpop(word)


@_operation(lambda word: types.int64)
def lowest_bit(context: Any, builder: Any, signature: Any, word: Any) -> Any:
    """lowest_bit(word): the place of the lowest set bit."""
    return builder.cttz(word, cgutils.false_bit)


@_operation(lambda word: types.int64)
def bit_length(context: Any, builder: Any, signature: Any, word: Any) -> Any:
    """bit_length(word): as `int.bit_length`."""
    return builder.sub(_I64(64), builder.ctlz(word, cgutils.false_bit))


@_operation(lambda array, index, word, offset: types.int64)
def append_bits(context: Any, builder: Any, signature: Any, array: Any, index: Any, word: Any, offset: Any) -> Any:
    """append_bits(array, index, word, offset): write `offset + place` for each set bit; return the new end.

    It takes no branch: a table gives the places of each byte's bits. The int32 array needs 8 spare slots.
    """
    places = bytearray(place for byte in range(256) for place in sorted(range(8), key=lambda bit: not byte >> bit & 1))
    table = cgutils.global_constant(builder, builder.module.get_unique_name("places"), cgutils.make_bytearray(places))
    table = builder.bitcast(table, ir.VectorType(ir.IntType(8), 8).as_pointer())
    for shift in range(0, 64, 8):
        byte = builder.and_(builder.lshr(word, _I64(shift)), _I64(255))
        found = builder.zext(builder.load(builder.gep(table, [byte]), align=1), ir.VectorType(_I32, 8))
        start = _repeat(builder, builder.trunc(builder.add(offset, _I64(shift)), _I32), 8)
        builder.store(builder.add(found, start), _address(context, builder, signature, array, index, 8), align=1)
        index = builder.add(index, builder.ctpop(byte))
    return index
