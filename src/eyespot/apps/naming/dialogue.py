"""Who speaks when: the script's words warped onto the subtitles' by dynamic programming."""

import warnings
from collections.abc import Sequence
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np

from eyespot.apps.naming.script import Speech
from eyespot.apps.naming.subtitles import Cue
from eyespot.apps.naming.text import words
from eyespot.errors import EyespotWarning, InputError, LabelError, import_extra

MAX_WORDS = 50_000

# A word that the script has more often than this says nothing of the place.
_COMMONEST = 1000
# A match is worth one, and this much more for each neighbour that matches too.
_RUN_BONUS = 2
_LEAST_SPELLING = 80
_LEAST_MATCHED = 0.5
_LEAST_RUN = 2


class Turn(NamedTuple):
    """Seconds in which one person speaks. If `unseen`, the script puts them off screen."""

    start: float
    end: float
    speaker: str
    unseen: bool = False


def who_speaks(cues: Sequence[Cue], script: Sequence[Speech] = ()) -> list[Turn]:
    """A turn for each cue that names its speaker, or has half of its words in the script."""
    heard, written = [words(cue.text) for cue in cues], [words(each.text) for each in script]
    speech_of = np.repeat(np.arange(len(script)), [len(each) for each in written])
    partners = pair_words(list(chain(*heard)), list(chain(*written)))
    spellings = {tuple(words(each.speaker)): each.speaker for each in script}
    turns, at, placed = list[Turn](), 0, 0
    for cue, said in zip(cues, heard, strict=True):
        own, at, before = partners[at : at + len(said)], at + len(said), len(turns)
        if cue.speaker:
            speaker = spellings.setdefault(tuple(words(cue.speaker)), cue.speaker)
            turns.append(Turn(cue.start, cue.end, speaker))
        elif said and (own >= 0).mean() >= _LEAST_MATCHED:
            places = np.flatnonzero(own >= 0)
            speeches = [script[index] for index in speech_of[own[places]]]
            turns += _turns(cue, places / len(said), speeches, len(said))
        placed += len(turns) > before
    # Either file may cover only a scene of the other.
    if not turns or placed < 0.1 * min(len(cues), len(script)):
        raise LabelError(
            "The script and the subtitles do not match. Are they of one film, in one language?"
            if script
            else "The subtitles name no speaker, so a script is needed."
        )
    if script and placed < 0.5 * len(cues):
        message = f"Only {placed} of {len(cues)} subtitles were found in the script."
        warnings.warn(message, EyespotWarning, stacklevel=2)
    return turns


def _turns(cue: Cue, places: np.ndarray, speeches: list[Speech], length: int) -> list[Turn]:
    """A cue that runs from one speech into another's is cut where the words change hands."""
    runs: list[tuple[float, tuple[str, bool]]] = []
    pairs = zip(places.tolist(), speeches, strict=True)
    for voice, members in groupby(pairs, lambda pair: (pair[1].speaker, pair[1].unseen)):
        run = [place for place, _ in members]
        if len(run) >= min(_LEAST_RUN, length):
            runs.append((run[0] if runs else 0.0, voice))
    edges = [cue.start + (cue.end - cue.start) * place for place, _ in runs] + [cue.end]
    return [Turn(edges[i], edges[i + 1], *voice) for i, (_, voice) in enumerate(runs)]


def pair_words(heard: Sequence[str], written: Sequence[str]) -> np.ndarray:
    """For each heard word, its place among the written ones or -1; the places only rise.

    Either side may leave out any stretch at no cost. The table is kept one row at a time, each
    entry holding the best score in its high half and the last match on that path in its low half.
    """
    if max(len(heard), len(written)) > MAX_WORDS:
        raise InputError(f"A script or its subtitles may hold at most {MAX_WORDS:,} words.")
    partners = np.full(len(heard), -1)
    if not (heard and written):
        return partners
    ours, theirs = _numbered(heard, written)
    order = np.argsort(theirs, kind="stable")
    first, last = (np.searchsorted(theirs[order], ours, side) for side in ("left", "right"))
    ours, theirs = np.pad(ours, 1, constant_values=-2), np.pad(theirs, 1, constant_values=-3)
    row, matches, count = np.zeros(len(written) + 1, np.int64), [np.zeros((3, 1), np.int32)], 1
    for i in np.flatnonzero((last > first) & (last - first <= _COMMONEST)):
        places = order[first[i] : last[i]]
        neighbours = (theirs[places] == ours[i]) * 1 + (theirs[places + 2] == ours[i + 2])
        scores = (row[places] >> 32) + 1 + _RUN_BONUS * neighbours
        better = scores > row[places + 1] >> 32
        if better.any():
            places = places[better]
            matches.append(
                np.array([np.full(len(places), i), places, row[places]]).astype(np.int32)
            )
            row[places + 1] = scores[better] << 32 | count + np.arange(len(places))
            count += len(places)
            np.maximum.accumulate(row[places[0] :], out=row[places[0] :])
    table, match = np.concatenate(matches, 1), row[-1] & 0xFFFFFFFF
    while match:
        i, place, match = table[:, match]
        partners[i] = place
    return partners


def _numbered(heard: Sequence[str], written: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Words as numbers. One that the script lacks takes the number of its nearest spelling."""
    fuzz = import_extra("rapidfuzz", "names")
    vocabulary = sorted(set(written))
    numbers = {word: number for number, word in enumerate(vocabulary)}
    for word in set(heard) - numbers.keys():
        nearest = len(word) > 4 and fuzz.process.extractOne(
            word, vocabulary, scorer=fuzz.fuzz.ratio, score_cutoff=_LEAST_SPELLING
        )
        numbers[word] = nearest[2] if nearest else -1
    return np.array([numbers[word] for word in heard]), np.array([numbers[w] for w in written])
