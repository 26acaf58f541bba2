"""Text as people type it, brought to one form."""

import re
import unicodedata
from pathlib import Path

from eyespot.files import PathLike
from eyespot.io.documents import read_text

MAX_BYTES = 2**24

_TYPOGRAPHY = str.maketrans(
    "\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--", "\u200b\ufeff\u00ad"
)
_ASIDE = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
# Chinese and Japanese have no spaces, so each of their characters is a word.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")


def plain(text: str) -> str:
    """With ordinary spaces, quotes and dashes."""
    return unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)


def read_plain(path: PathLike) -> str:
    return plain(read_text(Path(path), limit=MAX_BYTES))


def without_asides(text: str) -> str:
    """Without what stands in brackets: stage directions and descriptions of sounds."""
    return _ASIDE.sub(" ", text)


def words(text: str) -> list[str]:
    """The words, in lower case and without accents or apostrophes."""
    letters = unicodedata.normalize("NFKD", text.casefold().replace("'", ""))
    return _WORD.findall("".join(each for each in letters if not unicodedata.combining(each)))
