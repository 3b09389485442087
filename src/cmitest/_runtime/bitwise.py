"""Operations on the bits of words and vectors, in compiled code."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from cmitest._runtime.lowering import I8, I32, I64, LANES, address, as_vector, call, operation, repeat


@operation(lambda mask: types.int64)
def bits(context: Any, builder: Any, signature: Any, mask: Any) -> Any:
    """bits(mask): the mask as one word, with lane 0 in the lowest bit."""
    return builder.bitcast(mask, I64)


@operation(lambda word: types.int64)
def count_bits(context: Any, builder: Any, signature: Any, word: Any) -> Any:
    """count_bits(word): how many bits are set."""
    return builder.ctpop(word)


@operation(lambda word: types.int64)
def lowest_bit(context: Any, builder: Any, signature: Any, word: Any) -> Any:
    """lowest_bit(word): the place of the lowest set bit."""
    return builder.cttz(word, cgutils.false_bit)


@operation(lambda word: types.int64)
def bit_length(context: Any, builder: Any, signature: Any, word: Any) -> Any:
    """bit_length(word): as `int.bit_length`."""
    return builder.sub(I64(64), builder.ctlz(word, cgutils.false_bit))


@operation(lambda array, index, word, offset: types.int64)
def append_bits(context: Any, builder: Any, signature: Any, array: Any, index: Any, word: Any, offset: Any) -> Any:
    """append_bits(array, index, word, offset): write `offset + place` for each set bit; return the new end.

    It takes no branch: a table gives the places of each byte's bits. The int32 array needs 8 spare slots.
    """
    places = bytearray(place for byte in range(256) for place in sorted(range(8), key=lambda bit: not byte >> bit & 1))
    table = cgutils.global_constant(builder, builder.module.get_unique_name("places"), cgutils.make_bytearray(places))
    table = builder.bitcast(table, ir.VectorType(I8, 8).as_pointer())
    for shift in range(0, 64, 8):
        byte = builder.and_(builder.lshr(word, I64(shift)), I64(255))
        found = builder.zext(builder.load(builder.gep(table, [byte]), align=1), ir.VectorType(I32, 8))
        start = repeat(builder, builder.trunc(builder.add(offset, I64(shift)), I32), 8)
        builder.store(
            builder.add(found, start), address(context, builder, signature.args[0], array, [index], 8), align=1
        )
        index = builder.add(index, builder.ctpop(byte))
    return index


@operation(lambda vector: vector)
def ones(context: Any, builder: Any, signature: Any, vector: Any) -> Any:
    """ones(vector): how many bits are set in each lane."""
    return call(builder, "ctpop", vector.type, vector)


@operation(lambda keys, planes, group: types.none)
def transpose_bits(context: Any, builder: Any, signature: Any, keys: Any, planes: Any, group: Any) -> Any:
    """transpose_bits(keys, planes, group): bit b of `keys[i, lane]` becomes bit i of `planes[b, group, lane]`."""
    words = ir.VectorType(I32, LANES // 4)  # few CPUs can shift single bytes

    def vector_at(kind: Any, array: Any, *index: Any) -> Any:
        return builder.bitcast(address(context, builder, kind, array, [*index, I64(0)]), words.as_pointer())

    rows = [builder.load(vector_at(signature.args[0], keys, I64(i)), align=1) for i in range(8)]
    for size, pattern in (4, 0x0F0F0F0F), (2, 0x33333333), (1, 0x55555555):  # swap ever smaller squares
        by, low, high = (words([value] * words.count) for value in (size, pattern, ~pattern))
        for i in (i for i in range(8) if not i & size):
            upper, lower = rows[i], rows[i + size]
            rows[i] = builder.or_(builder.and_(upper, low), builder.and_(builder.shl(lower, by), high))
            rows[i + size] = builder.or_(builder.and_(builder.lshr(upper, by), low), builder.and_(lower, high))
    for bit, row in enumerate(rows):
        builder.store(row, vector_at(signature.args[1], planes, I64(bit), group), align=1)
    return context.get_dummy_value()


@operation(lambda vector, low, high: types.int64)
def bits_between(context: Any, builder: Any, signature: Any, vector: Any, low: Any, high: Any) -> Any:
    """bits_between(vector, low, high): `bits(low <= vector < high)` for integers, in one comparison."""
    start, length = (
        as_vector(context, builder, value, types.int64, signature.args[0]) for value in (low, builder.sub(high, low))
    )
    return builder.bitcast(builder.icmp_unsigned("<", builder.sub(vector, start), length), I64)


@operation(lambda vector: types.int64)
def count_ones(context: Any, builder: Any, signature: Any, vector: Any) -> Any:
    """count_ones(vector): how many bits are set in all lanes together."""
    counts = builder.bitcast(vector, ir.VectorType(I8, LANES * vector.type.element.width // 8))
    counts = call(builder, "ctpop", counts.type, counts)
    while (half := counts.type.count // 2) >= 16:  # the last sums could overflow a byte
        picks = (ir.VectorType(I32, half)(list(range(start, start + half))) for start in (0, half))
        counts = builder.add(*(builder.shuffle_vector(counts, counts, pick) for pick in picks))
    return builder.zext(call(builder, "vector.reduce.add", I32, builder.zext(counts, ir.VectorType(I32, 16))), I64)


@operation(lambda word: types.int64)
def reverse_bits(context: Any, builder: Any, signature: Any, word: Any) -> Any:
    """reverse_bits(word): the highest bit becomes the lowest."""
    return builder.bitreverse(word)
