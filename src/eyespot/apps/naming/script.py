"""Scripts: who says what, as a transcript ("ANNA: Hello.") or as a screenplay."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from eyespot.apps.naming.text import read_plain, without_asides, words
from eyespot.errors import LabelError
from eyespot.files import PathLike

_NAME = r"([^\W\d_][\w.'#& -]{0,39}?) ?((?:[(\[][^()\[\]]{0,80}[)\]] ?){0,3})"
_LABELLED = re.compile(_NAME + r"[:\t](?!\d|//)(.*)")
_LABEL_LIKE = re.compile(r"[^a-z:][^:]{0,60}: ")
_STAMP = re.compile(r"^[(\[]?\d[\d:.,]*[)\]]?[ \t]+")
_ALONE = re.compile("@?" + _NAME + r"[.:^]?")
_NOBODY = re.compile(
    r"(int|ext|i/e|fade|cut|smash cut|match cut|dissolve|scene|act|continued|the end|title|"
    r"all|both|everyone)\b",
    re.IGNORECASE,
)
_UNSEEN = re.compile(
    r"\b(v\.?o|o\.?[sc]|off|voice.?over|off.?(screen|stage|camera))\b", re.IGNORECASE
)


class Speech(NamedTuple):
    """`unseen` is true where the script says that the voice comes from off screen."""

    speaker: str
    text: str
    unseen: bool = False


def read_script(path: PathLike) -> list[Speech]:
    """The speeches of a UTF-8 script, in order. Each speaker has one spelling throughout."""
    lines = [
        re.sub(" +", " ", line).strip() for line in read_plain(path).replace("*", "").split("\n")
    ]
    readings = list(_transcript(lines)), list(_screenplay(lines))
    spellings: dict[tuple[str, ...], str] = {}
    speeches = []
    for name, asides, *said in max(readings, key=len):
        if not _NOBODY.match(name) and (text := " ".join(without_asides(" ".join(said)).split())):
            speaker = spellings.setdefault(tuple(words(name)), display_name(name))
            speeches.append(Speech(speaker, text, bool(_UNSEEN.search(asides))))
    if not speeches:
        raise LabelError(
            f"{path} names no speaker. Write 'NAME: words', or the name in capitals on a line of "
            "its own with the words below it."
        )
    return speeches


def display_name(name: str) -> str:
    name = name.strip(" .")
    return name.title() if name.isupper() else name


def split_label(line: str) -> tuple[str, str, str] | None:
    """The name, its asides and the words of a line such as "ANNA (V.O.): Hello"."""
    match = _LABELLED.fullmatch(line)
    if match is None:
        return None
    # "Listen to me: run" is no label; "anna", "Anna Lee" and "Joan of Arc" are.
    parts = match[1].split()
    fits = len(parts) == 1 or match[1].istitle() or match[1].isupper() or _is_role(parts)
    return (match[1], match[2], match[3]) if fits else None


def _is_role(parts: list[str]) -> bool:
    return len(parts) <= 4 and parts[0][0].isupper() and not parts[-1][0].islower()


def _transcript(lines: list[str]) -> Iterator[list[str]]:
    """A speech runs on to the next name, or to what may be a name that was not understood."""
    speech: list[str] = []
    for line in lines:
        label = split_label(_STAMP.sub("", line))
        if label or _LABEL_LIKE.match(line):
            if speech:
                yield speech
            speech = list(label or ())
        elif speech and line:
            speech.append(line)
    if speech:
        yield speech


def _screenplay(lines: list[str]) -> Iterator[list[str]]:
    """A name stands alone in capitals, and its speech ends at a blank line."""
    speech: list[str] = []
    for line in [*lines, ""]:
        match = _ALONE.fullmatch(line)
        named = match is not None and (match[1].isupper() or line.startswith("@"))
        # Straight after a name, capitals that end in a full stop are shouted words.
        if match and named and not (len(speech) == 2 and line.endswith(".")):
            if len(speech) > 2:
                yield speech
            speech = [match[1], match[2]]
        elif line and speech:
            speech.append(line)
        elif not line and without_asides(" ".join(speech[2:])).strip():
            yield speech
            speech = []
