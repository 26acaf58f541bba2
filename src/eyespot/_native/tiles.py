"""Moving short runs of memory: gathering them, and transposing tiles of bytes."""

from typing import Any

from numba import types

from eyespot._native.simd import _address, _constant, _operation
from eyespot._native.vector_type import INDEX, Vec, pick

TILE = 16


def _run(context: Any, builder: Any, kind: Any, array: Any, index: Any, lanes: int) -> Any:
    run = context.get_value_type(Vec(kind.dtype, lanes))
    return builder.bitcast(_address(context, builder, kind, array, index, lanes), run.as_pointer())


def _joined(builder: Any, runs: list[Any]) -> Any:
    while len(runs) > 1:
        order = range(2 * runs[0].type.count)
        runs = [pick(builder, a, b, order) for a, b in zip(runs[::2], runs[1::2], strict=True)]
    return runs[0]


@_operation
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


@_operation
def transpose_tiles(_: Any, source: Any, start: Any, target: Any, end: Any, tiles: Any) -> Any:
    """Transpose a constant number of 16 by 16 tiles of bytes from one array into another.

    `start` and `end` each hold three integers: the index of the first tile, the step from row to
    row and the step from tile to tile.
    """
    count, place = _constant(tiles), types.UniTuple(types.intp, 3)
    width = TILE * count
    # Four rounds of interleaving rows eight apart rotate the bits of an index by four places.
    low = [i // TILE * TILE + i % TILE // 2 + i % 2 * width for i in range(width)]
    high = [lane + TILE // 2 for lane in low]

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def row_of(side: int, row: int, tile: int) -> Any:
            first, down, across = (builder.extract_value(args[side + 1], i) for i in range(3))
            steps = builder.mul(down, down.type(row)), builder.mul(across, across.type(tile))
            index = builder.add(first, builder.add(*steps))
            return _run(context, builder, signature.args[side], args[side], index, TILE)

        rows = [
            _joined(builder, [builder.load(row_of(0, row, tile), align=1) for tile in range(count)])
            for row in range(TILE)
        ]
        for _ in range(4):
            pairs = zip(rows[: TILE // 2], rows[TILE // 2 :], strict=True)
            rows = [pick(builder, a, b, order) for a, b in pairs for order in (low, high)]
        for row, values in enumerate(rows):
            for tile in range(count):
                piece = pick(builder, values, values, range(tile * TILE, (tile + 1) * TILE))
                builder.store(piece, row_of(2, row, tile), align=1)

    return types.void(source, place, target, place, tiles), emit
