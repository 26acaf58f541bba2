"""The names in English captions: runs of capitalised words, less titles, places and dates."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from eyespot.apps.naming.english import BEFORE_PLACE, COMMON, PARTICLES, PLACES, TITLES
from eyespot.apps.naming.text import plain, read_plain, words
from eyespot.errors import LabelError
from eyespot.files import PathLike

_TOKEN = re.compile(r"(?:[^\W\d_]\.)+|[^\W_]+(?:['-][^\W_]+)*|[^\w\s]")
_CREDIT = re.compile(r"(photo(graph(er|ed)?)?|picture|credit|copyright|taken|\u00a9)( by| [:/])?$")
_SIDE = re.compile(r"[(,] (?:far )?(l|r|c|left|right|center|centre|middle)(?: [),.]|$)")
_LISTED = re.compile(r"from (the )?left|left to right|\bl ?(-|to) ?r\b", re.IGNORECASE)
_SIDES = {"l": 0.0, "c": 0.5, "m": 0.5, "r": 1.0}


class Context(IntEnum):
    """How a name is brought up, which says how likely it is that the person is in the photo."""

    PLACED = 0
    FIRST = 1
    LATER = 2
    DOUBTFUL = 3


class Mention(NamedTuple):
    """`side` is where the caption puts the person, from 0 (leftmost) to 1, if it does."""

    name: str
    context: Context
    side: float | None = None


class _Run(NamedTuple):
    parts: tuple[str, ...]
    doubtful: bool
    side: float | None

    @property
    def key(self) -> tuple[str, ...]:
        return _key(self.parts)


def _key(parts: Sequence[str]) -> tuple[str, ...]:
    """Middle initials are left out, so that "Anna B. Lee" is "Anna Lee"."""
    kept = (part for at, part in enumerate(parts) if not (at and part.endswith(".")))
    return tuple("".join(words(part)) for part in kept)


def read_names(path: PathLike) -> list[str]:
    """The names in a file that has one on each line."""
    lines = (" ".join(line.split()).strip('",; ') for line in read_plain(path).split("\n"))
    if not (names := [line for line in lines if words(line)]):
        raise LabelError(f"{path} holds no name.")
    return names


def find_mentions(captions: Sequence[str], names: Sequence[str] = ()) -> list[list[Mention]]:
    """Each caption's people, with one spelling per person throughout.

    Given `names`, only those are looked for, in any letter case and any language.
    """
    captions = [plain(caption) for caption in captions]
    people = {_key(_tokens(plain(name))[0]): name for name in names if words(name)}
    if people:
        runs = [list(_listed_runs(caption, people)) for caption in captions]
    else:
        runs = [list(_capitalised_runs(caption)) for caption in captions]
        people = _people([run for each in runs for run in each])
    by_word = defaultdict(set)
    for key, person in people.items():
        for word in (key[0], key[-1]) if len(key) > 1 or names else ():
            by_word[word].add(person)
    vouched = {run.key for each in runs for run in each if not run.doubtful}
    mentions = []
    for caption, each in zip(captions, runs, strict=True):
        here, found = {people.get(run.key) for run in each if len(run.key) > 1}, {}
        for run in each:
            name = people.get(run.key)
            if len(run.key) == 1 and (owners := by_word.get(run.key[0])):
                owners = owners & here or owners
                name = next(iter(owners)) if len(owners) == 1 else None
            if name and name not in found:
                found[name] = run._replace(doubtful=run.doubtful and run.key not in vouched)
                if len(run.key) == 1 and run.key[0] in by_word:
                    found[name] = run._replace(doubtful=False)
        mentions.append(list(_in_context(found, bool(_LISTED.search(caption)))))
    return mentions


def _in_context(found: dict[str, _Run], listed: bool) -> Iterator[Mention]:
    sure = [name for name, run in found.items() if not run.doubtful]
    for name, run in found.items():
        if run.side is not None:
            yield Mention(name, Context.PLACED, run.side)
        elif run.doubtful:
            yield Mention(name, Context.DOUBTFUL)
        elif listed and len(sure) > 1:
            yield Mention(name, Context.PLACED, sure.index(name) / (len(sure) - 1))
        else:
            yield Mention(name, Context.LATER if sure.index(name) else Context.FIRST)


def _people(runs: Sequence[_Run]) -> dict[tuple[str, ...], str]:
    """The commonest spelling of each name. "Painter Anna Lee" is a known "Anna Lee"."""
    spellings: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for run in runs:
        text = " ".join(run.parts)
        spellings[run.key][text.title() if text.isupper() else text] += 1
    people = {}
    for key in spellings:
        shorter = (key[first:] for first in range(len(key) - 2, 0, -1))
        people[key] = spellings[next((k for k in shorter if k in spellings), key)].most_common()[0][
            0
        ]
    return people


def _tokens(caption: str) -> tuple[list[str], list[str]]:
    tokens = [re.sub(r"'[sS]$", "", token) for token in _TOKEN.findall(caption)]
    return tokens, [token.casefold() for token in tokens]


def _side(after: Sequence[str]) -> float | None:
    match = _SIDE.match(" ".join(after[:4]))
    return _SIDES[match[1][0]] if match else None


def _credited(lower: Sequence[str], start: int) -> bool:
    return bool(_CREDIT.search(" ".join(lower[max(start - 2, 0) : start])))


def _capitalised_runs(caption: str) -> Iterator[_Run]:
    tokens, lower = _tokens(caption)

    def is_part(at: int) -> bool:
        if at >= len(tokens) or lower[at] in COMMON or lower[at] in TITLES:
            return False
        return tokens[at][0].isupper() or bool(re.match(r"(al-|el-|d')[A-Z]", tokens[at]))

    end = 0
    for start in range(len(tokens)):
        if start < end or not is_part(start):
            continue
        end = start + 1
        while is_part(end) or (end < len(tokens) and lower[end] in PARTICLES):
            end += 1
        while not is_part(end - 1):
            end -= 1
        before, after = lower[start - 1] if start else ".", "".join(lower[end : end + 1])
        titled = before in TITLES or (before == "." and start > 1 and lower[start - 2] in TITLES)
        # "Spanish" in "Spanish Prime Minister Anna Lee" describes the person.
        if after in TITLES or lower[end - 1] in PLACES or lower[end - 1].endswith("."):
            continue
        dated = before.isdecimal() or "".join(lower[end : end + 2]).lstrip(".")[:1].isdecimal()
        if _credited(lower, start) or (end - start == 1 and (dated or before in BEFORE_PLACE)):
            continue
        opens = before in ".!?:" and end - start == 1 and after not in ("and", "&", ",", "(")
        doubtful = (opens or before in BEFORE_PLACE) and not titled
        yield _Run(tuple(tokens[start:end]), doubtful, _side(lower[end : end + 4]))


def _listed_runs(caption: str, people: dict[tuple[str, ...], str]) -> Iterator[_Run]:
    tokens, lower = _tokens(caption)
    alone, longest, end = {key[at] for key in people for at in (0, -1)}, max(map(len, people)), 0
    for start in range(len(tokens)):
        for stop in range(min(start + longest + 1, len(tokens)), start, -1) if start >= end else ():
            key = _key(tokens[start:stop])
            if key in people or (stop == start + 1 and key[0] in alone):
                end = stop
                if not _credited(lower, start):
                    yield _Run(tuple(tokens[start:stop]), False, _side(lower[stop : stop + 4]))
                break
