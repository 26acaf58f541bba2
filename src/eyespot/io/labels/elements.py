"""Values out of the elements of XML label files."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from eyespot.errors import LabelError
from eyespot.io.documents import read_xml
from eyespot.io.labels.listing import number

if TYPE_CHECKING:
    from lxml.etree import _Element as Element


def read_root(path: Path, tag: str, format: str) -> "Element":
    """The root element, which must be `tag`. Namespaces and capitals are dropped from all tags."""
    root = read_xml(path)
    if root.tag != tag:
        for element in root.iter("*"):
            element.tag = element.tag.rpartition("}")[2].rpartition(":")[2].lower()
    if root.tag != tag:
        raise LabelError(f"{path} starts with <{root.tag}>, but {format} labels with <{tag}>.")
    return root


def place_of(element: "Element", path: Path) -> str:
    return f"{path}, line {element.sourceline}"


def attributes(element: "Element", names: Iterable[str], place: str) -> list[float]:
    """The numbers in the named attributes."""
    return [number(element.get(name), name, place) for name in names]


def children(element: "Element | None") -> dict[str, "Element"]:
    """An element's children by tag; this is several times as quick as a `find` for each."""
    return {} if element is None else {child.tag: child for child in element}


def texts(element: "Element | None") -> dict[str, str | None]:
    """The text of an element's children, by tag."""
    return {} if element is None else {child.tag: child.text for child in element}
