"""Checking values against the annotations of a dataclass: a method's options, or a stored part.

A field states its range as `Annotated[int, Range(1, 8)]`, and its choices as a `Literal`.
"""

import dataclasses
import math
import reprlib
from collections.abc import Mapping
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import numpy as np

_ACCEPTED: dict[type, Any] = {
    int: Integral,
    float: Real,
    bool: (int, np.bool_),
    list: (list, tuple),
}
_WORDS = {
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    str: "text",
    NoneType: "None",
    np.ndarray: "an array",
}


@dataclasses.dataclass(frozen=True)
class Range:
    """The finite numbers from `least` to `most`. An `open` range lacks those two."""

    least: float
    most: float = math.inf
    open: bool = False

    def __contains__(self, value: float) -> bool:
        if self.open:
            return self.least < value < self.most
        return self.least <= value <= self.most and value < math.inf

    def __str__(self) -> str:
        if self.most == math.inf:
            return f"above {self.least:,}" if self.open else f"of at least {self.least:,}"
        if self.open:
            return f"between {self.least:,} and {self.most:,}"
        return f"from {self.least:,} to {self.most:,}"


Positive = Annotated[float, Range(0, open=True)]
Count = Annotated[int, Range(1)]


def misfit(cls: Any, values: Mapping[str, Any]) -> str | None:
    """What is wrong with the first of these values that does not suit its field of `cls`."""
    for field in dataclasses.fields(cls):
        if field.name in values and not _fits(value := values[field.name], field.type):
            return f"{field.name} must be {_described(field.type)}, not {reprlib.repr(value)}"
    return None


def _fits(value: Any, annotation: Any) -> bool:
    origin, members = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _fits(value, members[0]) and all(value in limits for limits in members[1:])
    if origin is Literal:
        return any(_fits(value, type(choice)) and value == choice for choice in members)
    if origin in (Union, UnionType):
        return any(_fits(value, member) for member in members)
    if origin is tuple and isinstance(value, tuple | list):
        members = members[:1] * len(value) if members[-1] is ... else members
        return len(members) == len(value) and all(map(_fits, value, members))
    kind = origin or annotation
    if kind is Any or not isinstance(kind, type):
        return True
    return isinstance(value, _ACCEPTED.get(kind, kind))


def _described(annotation: Any) -> str:
    origin, members = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return " ".join([_described(members[0]), *map(str, members[1:])])
    if origin is Literal:
        return f"one of {', '.join(map(repr, members))}"
    if origin in (Union, UnionType):
        return " or ".join(map(_described, members))
    if origin is tuple:
        count = "a tuple of" if members[-1] is ... else len(members)
        kinds = dict.fromkeys(_described(member) for member in members if member is not ...)
        return f"{count} values, each {' or '.join(kinds)}"
    kind = origin or annotation
    return _WORDS.get(kind) or f"a {getattr(kind, '__name__', str(kind)).lower()}"
