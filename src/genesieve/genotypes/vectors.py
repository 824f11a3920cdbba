"""Eight float64 lanes as one value inside numba kernels.

Numba's vectoriser cannot keep a table row in a register, so the kernels use LLVM's vector type directly.
LLVM lowers it to whatever the processor has (AVX-512, AVX2, SSE2, NEON), with the same result on each.
Positions count elements from the start of a contiguous array, and are not checked.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types

from genesieve.genotypes.lanes import GROUP

_LANES = ir.VectorType(ir.DoubleType(), GROUP)
_INT32 = ir.IntType(32)


class VectorType(types.Type):  # type: ignore[misc]
    """Numba's name for the vector."""


@extending.register_model(VectorType)
class VectorModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    """Holds a `VectorType` in registers."""

    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _LANES)


_VECTOR = VectorType("Vector")
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    return builder.gep(array.data, [args[1]])


@_intrinsic
def load(_: Any, array: Any, position: Any) -> Any:
    """The eight numbers from `position` on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), typ=_LANES, align=8)

    return _VECTOR(array, types.int64), emit


@_intrinsic
def store(_: Any, array: Any, position: Any, vector: Any) -> Any:
    """Write eight numbers from `position` on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, args), _LANES.as_pointer())
        builder.store(args[2], address, align=8)

    return types.void(array, types.int64, _VECTOR), emit


@_intrinsic
def add(_: Any, left: Any, right: Any) -> Any:
    """Lane-wise sum."""
    return _VECTOR(left, right), lambda context, builder, signature, args: builder.fadd(*args)


@_intrinsic
def multiply(_: Any, left: Any, right: Any) -> Any:
    """Lane-wise product."""
    return _VECTOR(left, right), lambda context, builder, signature, args: builder.fmul(*args)


def _repeat(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_LANES(None), number, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, GROUP)(None))


@_intrinsic
def spread(_: Any, number: Any) -> Any:
    """One number in every lane."""
    return _VECTOR(types.float64), lambda context, builder, signature, args: _repeat(builder, args[0])


@_intrinsic
def load_spread(_: Any, array: Any, position: Any) -> Any:
    """The number at `position` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _repeat(builder, builder.load(_address(context, builder, signature, args)))

    return _VECTOR(array, types.int64), emit


@_intrinsic
def load_word(_: Any, array: Any, position: Any) -> Any:
    """Eight bytes at any alignment, the first one lowest."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), typ=ir.IntType(64), align=1)

    return types.int64(array, types.int64), emit


@_intrinsic
def prefetch(_: Any, array: Any, position: Any) -> Any:
    """Ask for a cache line ahead of its use; harmless past the end of the array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        builder.call(function, [address, _INT32(0), _INT32(3), _INT32(1)])

    return types.void(array, types.int64), emit


def _bit_count(emit: Callable[[Any, Any], Any]) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, args: emit(builder, args[0])


@_intrinsic
def count_ones(_: Any, word: Any) -> Any:
    """The number of set bits."""
    return _bit_count(lambda builder, value: builder.ctpop(value))


@_intrinsic
def lowest_one(_: Any, word: Any) -> Any:
    """The position of the lowest set bit; 64 if there is none."""
    return _bit_count(lambda builder, value: builder.cttz(value, ir.IntType(1)(0)))
