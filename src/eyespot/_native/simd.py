"""Explicit vectors for kernels: one source compiles to AVX-512, AVX2 and NEON.

A vector has any element type and any constant number of lanes. `LANES8`, `LANES16`, `LANES32` and
`LANES64` fill one register with elements of that many bits; wider vectors take several registers.
Vectors have `+ - * / & | ^ << >> ~ abs` and comparisons, which give masks. Lane counts and lane
orders must be literals or module-level constants, not expressions.

Memory is addressed by element index into a contiguous array of any shape. Nothing is checked
unless NUMBA_BOUNDSCHECK=1, so callers pad their buffers for the last, partly used vector.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.extending import intrinsic

from eyespot._native.target import AVX2, AVX512, NEON, VECTOR_BYTES
from eyespot._native.vector_type import INDEX, Vec, broadcast, call_llvm, common_type, compare, pick

LANES8, LANES16, LANES32, LANES64 = (VECTOR_BYTES // size for size in (1, 2, 4, 8))

Vector = Any
"""For annotating `@inline` helpers."""


def _operation(typer: Callable[..., Any]) -> Callable[..., Any]:
    return intrinsic(prefer_literal=True)(typer)  # type: ignore[no-any-return]


def _constant(given: Any) -> int:
    if not isinstance(given, types.IntegerLiteral):
        raise TypeError("a lane count must be a literal or a module-level constant")
    return int(given.literal_value)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any, lanes: int) -> Any:
    if kind.layout != "C":
        raise TypeError("vectors need a contiguous array")
    view = context.make_array(kind)(context, builder, array)
    if config.BOUNDSCHECK:
        beyond = builder.icmp_signed(">", builder.add(index, index.type(lanes)), view.nitems)
        outside = builder.or_(beyond, builder.icmp_signed("<", index, index.type(0)))
        with cgutils.if_unlikely(builder, outside):
            context.call_conv.return_user_exc(builder, IndexError, ("vector out of bounds",))
    return builder.gep(view.data, [index], inbounds=True)


# Memory


@_operation
def load(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """`array.flat[index : index + lanes]`."""
    vec = Vec(array.dtype, _constant(lanes))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, array, args[0], args[1], vec.lanes)
        pointer = builder.bitcast(address, context.get_value_type(vec).as_pointer())
        return builder.load(pointer, align=1)

    return vec(array, types.intp, lanes), emit


@_operation
def store(_: Any, array: Any, index: Any, vec: Any) -> Any:
    """`array.flat[index : index + lanes] = vec`; the element types must agree."""
    if not array.mutable or vec.dtype != array.dtype:
        raise TypeError(f"cannot store {vec} in {array}")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, array, args[0], args[1], vec.lanes)
        builder.store(args[2], builder.bitcast(address, args[2].type.as_pointer()), align=1)

    return types.void(array, types.intp, vec), emit


@_operation
def item(_: Any, array: Any, index: Any) -> Any:
    """`array.flat[index]`, without the cost of allowing negative indices."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, array, args[0], args[1], 1)
        return context.unpack_value(builder, array.dtype, address)

    return array.dtype(array, types.intp), emit


@_operation
def put(_: Any, array: Any, index: Any, value: Any) -> Any:
    """`array.flat[index] = value`, likewise."""
    if not array.mutable:
        raise TypeError(f"cannot store in {array}")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, array, args[0], args[1], 1)
        element = context.cast(builder, args[2], value, array.dtype)
        context.pack_value(builder, array.dtype, element, address)

    return types.void(array, types.intp, value), emit


@_operation
def gather(_: Any, array: Any, indices: Any) -> Any:
    """`array.flat[indices]`, as one load per lane: keep it out of the hottest loops."""
    vec = Vec(array.dtype, indices.lanes)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = context.get_value_type(vec)(ir.Undefined)
        for position in map(INDEX, range(vec.lanes)):
            index = builder.extract_element(args[1], position)
            index = context.cast(builder, index, indices.dtype, types.intp)
            element = builder.load(_address(context, builder, array, args[0], index, 1))
            result = builder.insert_element(result, element, position)
        return result

    return vec(array, indices), emit


# Making and converting


@_operation
def splat(_: Any, value: Any, lanes: Any) -> Any:
    """`value` in every lane, with its own type: `splat(f32(0), LANES32)`."""
    vec = Vec(value, _constant(lanes))
    return vec(value, lanes), lambda c, builder, _, args: broadcast(c, builder, args[0], value, vec)


