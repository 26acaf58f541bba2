"""`@kernel` and `@inline`: compiled functions that release the interpreter's lock.

A kernel has one signature, read from its annotations, and is compiled or loaded on first use:

    @kernel
    def double(source: In[u8], target: Out[i16], count: int) -> None: ...

`In` and `Out` are flat contiguous arrays; `In2`, `Out2`, `In3` and `Out3` have more dimensions.
Scalars are `int`, `float`, `bool` or a NumPy type. A `NamedTuple` annotated in the same way carries
a group of arguments. Kernels cannot allocate, and call only `@inline` helpers.
"""

import logging
import os
import threading
import typing
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, TypeVar

import numba
import numpy as np
from numba import types
from numba.core.typeconv.rules import default_type_manager
from numpy.typing import NDArray

from eyespot._native.cache import KernelCache

u8 = np.uint8
i8 = np.int8
u16 = np.uint16
i16 = np.int16
u32 = np.uint32
i32 = np.int32
u64 = np.uint64
i64 = np.int64
f32 = np.float32
f64 = np.float64

_Element = TypeVar("_Element", bound=np.generic)
_Function = TypeVar("_Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class _Layout:
    dimensions: int
    readonly: bool


In = Annotated[NDArray[_Element], _Layout(1, True)]
In2 = Annotated[NDArray[_Element], _Layout(2, True)]
In3 = Annotated[NDArray[_Element], _Layout(3, True)]
Out = Annotated[NDArray[_Element], _Layout(1, False)]
Out2 = Annotated[NDArray[_Element], _Layout(2, False)]
Out3 = Annotated[NDArray[_Element], _Layout(3, False)]

_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_PYTHON_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}

KERNELS: list["Kernel"] = []
"""Every kernel of the modules imported so far."""

_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    # A child forked in the middle of a compilation would wait for the compiler for ever.
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def _numba_type(annotation: Any) -> Any:
    if typing.get_origin(annotation) is Annotated:
        array, layout = typing.get_args(annotation)
        (element,) = typing.get_args(typing.get_args(array)[-1]) or typing.get_args(array)[-1:]
        dtype = numba.from_dtype(np.dtype(element))
        return types.Array(dtype, layout.dimensions, "C", readonly=layout.readonly)
    if issubclass(annotation, tuple):
        return types.BaseTuple.from_types(_member_types(annotation), annotation)
    return _PYTHON_SCALARS.get(annotation) or numba.from_dtype(np.dtype(annotation))


def _member_types(owner: Any) -> list[Any]:
    hints = typing.get_type_hints(owner, include_extras=True)
    return [_numba_type(hint) for name, hint in hints.items() if name != "return"]


def _fits(given: Any, wanted: Any) -> bool:
    if isinstance(wanted, types.BaseTuple):
        same = getattr(given, "fields", None) == wanted.fields
        return same and all(map(_fits, given, wanted))
    if isinstance(wanted, types.Array):
        if not isinstance(given, types.Array) or wanted.mutable > given.mutable:
            return False
        return bool(given.copy(readonly=not wanted.mutable) == wanted)
    if isinstance(given, types.Float):
        return isinstance(wanted, types.Float)
    return isinstance(given, types.Integer | types.Boolean)


@cache
def _announce() -> None:
    logging.getLogger("eyespot").info("Compiling for this processor. Later runs skip this step.")


class Kernel:
    def __init__(self, function: Any) -> None:
        if function.__closure__:
            raise TypeError("A kernel must be a module-level function.")
        self.function = function
        self._dispatcher: Any = None
        KERNELS.append(self)

    def compile(self) -> Any:
        """Load the machine code from the cache, or make it and put it there."""
        with _lock:
            if self._dispatcher is None:
                dispatcher = numba.njit(**_OPTIONS)(self.function)
                KernelCache(self.function, _announce).attach(dispatcher)
                dispatcher.compile(tuple(_member_types(self.function)))
                dispatcher.disable_compile()
                self._dispatcher = dispatcher
        return self._dispatcher

    def __call__(self, *arguments: Any) -> Any:
        dispatcher = self._dispatcher or self.compile()
        try:
            return dispatcher(*arguments)
        except TypeError:
            self._admit(arguments)
            return dispatcher(*arguments)

    def _admit(self, arguments: tuple[Any, ...]) -> None:
        """Teach Numba that named tuples convert member by member, or name the misfit."""
        names, signature = self.function.__code__.co_varnames, self._dispatcher.signatures[0]
        for name, argument, wanted in zip(names, arguments, signature, strict=False):
            given = numba.typeof(argument)
            if not _fits(given, wanted):
                raise TypeError(f"{self.function.__name__}: {name} is {given}, not {wanted}")
            if isinstance(wanted, types.BaseTuple) and given != wanted:
                default_type_manager.set_safe_convert(given, wanted)


def kernel(function: _Function) -> _Function:
    """Compile a function that Python calls, with positional arguments."""
    return typing.cast(_Function, Kernel(function))


def inline(function: _Function) -> _Function:
    """Compile a helper into the kernels that call it. Its annotations are for readers only."""
    options = {**_OPTIONS, "forceinline": True, "no_cpython_wrapper": True}
    return typing.cast(_Function, numba.njit(**options)(function))
