"""Teach Numba a vector type with arithmetic, bit and comparison operators.

A scalar beside a vector takes the vector's element type, so `bytes + 1` stays in bytes and wraps.
Two vectors must have the same type.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

INDEX = ir.IntType(32)


class Vec(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype = types.unliteral(dtype)
        self.lanes = lanes
        super().__init__(f"Vec({self.dtype}x{lanes})")

    @property
    def mask(self) -> "Vec":
        return Vec(types.boolean, self.lanes)

    @property
    def floating(self) -> bool:
        return isinstance(self.dtype, types.Float)

    @property
    def signed(self) -> bool:
        return bool(getattr(self.dtype, "signed", False))


@register_model(Vec)
class _VecModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vec: Vec) -> None:
        element = manager.lookup(vec.dtype).get_value_type()
        super().__init__(manager, vec, ir.VectorType(element, vec.lanes))


def operation(typer: Callable[..., Any]) -> Callable[..., Any]:
    """Make a function for kernels from one that gives its signature and emits its code."""
    return intrinsic(prefer_literal=True)(typer)  # type: ignore[no-any-return]


def constant(given: Any) -> int:
    if not isinstance(given, types.IntegerLiteral):
        raise TypeError("a lane count must be a literal or a module-level constant")
    return int(given.literal_value)


def call_named(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    """Call the LLVM intrinsic of exactly that name."""
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}")
    return builder.call(function, operands)


def common_type(*operands: Any) -> Vec | None:
    """The one vector type among the operands, if the others are scalars that suit it."""
    vectors = {operand for operand in operands if isinstance(operand, Vec)}
    if len(vectors) != 1:
        return None
    vec = vectors.pop()
    allowed = (Vec, types.Number if vec.floating else types.Integer, types.Boolean)
    return vec if all(isinstance(operand, allowed) for operand in operands) else None


def pick(builder: Any, a: Any, b: Any, lanes: Any) -> Any:
    """The given lanes of `a` followed by `b`."""
    order = list(lanes)
    return builder.shuffle_vector(a, b, ir.VectorType(INDEX, len(order))(order))


def broadcast(context: Any, builder: Any, value: Any, given: Any, vec: Vec) -> Any:
    if isinstance(given, Vec):
        return value
    scalar = context.cast(builder, value, given, vec.dtype)
    first = builder.insert_element(context.get_value_type(vec)(ir.Undefined), scalar, INDEX(0))
    return pick(builder, first, first, [0] * vec.lanes)


def call_llvm(builder: Any, name: str, vec: Vec, operands: list[Any]) -> Any:
    """Call `llvm.<name>` in its form for this vector type."""
    suffix = f"v{vec.lanes}{'f' if vec.floating else 'i'}{vec.dtype.bitwidth}"
    return call_named(builder, f"{name}.{suffix}", operands[0].type, *operands)


def compare(builder: Any, vec: Vec, symbol: str, a: Any, b: Any) -> Any:
    if vec.floating:
        return (builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered)(symbol, a, b)
    return (builder.icmp_signed if vec.signed else builder.icmp_unsigned)(symbol, a, b)


def _define(op: Any, build: Callable[..., Any], *, arity: int = 2, compares: bool = False) -> None:
    class Template(AbstractTemplate):
        def generic(self, operands: Any, keywords: Any) -> Any:
            vec = common_type(*operands)
            return vec and (vec.mask if compares else vec)(*operands)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vec = common_type(*signature.args)
        assert vec is not None
        pairs = zip(values, signature.args, strict=True)
        return build(builder, vec, *(broadcast(context, builder, *pair, vec) for pair in pairs))

    infer_global(op)(Template)
    lower_builtin(op, *[Vec] * arity)(lower)
    if arity == 2:
        for scalar in (types.Number, types.Boolean):
            lower_builtin(op, Vec, scalar)(lower)
            lower_builtin(op, scalar, Vec)(lower)


def _instruction(unsigned: str, signed: str, floating: str) -> Callable[..., Any]:
    def build(builder: Any, vec: Vec, *operands: Any) -> Any:
        name = floating if vec.floating else signed if vec.signed else unsigned
        if not name:
            raise TypeError(f"{vec} does not have this operator")
        return getattr(builder, name)(*operands)

    return build


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, vec, a, b: compare(builder, vec, symbol, a, b)


def _negate(builder: Any, vec: Vec, a: Any) -> Any:
    return builder.fneg(a) if vec.floating else builder.sub(a.type(None), a)


def _absolute(builder: Any, vec: Vec, a: Any) -> Any:
    if vec.floating:
        return call_llvm(builder, "fabs", vec, [a])
    return call_llvm(builder, "abs", vec, [a, ir.IntType(1)(0)]) if vec.signed else a


for _name, _instructions in {
    "add": ("add", "add", "fadd"),
    "sub": ("sub", "sub", "fsub"),
    "mul": ("mul", "mul", "fmul"),
    "truediv": ("", "", "fdiv"),
    "and": ("and_", "and_", ""),
    "or": ("or_", "or_", ""),
    "xor": ("xor", "xor", ""),
    "lshift": ("shl", "shl", ""),
    "rshift": ("lshr", "ashr", ""),
}.items():
    for _form in (f"__{_name}__", f"__i{_name}__"):
        _define(getattr(operator, _form), _instruction(*_instructions))
for _name, _symbol in dict(lt="<", le="<=", gt=">", ge=">=", eq="==", ne="!=").items():  # noqa: C408
    _define(getattr(operator, _name), _comparison(_symbol), compares=True)
_define(operator.neg, _negate, arity=1)
_define(operator.invert, _instruction("not_", "not_", ""), arity=1)
_define(abs, _absolute, arity=1)
