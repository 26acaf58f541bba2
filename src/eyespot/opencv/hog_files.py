"""OpenCV's files of HOG settings and weights, as XML, YAML or JSON."""

import json
import re
from pathlib import Path
from typing import Any

from eyespot.errors import InputError, LabelError, ModelError
from eyespot.files import FileKind, write_file
from eyespot.io.documents import read_text, read_xml

MAX_BYTES = 2**25
_TYPE = "opencv-object-detector-hog"
_YAML_DRESS = re.compile(r"\A%YAML.*|!!opencv-[\w-]+")

Fields = dict[str, list[float]]
HOG_FILE = FileKind("a file of HOG settings", signature=rb"\A.{0,400}" + _TYPE.encode())


def _read_objects(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        opening = file.read(256).lstrip(b"\xef\xbb\xbf \t\r\n")
    if opening.startswith(b"<"):
        root = read_xml(path, limit=MAX_BYTES, error=ModelError)
        return {
            str(node.tag): {field.tag: (field.text or "").split() for field in node}
            for node in root
        }
    import yaml

    text = _YAML_DRESS.sub("", read_text(path, limit=MAX_BYTES))
    try:
        objects: dict[str, Any] = yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise ModelError(f"{path} is not XML, YAML or JSON: {error}") from None
    return objects


def read_fields(path: Path, name: str = "") -> Fields:
    """The numbers of each field of the object with that name, or of the first object."""
    try:
        objects = _read_objects(path)
        fields = objects[name] if name else next(iter(objects.values()))
        return {
            key: [float(word) for word in (words if isinstance(words, list) else [words])]
            for key, words in fields.items()
            if key != "type_id"
        }
    except LabelError as error:
        raise ModelError(str(error)) from None
    except ModelError:
        raise
    except (LookupError, StopIteration, AttributeError, TypeError, ValueError, RecursionError):
        called = f" called {name!r}" if name else ""
        raise ModelError(f"{path} holds no HOG descriptor{called}.") from None


def write_fields(path: Path, fields: Fields, name: str = "", *, overwrite: bool = False) -> None:
    """The suffix chooses the format; any but `.xml` and `.json` gives YAML, as in OpenCV."""
    name = name or re.sub(r"[^\w-]|^(?=[\d-])", "_", path.stem, flags=re.ASCII)
    if not re.fullmatch(r"[A-Za-z_][\w-]*", name, re.ASCII):
        raise InputError(f"OpenCV cannot read an object called {name!r}; use letters and digits.")
    if path.suffix.lower() == ".gz":
        raise InputError(f"{path}: compressed files are not written; leave out '.gz'.")
    values = {key: each[0] if len(each) == 1 else each for key, each in fields.items()}
    if path.suffix.lower() == ".json":
        text = json.dumps({name: {"type_id": _TYPE, **values}}, indent=2)
    elif path.suffix.lower() == ".xml":
        lines = [f"<{key}>{_numbers(each, ' ')}</{key}>" for key, each in fields.items()]
        head = f'<?xml version="1.0"?>\n<opencv_storage>\n<{name} type_id="{_TYPE}">'
        text = "\n  ".join([head, *lines]) + f"\n</{name}>\n</opencv_storage>"
    else:
        lines = [
            f"{key}: [ {_numbers(each, ', ')} ]"
            if isinstance(each, list)
            else f"{key}: {each:.17g}"
            for key, each in values.items()
        ]
        text = "\n   ".join([f"%YAML:1.0\n---\n{name}: !!{_TYPE}", *lines])
    write_file(path, f"{text}\n".encode(), HOG_FILE, overwrite=overwrite)


def _numbers(values: list[float], separator: str) -> str:
    words = [str(value) if isinstance(value, int) else f"{value:.8e}" for value in values]
    lines = (separator.join(words[i : i + 6]) for i in range(0, len(words), 6))
    return f"{separator.strip()}\n      ".join(lines)
