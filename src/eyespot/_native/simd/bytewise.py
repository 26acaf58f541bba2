"""Dot products of bytes, and the way from their wide sums back to bytes."""

from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from eyespot._native.simd.vector_type import Vec, call_named, operation, pick
from eyespot._native.target import AVX2, AVX512, VNNI

_GROUP = 16
"""x86 interleaves and packs within groups of this many bytes."""
# The names of instructions, by the bytes in a register.
_MULTIPLY_PAIRS = {
    **({16: "x86.ssse3.pmadd.ub.sw.128", 32: "x86.avx2.pmadd.ub.sw"} if AVX2 else {}),
    **({64: "x86.avx512.pmaddubs.w.512"} if AVX512 else {}),
}
_PACK_WORDS = {
    **({16: "x86.sse2.packsswb.128", 32: "x86.avx2.packsswb"} if AVX2 else {}),
    **({64: "x86.avx512.packsswb.512"} if AVX512 else {}),
}
_PACK_DOUBLE_WORDS = {32: "x86.avx2.packssdw", 64: "x86.avx512.packssdw.512"}


def _pair_sums(builder: Any, a: Any, b: Any, wide: int) -> Any:
    kind = ir.VectorType(ir.IntType(wide), a.type.count)
    product = builder.mul(builder.sext(a, kind), builder.sext(b, kind))
    return builder.add(*(pick(builder, product, product, range(i, kind.count, 2)) for i in (0, 1)))


def _byte_pair_sums(builder: Any, a: Any, b: Any) -> Any:
    if name := _MULTIPLY_PAIRS.get(a.type.count):
        return call_named(builder, name, ir.VectorType(ir.IntType(16), a.type.count // 2), a, b)
    return _pair_sums(builder, a, b, 16)


def _add_byte_products(builder: Any, sums: Any, factors: list[tuple[Any, Any]]) -> Any:
    """`sums` plus each four bytes' dot product, for all pairs of a u8 and an i8 vector."""
    count = 4 * sums.type.count
    native = (AVX512 and count == 64) or (AVX2 and count == 32)
    if native and VNNI:
        for a, b in factors:
            sums = call_named(builder, f"x86.avx512.vpdpbusd.{8 * count}", sums.type, sums, a, b)
        return sums
    words = ir.VectorType(ir.IntType(16), count // 2)
    pairs = reduce(builder.add, (_byte_pair_sums(builder, a, b) for a, b in factors))
    if not native:
        return builder.add(sums, _pair_sums(builder, pairs, words([1] * words.count), 32))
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


def _clipped(builder: Any, values: Any, low: int, high: int) -> Any:
    for symbol, limit in ((">", low), ("<", high)):
        limits = values.type([limit] * values.type.count)
        values = builder.select(builder.icmp_signed(symbol, values, limits), values, limits)
    return values


def _packed_words(builder: Any, low: Any, high: Any) -> Any:
    """Two i16 vectors as bytes of 0..127: eight of `low`, eight of `high`, and so on."""
    half, octets = _GROUP // 2, ir.VectorType(ir.IntType(8), 2 * low.type.count)
    if name := _PACK_WORDS.get(octets.count):
        return _clipped(builder, call_named(builder, name, octets, low, high), 0, 127)
    starts = (side + at for at in range(0, low.type.count, half) for side in (0, low.type.count))
    words = pick(builder, low, high, (start + i for start in starts for i in range(half)))
    return builder.trunc(_clipped(builder, words, 0, 127), octets)


@operation
def weigh_pairs(_: Any, a: Any, b: Any, weights: Any) -> Any:
    """`a * p + b * q` in i16, for u8 under 128 and i8 weights, as a tuple of two half vectors.

    The first has lanes 0 to 7 of every 16, and the second the others. So has the tuple `weights`,
    in which `p` and `q` alternate.
    """
    if (a, b, weights.dtype) != (*[Vec(types.uint8, a.lanes)] * 2, Vec(types.int8, a.lanes)):
        raise TypeError("weigh_pairs takes two u8 vectors, and a pair of i8 vectors as long")
    low = [i // _GROUP * _GROUP + i % _GROUP // 2 + i % 2 * a.lanes for i in range(a.lanes)]
    orders = low, [lane + _GROUP // 2 for lane in low]

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        halves = [
            _byte_pair_sums(builder, pick(builder, args[0], args[1], order), own)
            for order, own in zip(orders, cgutils.unpack_tuple(builder, args[2]), strict=True)
        ]
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(Vec(types.int16, a.lanes // 2), 2)(a, b, weights), emit


@operation
def join_halves(_: Any, low: Any, high: Any) -> Any:
    """The halves of `weigh_pairs` as one u8 vector in the first order, clipped to 0..127."""
    if low != high or low.dtype != types.int16:
        raise TypeError("join_halves takes two i16 vectors")
    signature = Vec(types.uint8, 2 * low.lanes)(low, high)
    return signature, lambda _, builder, __, args: _packed_words(builder, *args)


@operation
def to_seven_bits(_: Any, four: Any) -> Any:
    """A tuple of four f32 vectors as u8: cut toward zero, and clipped to 0..127.

    Values beyond the range of i32 give any such byte.
    """
    lanes = four.dtype.lanes
    narrow = Vec(types.uint8, lanes)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.VectorType(ir.IntType(32), lanes)
        whole = [builder.fptosi(each, kind) for each in cgutils.unpack_tuple(builder, args[0])]
        if 4 * lanes in _PACK_WORDS:  # LLVM would narrow each register apart.
            name, words = _PACK_DOUBLE_WORDS[4 * lanes], ir.VectorType(ir.IntType(16), 2 * lanes)
            pairs = (call_named(builder, name, words, *whole[i : i + 2]) for i in (0, 2))
            quads = builder.bitcast(_packed_words(builder, *pairs), kind)
            order = [n + 4 * group for n in range(4) for group in range(lanes // 4)]
            octets = ir.VectorType(ir.IntType(8), 4 * lanes)
            packed = builder.bitcast(pick(builder, quads, quads, order), octets)
            spans = (range(n * lanes, (n + 1) * lanes) for n in range(4))
            parts = [pick(builder, packed, packed, span) for span in spans]
        else:
            octets = context.get_value_type(narrow)
            parts = [builder.trunc(_clipped(builder, each, 0, 127), octets) for each in whole]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(narrow, 4)(four), emit
