"""Class names that are not always spelt alike: within labels, and between labels and models."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

from eyespot.io.labels.listing import Listing
from eyespot.io.notes import warn


def plain_spelling(name: str) -> str:
    """What spellings of one name share. `a` and `A`, or `bK` and `Bk`, are often two classes."""
    plain = re.sub(r"(?<=\w)[-_ ](?=\w)", " ", unicodedata.normalize("NFKC", name))
    return plain.removesuffix(".").casefold() if len(plain) > 2 else name


def counterpart(name: str, names: Collection[str]) -> str | None:
    """The name itself if it is one of `names`, or else the only other spelling of it."""
    if name in names:
        return name
    alike = [other for other in names if _plain(other) == _plain(name)]
    return alike[0] if len(alike) == 1 else None


def _plain(name: str) -> str:
    return plain_spelling(" ".join(name.split())).casefold()


def match_classes(
    ours: Collection[str], theirs: Collection[str], *, used: Collection[str] = ()
) -> dict[str, str]:
    """Their name for each of our classes that they have too, in whatever spelling.

    If we have one class, and `used` says that they use one, the two need no name in common.
    """
    named = ((name, counterpart(name, theirs)) for name in ours)
    matched = {name: other for name, other in named if other and counterpart(other, ours) == name}
    if not matched and len(ours) == len(used) == 1:
        return dict(zip(ours, used, strict=True))
    return matched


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
