"""From vectors to scalars."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types

from eyespot._native.simd.arithmetic import extreme
from eyespot._native.simd.vector_type import (
    INDEX,
    Vec,
    operation,
    pick,
)


@operation
def bits(_: Any, mask: Any) -> Any:
    """A mask of up to 64 lanes as an integer, lane 0 in bit 0. Lane 63 is the sign."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(mask.lanes)), ir.IntType(64))

    return types.int64(mask), emit


@operation
def lowest_bit(_: Any, value: Any) -> Any:
    """The position of an integer's lowest set bit; `value &= value - 1` clears it."""
    return types.int64(types.int64), lambda _, b, __, args: b.cttz(args[0], ir.IntType(1)(0))


@operation
def count_bits(_: Any, value: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, args: builder.ctpop(args[0])


@operation
def lane(_: Any, vec: Any, index: Any) -> Any:
    return vec.dtype(vec, types.intp), lambda _, builder, __, args: builder.extract_element(*args)


def _fold(build: Callable[..., Any], vec: Vec) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value, count = args[0], vec.lanes
        while count > 1:
            count //= 2
            low, high = (pick(builder, value, value, range(i, i + count)) for i in (0, count))
            value = build(builder, vec, low, high)
        return builder.extract_element(value, INDEX(0))

    return vec.dtype(vec), emit


@operation
def total(_: Any, vec: Any) -> Any:
    """The sum of the lanes (a power of two of them), in their own type."""
    return _fold(
        lambda builder, vec, a, b: (builder.fadd if vec.floating else builder.add)(a, b), vec
    )


@operation
def largest(_: Any, vec: Any) -> Any:
    return _fold(extreme(">"), vec)


@operation
def smallest(_: Any, vec: Any) -> Any:
    return _fold(extreme("<"), vec)
