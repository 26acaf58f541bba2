"""Loads, stores, gathers and transposes."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, config

from eyespot._native.simd.vector_type import (
    INDEX,
    Vec,
    broadcast,
    constant,
    operation,
    pick,
)

_TILE = 16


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


def _run(context: Any, builder: Any, kind: Any, array: Any, index: Any, lanes: int) -> Any:
    """That address, as a pointer to a vector."""
    run = context.get_value_type(Vec(kind.dtype, lanes))
    return builder.bitcast(_address(context, builder, kind, array, index, lanes), run.as_pointer())


@operation
def load(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """`array.flat[index : index + lanes]`."""
    vec = Vec(array.dtype, constant(lanes))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_run(context, builder, array, args[0], args[1], vec.lanes), align=1)

    return vec(array, types.intp, lanes), emit


@operation
def store(_: Any, array: Any, index: Any, vec: Any) -> Any:
    """`array.flat[index : index + lanes] = vec`; the element types must agree."""
    if not array.mutable or vec.dtype != array.dtype:
        raise TypeError(f"cannot store {vec} in {array}")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _run(context, builder, array, args[0], args[1], vec.lanes), align=1)

    return types.void(array, types.intp, vec), emit


@operation
def item(_: Any, array: Any, index: Any) -> Any:
    """`array.flat[index]`, without the cost of allowing negative indices."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, array, args[0], args[1], 1)
        return context.unpack_value(builder, array.dtype, address)

    return array.dtype(array, types.intp), emit


@operation
def put(_: Any, array: Any, index: Any, value: Any) -> Any:
    """`array.flat[index] = value`, likewise."""
    if not array.mutable:
        raise TypeError(f"cannot store in {array}")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, array, args[0], args[1], 1)
        element = context.cast(builder, args[2], value, array.dtype)
        context.pack_value(builder, array.dtype, element, address)

    return types.void(array, types.intp, value), emit


@operation
def load_repeated(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Four bytes from `index`, repeated to fill that many lanes."""
    vec = Vec(array.dtype, constant(lanes))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, array, args[0], args[1], 4)
        word = builder.load(builder.bitcast(address, INDEX.as_pointer()), align=1)
        words = broadcast(context, builder, word, types.int32, Vec(types.int32, vec.lanes // 4))
        return builder.bitcast(words, context.get_value_type(vec))

    return vec(array, types.intp, lanes), emit


@operation
def atomic_add(_: Any, array: Any, index: Any, amount: Any) -> Any:
    """Add to an i64 that threads share, and give its value before. It orders all memory."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, array, args[0], args[1], 1)
        return builder.atomic_rmw("add", address, args[2], "seq_cst")

    return types.int64(array, types.intp, types.int64), emit


@operation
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


def _joined(builder: Any, runs: list[Any]) -> Any:
    while len(runs) > 1:
        order = range(2 * runs[0].type.count)
        runs = [pick(builder, a, b, order) for a, b in zip(runs[::2], runs[1::2], strict=True)]
    return runs[0]


@operation
def gather_pairs(_: Any, array: Any, indices: Any) -> Any:
    """The byte at each index and the one after it, as the low and high half of a u16 lane."""
    vec = Vec(types.uint16, indices.lanes)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = context.get_value_type(vec)(None)
        for position in map(INDEX, range(vec.lanes)):
            index = builder.extract_element(args[1], position)
            index = context.cast(builder, index, indices.dtype, types.intp)
            pair = builder.load(_run(context, builder, array, args[0], index, 2), align=1)
            pair = builder.bitcast(pair, result.type.element)
            result = builder.insert_element(result, pair, position)
        return result

    return vec(array, indices), emit


@operation
def transpose_tiles(_: Any, source: Any, start: Any, target: Any, end: Any, tiles: Any) -> Any:
    """Transpose a constant number of 16 by 16 tiles of bytes from one array into another.

    `start` and `end` each hold three integers: the index of the first tile, the step from row to
    row and the step from tile to tile.
    """
    count, place = constant(tiles), types.UniTuple(types.intp, 3)
    width = _TILE * count
    # Four rounds of interleaving rows eight apart rotate the bits of an index by four places.
    low = [i // _TILE * _TILE + i % _TILE // 2 + i % 2 * width for i in range(width)]
    high = [lane + _TILE // 2 for lane in low]

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def row_of(side: int, row: int, tile: int) -> Any:
            first, down, across = (builder.extract_value(args[side + 1], i) for i in range(3))
            steps = builder.mul(down, down.type(row)), builder.mul(across, across.type(tile))
            index = builder.add(first, builder.add(*steps))
            return _run(context, builder, signature.args[side], args[side], index, _TILE)

        rows = [
            _joined(builder, [builder.load(row_of(0, row, tile), align=1) for tile in range(count)])
            for row in range(_TILE)
        ]
        for _ in range(4):
            pairs = zip(rows[: _TILE // 2], rows[_TILE // 2 :], strict=True)
            rows = [pick(builder, a, b, order) for a, b in pairs for order in (low, high)]
        for row, values in enumerate(rows):
            for tile in range(count):
                piece = pick(builder, values, values, range(tile * _TILE, (tile + 1) * _TILE))
                builder.store(piece, row_of(2, row, tile), align=1)

    return types.void(source, place, target, place, tiles), emit
