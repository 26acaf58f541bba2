"""Text, JSON and XML files in, within limits. Each fault is reported with its file and line."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Any

from eyespot.errors import EyespotError, LabelError

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

MAX_BYTES = 2**30
MAX_XML_BYTES = 2**28
_XML_COMMENT = re.compile(rb"<!--.*?(?:-->|\Z)", re.DOTALL)
_parsed: ContextVar[dict[Path, Any]] = ContextVar("parsed")


def _read(path: Path, limit: int, error: type[EyespotError]) -> bytes:
    if not path.is_file():
        raise error(f"There is no file {path}.")
    if (size := path.stat().st_size) > limit:
        raise error(f"{path} holds {size >> 20} MB; the limit is {limit >> 20} MB.")
    return path.read_bytes()


def read_text(path: Path, *, limit: int = MAX_BYTES) -> str:
    """A UTF-8 file, without its byte-order mark and with every line ended by a line feed."""
    content = _read(path, limit, LabelError)
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as fault:
        line = content.count(b"\n", 0, fault.start) + 1
        raise LabelError(f"{path}, line {line}: this is not UTF-8. Save it as UTF-8.") from None
    if "\0" in text:
        raise LabelError(f"{path} holds NUL bytes, as UTF-16 does. Save it as UTF-8 text.")
    return io.StringIO(text, newline=None).read() if "\r" in text else text


def read_lines(path: Path) -> list[tuple[str, str]]:
    """Each line that is neither blank nor a `#` comment, stripped, after its file and number."""
    file, lines = str(path), map(str.strip, read_text(path).split("\n"))
    return [
        (f"{file}, line {number}", line)
        for number, line in enumerate(lines, 1)
        if line and not line.startswith("# ")
    ]


@contextmanager
def remembering_json() -> Iterator[None]:
    """Within this, a file that is parsed to learn its format need not be parsed again."""
    token = _parsed.set({})
    try:
        yield
    finally:
        _parsed.reset(token)


def remember_json(path: Path, value: Any) -> None:
    """Keep a file's value for the next `read_json` of it."""
    _parsed.get({})[path] = value


def read_json(path: Path) -> Any:
    """The value in a JSON file."""
    if (value := _parsed.get({}).pop(path, None)) is not None:
        return value
    content = _read(path, MAX_BYTES, LabelError)
    try:
        return json.loads(content)
    except json.JSONDecodeError as fault:
        place = f"{path}, line {fault.lineno}, column {fault.colno}"
        there = fault.doc[max(fault.pos - 10, 0) : fault.pos + 20]
        cause = f"{fault.msg}, near {there!r}" if there.strip() else "it ends too early"
        raise LabelError(f"{place}: this is not valid JSON ({cause}).") from None
    except UnicodeDecodeError:
        raise LabelError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise LabelError(f"{path} is nested too deeply.") from None
    except ValueError:
        raise LabelError(f"{path} holds a number with thousands of digits.") from None


def read_xml(
    path: Path, *, limit: int = MAX_XML_BYTES, error: type[EyespotError] = LabelError
) -> "Element":
    """The root element, without comments; every fault raises `error`.

    Nothing outside the file is fetched. A file that declares entities is refused, and so is one
    nested deeper than libxml2's 256 levels. `--` inside a comment passes, as it does in OpenCV.
    """
    from lxml import etree

    def parse(content: bytes) -> "Element":
        parser = etree.XMLParser(
            resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
        )
        return etree.fromstring(content, parser)

    content = _read(path, limit, error).lstrip()
    try:
        try:
            root = parse(content)
        except etree.XMLSyntaxError:
            root = parse(_XML_COMMENT.sub(lambda found: b"\n" * found[0].count(b"\n"), content))
    except etree.XMLSyntaxError as fault:
        raise error(f"{path}, line {fault.lineno}: this is not valid XML ({fault.msg}).") from None
    declarations: Any = root.getroottree().docinfo.internalDTD
    if declarations is not None and declarations.entities():
        raise error(f"{path} declares XML entities, which are not read.")
    return root
