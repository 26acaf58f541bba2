"""Making vectors, and changing their type."""

from typing import Any

from eyespot._native.simd.vector_type import (
    Vec,
    broadcast,
    constant,
    operation,
)


@operation
def splat(_: Any, value: Any, lanes: Any) -> Any:
    """`value` in every lane, with its own type: `splat(f32(0), LANES32)`."""
    vec = Vec(value, constant(lanes))
    return vec(value, lanes), lambda c, builder, _, args: broadcast(c, builder, args[0], value, vec)


@operation
def iota(_: Any, dtype: Any, lanes: Any) -> Any:
    """0, 1, 2 and so on."""
    vec = Vec(dtype.dtype, constant(lanes))
    return vec(dtype, lanes), lambda c, *_: c.get_value_type(vec)(list(range(vec.lanes)))


@operation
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


@operation
def reinterpret(_: Any, vec: Any, dtype: Any) -> Any:
    """The same bits as lanes of another type (little-endian); the lane count follows."""
    target = Vec(dtype.dtype, vec.lanes * vec.dtype.bitwidth // dtype.dtype.bitwidth)
    return target(vec, dtype), lambda c, b, _, args: b.bitcast(args[0], c.get_value_type(target))
