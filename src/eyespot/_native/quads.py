"""Dot products of bytes, four to a lane."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from eyespot._native.simd import _operation
from eyespot._native.target import AVX2, AVX512, VNNI
from eyespot._native.vector_type import Vec, pick


def _call_named(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}")
    return builder.call(function, operands)


def _pair_sums(builder: Any, a: Any, b: Any, wide: int) -> Any:
    kind = ir.VectorType(ir.IntType(wide), a.type.count)
    product = builder.mul(builder.sext(a, kind), builder.sext(b, kind))
    return builder.add(*(pick(builder, product, product, range(i, kind.count, 2)) for i in (0, 1)))


@_operation
def add_quads(_: Any, sums: Any, a: Any, b: Any) -> Any:
    """`sums` (i32) plus the dot product of each four bytes: `a` is u8 under 128, `b` is i8."""
    count = 4 * sums.lanes
    if (sums.dtype, a, b) != (types.int32, Vec(types.uint8, count), Vec(types.int8, count)):
        raise TypeError("add_quads takes i32 lanes, and four times as many of u8 and of i8")
    native = (AVX512 and count == 64) or (AVX2 and count == 32)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if native and VNNI:
            return _call_named(builder, f"x86.avx512.vpdpbusd.{8 * count}", args[0].type, *args)
        words = ir.VectorType(ir.IntType(16), count // 2)
        if native:
            name = "x86.avx512.pmaddubs.w.512" if count == 64 else "x86.avx2.pmadd.ub.sw"
            pairs = _call_named(builder, name, words, *args[1:])
        else:
            pairs = _pair_sums(builder, args[1], args[2], 16)
        return builder.add(args[0], _pair_sums(builder, pairs, words([1] * words.count), 32))

    return sums(sums, a, b), emit
