"""Lane by lane arithmetic and dot products, beyond the operators."""

from collections.abc import Callable
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from eyespot._native.simd.vector_type import (
    Vec,
    broadcast,
    call_llvm,
    call_named,
    common_type,
    compare,
    operation,
    pick,
)
from eyespot._native.target import AVX2, AVX512, VNNI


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


def _pair_sums(builder: Any, a: Any, b: Any, wide: int) -> Any:
    kind = ir.VectorType(ir.IntType(wide), a.type.count)
    product = builder.mul(builder.sext(a, kind), builder.sext(b, kind))
    return builder.add(*(pick(builder, product, product, range(i, kind.count, 2)) for i in (0, 1)))


def _add_byte_products(builder: Any, sums: Any, factors: list[tuple[Any, Any]]) -> Any:
    """`sums` plus each four bytes' dot product, for all pairs of a u8 and an i8 vector."""
    count = 4 * sums.type.count
    native = (AVX512 and count == 64) or (AVX2 and count == 32)
    if native and VNNI:
        for a, b in factors:
            sums = call_named(builder, f"x86.avx512.vpdpbusd.{8 * count}", sums.type, sums, a, b)
        return sums
    words = ir.VectorType(ir.IntType(16), count // 2)
    if not native:
        pairs = reduce(builder.add, (_pair_sums(builder, a, b, 16) for a, b in factors))
        return builder.add(sums, _pair_sums(builder, pairs, words([1] * words.count), 32))
    name = "x86.avx512.pmaddubs.w.512" if count == 64 else "x86.avx2.pmadd.ub.sw"
    pairs = reduce(builder.add, (call_named(builder, name, words, a, b) for a, b in factors))
    name = "x86.avx512.pmaddw.d.512" if count == 64 else "x86.avx2.pmadd.wd"
    return builder.add(sums, call_named(builder, name, sums.type, pairs, words([1] * words.count)))


def _check_bytes(sums: Any, a: Any, b: Any) -> None:
    count = 4 * sums.lanes
    if (sums.dtype, a, b) != (types.int32, Vec(types.uint8, count), Vec(types.int8, count)):
        raise TypeError("this takes i32 lanes, and four times as many of u8 and of i8")


@operation
def add_quads(_: Any, sums: Any, a: Any, b: Any) -> Any:
    """`sums` (i32) plus the dot product of each four bytes: `a` is u8 under 128, `b` is i8."""
    _check_bytes(sums, a, b)
    return sums(sums, a, b), lambda _, builder, __, args: _add_byte_products(
        builder, args[0], [(args[1], args[2])]
    )


@operation
def add_many_quads(_: Any, sums: Any, a: Any, b: Any) -> Any:
    """`add_quads` for each pair from two tuples of vectors, with fewer instructions.

    The products of the first two bytes of a lane, summed over the tuples, must fit an i16. So
    must those of the last two.
    """
    _check_bytes(sums, a.dtype, b.dtype)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        both = (cgutils.unpack_tuple(builder, each) for each in args[1:])
        return _add_byte_products(builder, args[0], list(zip(*both, strict=True)))

    return sums(sums, a, b), emit


@operation
def to_seven_bits(_: Any, four: Any) -> Any:
    """A tuple of four f32 vectors as u8: cut toward zero, and clipped to 0..127.

    Values beyond the range of i32 give any such byte.
    """
    lanes = four.dtype.lanes
    narrow = Vec(types.uint8, lanes)

    def clipped(builder: Any, values: Any, low: int, high: int) -> Any:
        for symbol, limit in ((">", low), ("<", high)):
            limits = values.type([limit] * values.type.count)
            values = builder.select(builder.icmp_signed(symbol, values, limits), values, limits)
        return values

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.VectorType(ir.IntType(32), lanes)
        whole = [builder.fptosi(each, kind) for each in cgutils.unpack_tuple(builder, args[0])]
        if AVX2 and lanes == 8:  # LLVM would narrow each half of each register apart.
            words, octets = ir.VectorType(ir.IntType(16), 16), ir.VectorType(ir.IntType(8), 32)
            pairs = [
                call_named(builder, "x86.avx2.packssdw", words, *whole[i : i + 2]) for i in (0, 2)
            ]
            packed = clipped(
                builder, call_named(builder, "x86.avx2.packsswb", octets, *pairs), 0, 127
            )
            orders = ([4 * n + i % 4 + i // 4 * 16 for i in range(8)] for n in range(4))
            parts = [pick(builder, packed, packed, order) for order in orders]
        else:
            octets = context.get_value_type(narrow)
            parts = [builder.trunc(clipped(builder, each, 0, 127), octets) for each in whole]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(narrow, 4)(four), emit
