"""What it takes to give Numba a new type, 64 numbers at once, and to write its operations in LLVM's language.

These are generic LLVM vectors, which LLVM splits into whatever registers the CPU has, so one
source gives the same answers everywhere.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 64
I8, I32, I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)


class VectorType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


MASK = VectorType(types.boolean)


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, LANES))


def operation(result: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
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


def call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Call an LLVM intrinsic that is overloaded on the type of its first argument."""
    kind = values[0].type
    suffix = f"v{kind.count}{kind.element.intrinsic_name}"
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}"), values)


def repeat(builder: Any, scalar: Any, count: int = LANES) -> Any:
    first = builder.insert_element(ir.VectorType(scalar.type, count)(None), scalar, I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(I32, count)(None))


def as_vector(context: Any, builder: Any, value: Any, given: Any, wanted: VectorType) -> Any:
    if isinstance(given, VectorType):
        return value
    return repeat(builder, context.cast(builder, value, given, wanted.dtype))


def indices(context: Any, builder: Any, kind: Any, index: Any) -> list[Any]:
    """An integer or a tuple of them, as a list of machine words."""
    if not isinstance(kind, types.Tuple | types.UniTuple):
        return [context.cast(builder, index, kind, types.intp)]
    parts = zip(cgutils.unpack_tuple(builder, index), kind.types, strict=True)
    return [context.cast(builder, value, part, types.intp) for value, part in parts]


def address(context: Any, builder: Any, kind: Any, array: Any, first: list[Any], count: int = LANES) -> Any:
    """Point at `count` elements from `array[first]` on, checking both ends if bounds checks are on."""
    last = [*first[:-1], builder.add(first[-1], first[-1].type(count - 1))]
    view = context.make_array(kind)(context, builder, array)
    for index in (last, first):
        pointer = cgutils.get_item_pointer(context, builder, kind, view, index, boundscheck=context.enable_boundscheck)
    return builder.bitcast(pointer, ir.VectorType(context.get_data_type(kind.dtype), count).as_pointer())