@_operation
def iota(_: Any, dtype: Any, lanes: Any) -> Any:
    """0, 1, 2 and so on."""
    vec = Vec(dtype.dtype, _constant(lanes))
    return vec(dtype, lanes), lambda c, *_: c.get_value_type(vec)(list(range(vec.lanes)))


@_operation
def convert(_: Any, vec: Any, dtype: Any) -> Any:
    """Each lane as another type. Narrowing wraps; floats are cut toward zero and must fit."""
    target = Vec(dtype.dtype, vec.lanes)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = context.get_value_type(target)
        growth = target.dtype.bitwidth - getattr(vec.dtype, "bitwidth", 1)
        if vec.floating and not target.floating:
            return (builder.fptosi if target.signed else builder.fptoui)(args[0], result)
        if target.floating and not vec.floating:
            return (builder.sitofp if vec.signed else builder.uitofp)(args[0], result)
        if growth > 0:
            widen = builder.fpext if vec.floating else builder.sext if vec.signed else builder.zext
            return widen(args[0], result)
        if growth < 0:
            return (builder.fptrunc if vec.floating else builder.trunc)(args[0], result)
        return args[0]

    return target(vec, dtype), emit


@_operation
def reinterpret(_: Any, vec: Any, dtype: Any) -> Any:
    """The same bits as lanes of another type (little-endian); the lane count follows."""
    target = Vec(dtype.dtype, vec.lanes * vec.dtype.bitwidth // dtype.dtype.bitwidth)
    return target(vec, dtype), lambda c, b, _, args: b.bitcast(args[0], c.get_value_type(target))


# Arithmetic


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


def _extreme(symbol: str) -> Callable[..., Any]:
    return lambda builder, vec, a, b: builder.select(compare(builder, vec, symbol, a, b), a, b)


def _widened(builder: Any, vec: Vec, *operands: Any) -> list[Any]:
    wide = ir.VectorType(ir.IntType(2 * vec.dtype.bitwidth), vec.lanes)
    return [(builder.sext if vec.signed else builder.zext)(value, wide) for value in operands]


@_operation
def minimum(_: Any, a: Any, b: Any) -> Any:
    """The smaller of each pair; `b` where `a` is NaN."""
    return _lanewise(_extreme("<"), a, b)


@_operation
def maximum(_: Any, a: Any, b: Any) -> Any:
    """The larger of each pair; `b` where `a` is NaN."""
    return _lanewise(_extreme(">"), a, b)


@_operation
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c` for floats, in one instruction."""
    return _lanewise(_llvm("fmuladd"), a, b, c)


@_operation
def sqrt(_: Any, vec: Any) -> Any:
    return _lanewise(_llvm("sqrt"), vec)


@_operation
def floor(_: Any, vec: Any) -> Any:
    return _lanewise(_llvm("floor"), vec)


@_operation
def rint(_: Any, vec: Any) -> Any:
    """Round half to even."""
    return _lanewise(_llvm("rint"), vec)


@_operation
def add_saturated(_: Any, a: Any, b: Any) -> Any:
    return _lanewise(_llvm("uadd.sat", "sadd.sat"), a, b)


@_operation
def subtract_saturated(_: Any, a: Any, b: Any) -> Any:
    return _lanewise(_llvm("usub.sat", "ssub.sat"), a, b)


@_operation
def average(_: Any, a: Any, b: Any) -> Any:
    """`(a + b + 1) >> 1` without overflow; one instruction for u8 and u16."""

    def build(builder: Any, vec: Vec, a: Any, b: Any) -> Any:
        total = builder.add(*_widened(builder, vec, a, b))
        one = total.type([1] * vec.lanes)
        return builder.trunc(builder.lshr(builder.add(total, one), one), a.type)

    return _lanewise(build, a, b)


@_operation
def multiply_high(_: Any, a: Any, b: Any) -> Any:
    """The upper half of each product; one instruction for u16 and i16."""

    def build(builder: Any, vec: Vec, a: Any, b: Any) -> Any:
        product = builder.mul(*_widened(builder, vec, a, b))
        shift = product.type([vec.dtype.bitwidth] * vec.lanes)
        return builder.trunc(builder.lshr(product, shift), a.type)

    return _lanewise(build, a, b)


@_operation
def dot_pairs(_: Any, a: Any, b: Any) -> Any:
    """`a[0] * b[0] + a[1] * b[1]` and so on: two i16 vectors give half as many i32 lanes."""
    if a != b or a.dtype != types.int16:
        raise TypeError("dot_pairs takes two i16 vectors")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        product = builder.mul(*_widened(builder, a, *args))
        even, odd = (pick(builder, product, product, range(i, a.lanes, 2)) for i in (0, 1))
        return builder.add(even, odd)

    return Vec(types.int32, a.lanes // 2)(a, b), emit


@_operation
def where(_: Any, mask: Any, yes: Any, no: Any) -> Any:
    """`yes` or `no` by lane. Of two scalars, `yes` gives the type."""
    vec = yes if isinstance(yes, Vec) else no if isinstance(no, Vec) else Vec(yes, mask.lanes)
    if common_type(vec, yes, no) is None or mask != vec.mask:
        raise TypeError(f"these operands do not agree: {mask, yes, no}")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b = (broadcast(context, builder, args[i], signature.args[i], vec) for i in (1, 2))
        return builder.select(args[0], a, b)

    return vec(mask, yes, no), emit


# From vectors to scalars


@_operation
def bits(_: Any, mask: Any) -> Any:
    """A mask of up to 64 lanes as an integer, lane 0 in bit 0. Lane 63 is the sign."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(mask.lanes)), ir.IntType(64))

    return types.int64(mask), emit


@_operation
def lowest_bit(_: Any, value: Any) -> Any:
    """The position of an integer's lowest set bit; `value &= value - 1` clears it."""
    return types.int64(types.int64), lambda _, b, __, args: b.cttz(args[0], ir.IntType(1)(0))


@_operation
def count_bits(_: Any, value: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, args: builder.ctpop(args[0])


@_operation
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


@_operation
def total(_: Any, vec: Any) -> Any:
    """The sum of the lanes (a power of two of them), in their own type."""
    return _fold(
        lambda builder, vec, a, b: (builder.fadd if vec.floating else builder.add)(a, b), vec
    )


@_operation
def largest(_: Any, vec: Any) -> Any:
    return _fold(_extreme(">"), vec)


@_operation
def smallest(_: Any, vec: Any) -> Any:
    return _fold(_extreme("<"), vec)


# Moving lanes


@_operation
def take(_: Any, vec: Any, start: Any, step: Any, lanes: Any) -> Any:
    """`vec[start::step][:lanes]`, for constant arguments."""
    order = [_constant(start) + i * _constant(step) for i in range(_constant(lanes))]
    signature = Vec(vec.dtype, len(order))(vec, start, step, lanes)
    return signature, lambda _, builder, __, args: pick(builder, args[0], args[0], order)


@_operation
def join(_: Any, a: Any, b: Any) -> Any:
    """The lanes of `a`, then those of `b`."""
    order = range(2 * a.lanes)
    return Vec(a.dtype, len(order))(a, a), lambda _, builder, __, args: pick(
        builder, args[0], args[1], order
    )


@_operation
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


@_operation
def shuffle(_: Any, a: Any, b: Any, order: Any) -> Any:
    """Lanes picked from `join(a, b)` by a constant tuple, which may have any length."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        both = pick(builder, args[0], args[1], range(2 * a.lanes))
        return _select_lanes(builder, both, cgutils.unpack_tuple(builder, args[2]))

    return Vec(a.dtype, len(order))(a, a, order), emit


def _call_target(builder: Any, name: str, table: Any, indices: Any) -> Any:
    kind = ir.FunctionType(table.type, [table.type, indices.type])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}")
    return builder.call(function, [table, indices])


def _look_up(builder: Any, table: Any, indices: Any, group: int, native: dict[int, str]) -> Any:
    """Permute within each group of lanes, by the widest instruction that the target has."""
    count = table.type.count
    if count in native:
        return _call_target(builder, native[count], table, indices)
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


@_operation
def permute_bytes(_: Any, vec: Any, indices: Any) -> Any:
    """`vec[indices]` within each group of 16 byte lanes; the u8 indices must be under 16."""
    if vec.dtype.bitwidth != 8 or indices != Vec(types.uint8, vec.lanes):
        raise TypeError("permute_bytes takes two byte vectors of one length")
    return vec(vec, indices), lambda _, b, __, args: _look_up(
        b, args[0], args[1], 16, _BYTE_LOOK_UPS
    )


@_operation
def permute(_: Any, vec: Any, indices: Any) -> Any:
    """`vec[indices]` for 32-bit lanes and i32 indices; one instruction for a register on x86."""
    if vec.dtype.bitwidth != 32 or indices != Vec(types.int32, vec.lanes):
        raise TypeError("permute takes two vectors of 32-bit lanes, of one length")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words = builder.bitcast(args[0], args[1].type)
        moved = _look_up(builder, words, args[1], vec.lanes, _WORD_LOOK_UPS)
        return builder.bitcast(moved, args[0].type)

    return vec(vec, indices), emit
