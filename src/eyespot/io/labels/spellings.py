"""Class names that were typed once for each box, and not always alike."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from eyespot.io.labels.listing import Listing
from eyespot.io.notes import warn


def plain_spelling(name: str) -> str:
    """What spellings of one name share. `a` and `A`, or `bK` and `Bk`, are often two classes."""
    plain = re.sub(r"(?<=\w)[-_ ](?=\w)", " ", unicodedata.normalize("NFKC", name))
    return plain.removesuffix(".").casefold() if len(plain) > 2 else name


def unify_spellings(listings: Sequence[Listing]) -> None:
    """Give each box its name's declared or commonest spelling. Declared names all stay."""
    entries = [entry for listing in listings for entry in listing.entries]
    declared = [name for listing in listings for name in listing.class_names]
    used = Counter(box.name for entry in entries for box in entry.boxes)
    chosen: dict[str, str] = {}
    renamed, fixed = {}, set(declared)
    for name in dict.fromkeys([*declared, *(name for name, _ in used.most_common())]):
        if (first := chosen.setdefault(plain_spelling(name), name)) == name:
            continue
        if name in fixed:
            warn(f"{first!r} and {name!r} are two classes. If they are one, spell them alike.")
        else:
            renamed[name] = first
            warn(f"Took {name!r} for another spelling of {first!r}.")
    for entry in entries if renamed else ():
        entry.boxes = [box._replace(name=renamed.get(box.name, box.name)) for box in entry.boxes]
