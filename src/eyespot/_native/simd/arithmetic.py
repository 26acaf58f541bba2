"""Lane by lane arithmetic, beyond the operators."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types

from eyespot._native.simd.vector_type import (
    Vec,
    broadcast,
    call_llvm,
    common_type,
    compare,
    operation,
    pick,
)


def _lanewise(build: Callable[..., Any], *operands: Any) -> Any:
    vec = common_type(*operands)
    if vec is None:
        raise TypeError(f"these operands do not agree: {operands}")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(args, operands, strict=True)
        return build(builder, vec, *(broadcast(context, builder, *pair, vec) for pair in pairs))

    return vec(*operands), emit


def _llvm(name: str, signed_name: str | None = None) -> Callable[..., Any]:
    def build(builder: Any, vec: Vec, *operands: Any) -> Any:
        return call_llvm(builder, (vec.signed and signed_name) or name, vec, list(operands))

    return build


def extreme(symbol: str) -> Callable[..., Any]:
    return lambda builder, vec, a, b: builder.select(compare(builder, vec, symbol, a, b), a, b)


def _widened(builder: Any, vec: Vec, *operands: Any) -> list[Any]:
    wide = ir.VectorType(ir.IntType(2 * vec.dtype.bitwidth), vec.lanes)
    return [(builder.sext if vec.signed else builder.zext)(value, wide) for value in operands]


@operation
def minimum(_: Any, a: Any, b: Any) -> Any:
    """The smaller of each pair; `b` where `a` is NaN."""
    return _lanewise(extreme("<"), a, b)


@operation
def maximum(_: Any, a: Any, b: Any) -> Any:
    """The larger of each pair; `b` where `a` is NaN."""
    return _lanewise(extreme(">"), a, b)


@operation
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c` for floats, in one instruction."""
    return _lanewise(_llvm("fmuladd"), a, b, c)


@operation
def sqrt(_: Any, vec: Any) -> Any:
    return _lanewise(_llvm("sqrt"), vec)


@operation
def floor(_: Any, vec: Any) -> Any:
    return _lanewise(_llvm("floor"), vec)


@operation
def rint(_: Any, vec: Any) -> Any:
    """Round half to even."""
    return _lanewise(_llvm("rint"), vec)


@operation
def add_saturated(_: Any, a: Any, b: Any) -> Any:
    return _lanewise(_llvm("uadd.sat", "sadd.sat"), a, b)


@operation
def subtract_saturated(_: Any, a: Any, b: Any) -> Any:
    return _lanewise(_llvm("usub.sat", "ssub.sat"), a, b)


@operation
def average(_: Any, a: Any, b: Any) -> Any:
    """`(a + b + 1) >> 1` without overflow; one instruction for u8 and u16."""

    def build(builder: Any, vec: Vec, a: Any, b: Any) -> Any:
        total = builder.add(*_widened(builder, vec, a, b))
        one = total.type([1] * vec.lanes)
        return builder.trunc(builder.lshr(builder.add(total, one), one), a.type)

    return _lanewise(build, a, b)


@operation
def multiply_high(_: Any, a: Any, b: Any) -> Any:
    """The upper half of each product; one instruction for u16 and i16."""

    def build(builder: Any, vec: Vec, a: Any, b: Any) -> Any:
        product = builder.mul(*_widened(builder, vec, a, b))
        shift = product.type([vec.dtype.bitwidth] * vec.lanes)
        return builder.trunc(builder.lshr(product, shift), a.type)

    return _lanewise(build, a, b)


@operation
def dot_pairs(_: Any, a: Any, b: Any) -> Any:
    """`a[0] * b[0] + a[1] * b[1]` and so on: two i16 vectors give half as many i32 lanes."""
    if a != b or a.dtype != types.int16:
        raise TypeError("dot_pairs takes two i16 vectors")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        product = builder.mul(*_widened(builder, a, *args))
        even, odd = (pick(builder, product, product, range(i, a.lanes, 2)) for i in (0, 1))
        return builder.add(even, odd)

    return Vec(types.int32, a.lanes // 2)(a, b), emit


@operation
def where(_: Any, mask: Any, yes: Any, no: Any) -> Any:
    """`yes` or `no` by lane. Of two scalars, `yes` gives the type."""
    vec = yes if isinstance(yes, Vec) else no if isinstance(no, Vec) else Vec(yes, mask.lanes)
    if common_type(vec, yes, no) is None or mask != vec.mask:
        raise TypeError(f"these operands do not agree: {mask, yes, no}")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b = (broadcast(context, builder, args[i], signature.args[i], vec) for i in (1, 2))
        return builder.select(args[0], a, b)

    return vec(mask, yes, no), emit
