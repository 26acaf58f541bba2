"""Moving lanes within and between vectors."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from eyespot._native.simd.vector_type import INDEX, Vec, call_named, constant, operation, pick
from eyespot._native.target import AVX2, AVX512, NEON


@operation
def take(_: Any, vec: Any, start: Any, step: Any, lanes: Any) -> Any:
    """`vec[start::step][:lanes]`, for constant arguments."""
    order = [constant(start) + i * constant(step) for i in range(constant(lanes))]
    signature = Vec(vec.dtype, len(order))(vec, start, step, lanes)
    return signature, lambda _, builder, __, args: pick(builder, args[0], args[0], order)


@operation
def join(_: Any, a: Any, b: Any) -> Any:
    """The lanes of `a`, then those of `b`."""
    order = range(2 * a.lanes)
    return Vec(a.dtype, len(order))(a, a), lambda _, builder, __, args: pick(
        builder, args[0], args[1], order
    )


@operation
def interleave(_: Any, a: Any, b: Any) -> Any:
    """`a[0], b[0], a[1], b[1]` and so on."""
    order = [i // 2 + i % 2 * a.lanes for i in range(2 * a.lanes)]
    return Vec(a.dtype, len(order))(a, a), lambda _, builder, __, args: pick(
        builder, args[0], args[1], order
    )


def _select_lanes(builder: Any, source: Any, indices: list[Any]) -> Any:
    # LLVM turns this pattern into one shuffle or table look-up.
    result = ir.VectorType(source.type.element, len(indices))(ir.Undefined)
    for position, index in enumerate(indices):
        element = builder.extract_element(source, index)
        result = builder.insert_element(result, element, INDEX(position))
    return result


@operation
def shuffle(_: Any, a: Any, b: Any, order: Any) -> Any:
    """Lanes picked from `join(a, b)` by a constant tuple, which may have any length."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        both = pick(builder, args[0], args[1], range(2 * a.lanes))
        return _select_lanes(builder, both, cgutils.unpack_tuple(builder, args[2]))

    return Vec(a.dtype, len(order))(a, a, order), emit


def _look_up(builder: Any, table: Any, indices: Any, group: int, native: dict[int, str]) -> Any:
    """Permute within each group of lanes, by the widest instruction that the target has."""
    count = table.type.count
    if count in native:
        return call_named(builder, native[count], table.type, table, indices)
    if count == group:
        lanes = [builder.extract_element(indices, INDEX(i)) for i in range(count)]
        return _select_lanes(builder, table, lanes)
    halves = [
        _look_up(
            builder,
            pick(builder, table, table, h),
            pick(builder, indices, indices, h),
            group,
            native,
        )
        for h in (range(count // 2), range(count // 2, count))
    ]
    return pick(builder, halves[0], halves[1], range(count))


_BYTE_LOOK_UPS = {
    **({16: "aarch64.neon.tbl1.v16i8"} if NEON else {}),
    **({16: "x86.ssse3.pshuf.b.128", 32: "x86.avx2.pshuf.b"} if AVX2 else {}),
    **({64: "x86.avx512.pshuf.b.512"} if AVX512 else {}),
}
_WORD_LOOK_UPS = {
    **({8: "x86.avx2.permd"} if AVX2 else {}),
    **({16: "x86.avx512.permvar.si.512"} if AVX512 else {}),
}


@operation
def permute_bytes(_: Any, vec: Any, indices: Any) -> Any:
    """`vec[indices]` within each group of 16 byte lanes; the u8 indices must be under 16."""
    if vec.dtype.bitwidth != 8 or indices != Vec(types.uint8, vec.lanes):
        raise TypeError("permute_bytes takes two byte vectors of one length")
    return vec(vec, indices), lambda _, b, __, args: _look_up(
        b, args[0], args[1], 16, _BYTE_LOOK_UPS
    )


@operation
def permute(_: Any, vec: Any, indices: Any) -> Any:
    """`vec[indices]` for 32-bit lanes and i32 indices; one instruction for a register on x86."""
    if vec.dtype.bitwidth != 32 or indices != Vec(types.int32, vec.lanes):
        raise TypeError("permute takes two vectors of 32-bit lanes, of one length")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words = builder.bitcast(args[0], args[1].type)
        moved = _look_up(builder, words, args[1], vec.lanes, _WORD_LOOK_UPS)
        return builder.bitcast(moved, args[0].type)

    return vec(vec, indices), emit
