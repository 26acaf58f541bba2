"""The model file: safetensors, with a versioned JSON description in its header.

A model is a tree of frozen dataclasses that derive from `Stored`. Arrays go to tensors and all
else to JSON. Loading calls each constructor, so `__post_init__` is where a class checks every
shape and index: kernels check none.
"""

import dataclasses
import json
import reprlib
import zlib
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save as serialise

from eyespot import _kinds
from eyespot._fields import misfit
from eyespot.errors import EyespotError, ModelError
from eyespot.files import FileKind, PathLike, write_file

FORMAT_VERSION = 1
MODEL_FILE = FileKind("a model", signature=rb'\A.{8}\{"__metadata__":\{"eyespot":')
_SUMMARY = ("method", "class_names", "threshold")

T = TypeVar("T", bound="Stored")
V = TypeVar("V")


class Stored:
    """Base of all that goes in a model file: `class Trees(Stored, kind="trees")`.

    The kind and the field names are the file format. A new field needs a default, and a renamed
    one states its old name with `stored_as`.
    """

    kind: ClassVar[str]

    def __init_subclass__(cls, kind: str | None = None) -> None:
        if kind is not None:
            cls.kind = kind
            _kinds.CLASSES[kind] = cls

    def __reduce__(self) -> tuple[Any, ...]:
        # Only the fields travel: buffers and weights prepared for scanning are made again.
        return _construct, (type(self), _fields(self))

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the model atomically. Any file but an earlier model needs `overwrite`."""
        tensors: dict[str, np.ndarray] = {}
        model = _encode(self, "model", tensors)
        header = {"format": FORMAT_VERSION, "checksum": _checksum(model, tensors), "model": model}
        content = serialise(tensors, {"eyespot": json.dumps(header)})
        write_file(path, content, MODEL_FILE, overwrite=overwrite)


class Model(Stored):
    """A whole model, as users load it. It prints as one line, and not as all of its weights."""

    def __init_subclass__(cls, kind: str | None = None) -> None:
        super().__init_subclass__(kind)
        # `dataclass` writes a `__repr__` for each class that has none of its own.
        cls.__repr__ = Model.__repr__  # type: ignore[method-assign]

    def __repr__(self) -> str:
        shown = [name for name in _SUMMARY if hasattr(self, name)]
        values = (f"{name}={reprlib.repr(getattr(self, name))}" for name in shown)
        return f"{type(self).__name__}({', '.join(values)})"


def stored_as(name: str, default: V) -> V:
    """A dataclass field that model files know by another name."""
    return dataclasses.field(default=default, metadata={"stored_as": name})


def load(path: PathLike, expected: type[T]) -> T:
    """Read a model file, which must hold an `expected`."""
    try:
        header, tensors = _read(Path(path))
        model = _decode(header["model"], tensors)
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from None
    except EyespotError:
        raise
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror or error}") from error
    except (SafetensorError, ValueError, TypeError, LookupError, AttributeError) as error:
        raise ModelError(f"{path} is cut short, edited or not a model ({error}).") from error
    except (ArithmeticError, RecursionError) as error:
        raise ModelError(f"{path} holds impossible values ({error}).") from error
    if not isinstance(model, expected):
        held = getattr(model, "kind", "value")
        raise ModelError(f"{path} holds a {held}, which is not a {expected.__name__.lower()}.")
    return model


def require(condition: Any, problem: str) -> None:
    """Refuse a model whose parts do not fit together."""
    if not condition:
        raise ModelError(f"The model is not valid: {problem}.")


def require_array(
    array: Any, name: str, dtype: type, shape: tuple[int | None, ...], *, below: int | None = None
) -> None:
    """Check type, shape (None is any length) and finiteness; with `below`, 0 <= value < below."""
    require(isinstance(array, np.ndarray) and array.dtype == dtype, f"{name} has the wrong type")
    require(
        array.ndim == len(shape)
        and all(want in (None, have) for want, have in zip(shape, array.shape, strict=True)),
        f"{name} has shape {array.shape}",
    )
    if array.dtype.kind == "f":
        require(np.isfinite(array).all(), f"{name} is not finite")
    if below is not None and array.size:
        require(array.min() >= 0 and array.max() < below, f"{name} points outside its range")


def _read(path: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    with safe_open(path, framework="numpy") as file:
        description = (file.metadata() or {}).get("eyespot")
        if description is None:
            raise ModelError("This is a safetensors file, but not an eyespot model.")
        header = json.loads(description)
        if header["format"] != FORMAT_VERSION:
            raise ModelError(
                f"It has format version {header['format']}, and this eyespot reads version "
                f"{FORMAT_VERSION}. Upgrade eyespot."
            )
        tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    if header["checksum"] != _checksum(header["model"], tensors):
        raise ModelError("It was damaged or edited after it was saved.")
    return header, tensors


def _checksum(model: Any, tensors: dict[str, np.ndarray]) -> int:
    checksum = zlib.crc32(json.dumps(model).encode())
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].reshape(-1).view(np.uint8).data, checksum)
    return checksum


def _fields(part: Any) -> dict[str, Any]:
    return {f.name: getattr(part, f.name) for f in dataclasses.fields(part) if f.init}


def _stored_names(part: Any) -> dict[str, str]:
    return {f.name: f.metadata.get("stored_as", f.name) for f in dataclasses.fields(part)}


def _construct(cls: type, values: dict[str, Any]) -> Any:
    return cls(**values)


def _encode(value: Any, name: str, tensors: dict[str, np.ndarray]) -> Any:
    if isinstance(value, np.ndarray):
        tensors[name] = np.asarray(value, order="C")
        return {"tensor": name}
    if isinstance(value, Stored):
        stored = _stored_names(value)
        fields = {stored[key]: member for key, member in _fields(value).items()}
        members = {k: _encode(v, f"{name}.{k}", tensors) for k, v in fields.items()}
        return {"kind": value.kind, "fields": members}
    if isinstance(value, dict):
        return {"map": {k: _encode(v, f"{name}.{k}", tensors) for k, v in value.items()}}
    if isinstance(value, tuple | list):
        return [_encode(member, f"{name}.{i}", tensors) for i, member in enumerate(value)]
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, int | float | str):
        return value
    raise ModelError(f"{name} is a {type(value).__name__}, which a model file cannot hold.")


def _decode(value: Any, tensors: dict[str, np.ndarray]) -> Any:
    if isinstance(value, list):
        return tuple(_decode(member, tensors) for member in value)
    if not isinstance(value, dict):
        return value
    if "tensor" in value:
        return tensors[value["tensor"]]
    if "map" in value:
        return {key: _decode(member, tensors) for key, member in value["map"].items()}
    cls: Any = _kinds.class_of(value["kind"])
    names = {stored: name for name, stored in _stored_names(cls).items()}
    members = {names[key]: _decode(member, tensors) for key, member in value["fields"].items()}
    problem = misfit(cls, members)
    require(problem is None, str(problem))
    return cls(**members)
