"""Everingham, Sivic and Zisserman (2006): name the characters of a video from its script.

The script and subtitles say who speaks when. A face whose mouth moves at that time takes the
name, and those examples name the other tracks by face and clothing.
"""

import logging
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eyespot.apps.naming.appearance import Appearance
from eyespot.apps.naming.dialogue import Turn, who_speaks
from eyespot.apps.naming.evidence import Likeness
from eyespot.apps.naming.script import read_script
from eyespot.apps.naming.subtitles import read_subtitles
from eyespot.classifier import UNKNOWN
from eyespot.detections import Detections, check_min_confidence
from eyespot.detector import Detector
from eyespot.files import PathLike
from eyespot.io.video import Frame, read_frames
from eyespot.methods.faces.alignment import align_all, confirmed
from eyespot.methods.faces.landmarks import built_in_landmarks, face_detector
from eyespot.tracking.tracks import Track, by_frame

# Chosen on films composed from people 0 to 29 of lfw-people.

_LEAST_HITS = 3
# A speaker's mouth moves this much, for this many seconds, and twice as much as any other.
_SPEAKING = 0.008
_LEAST_SECONDS = 0.3
_CLEAR = 2.0
# Each turn spoken multiplies the odds of its name by this, for up to two turns.
_VOTE = 30.0
# The share of tracks expected to show someone who has no lines.
_NAMELESS = 0.2
# What like clothes add to the product of two faces, which is about 0.25 for one person.
_CLOTHING = 0.2
# A track whose name is this sure becomes an example of it.
_EXAMPLE = 0.95
_ROUNDS = 4


@dataclass(frozen=True, eq=False)
class NamedVideo:
    """The face tracks of a video. Their boxes carry the name, or "unknown" with `class_id` -1.

    Attributes:
        names: the speakers, which `class_id` counts through.
        turns: who speaks when.
        times: each frame's seconds from the start.
    """

    names: tuple[str, ...]
    tracks: list[Track]
    turns: list[Turn]
    times: list[float]

    def by_frame(self) -> list[Detections]:
        return by_frame(self.tracks, len(self.times))


def name_video(
    video: PathLike,
    subtitles: PathLike,
    script: PathLike | None = None,
    *,
    detector: Detector | None = None,
    min_confidence: float = 0.6,
    **options: Any,
) -> NamedVideo:
    """Find, track and name the faces of a video file.

    Args:
        subtitles: an SRT or WebVTT file.
        script: a transcript or screenplay; not needed if the subtitles name the speakers.
        detector: by default the built-in `face` model; `options` go to its `stream`.
        min_confidence: a track whose likeliest name is less sure than this stays "unknown".
    """
    check_min_confidence(min_confidence)
    turns = who_speaks(read_subtitles(subtitles), read_script(script) if script else ())
    tracks, looks, times = watch(read_frames(video), detector or face_detector(), **options)
    names = tuple(dict.fromkeys(turn.speaker for turn in turns))
    votes = speaker_votes(looks, turns, names)
    logging.getLogger("eyespot").info(
        "%d of %d tracks were seen speaking.", votes.any(1).sum(), len(tracks)
    )
    chances = spread_names(looks, votes)
    return NamedVideo(names, _named(tracks, chances, names, min_confidence), turns, times)


def watch(
    frames: Iterable[Frame], detector: Detector, **options: Any
) -> tuple[list[Track], list[Appearance], list[float]]:
    """The tracks that show a face, what each looks like, and the frames' times."""
    stream, waiting, times = detector.stream(history=True, **options), deque[Frame](), []
    looks: dict[int, Appearance] = defaultdict(Appearance)

    def images() -> Iterator[np.ndarray]:
        for frame in frames:
            waiting.append(frame)
            yield frame.image

    for found in stream.run(images()):
        _, time, image = waiting.popleft()
        times.append(time)
        assert found.track_id is not None
        faces = align_all(image, found, built_in_landmarks())
        for row in np.flatnonzero(confirmed(found, faces)):
            looks[int(found.track_id[row])].add(time, faces[row], image)
    tracks = [each for each in stream.tracks(min_hits=_LEAST_HITS) if each.track_id in looks]
    return tracks, [looks[track.track_id] for track in tracks], times


def speaker_votes(
    looks: Sequence[Appearance], turns: Sequence[Turn], names: Sequence[str]
) -> np.ndarray:
    """(tracks, names) how many of each person's turns each track was seen to speak."""
    votes = np.zeros((len(looks), len(names)))
    seen_between = [(look.times[0], look.times[-1]) if look.times else (0, 0) for look in looks]
    spans = np.reshape(seen_between, (-1, 2))
    for turn in turns:
        present = np.flatnonzero((spans[:, 0] < turn.end) & (spans[:, 1] > turn.start))
        if turn.unseen or not len(present):
            continue
        seen = [looks[n].speaking(turn.start, turn.end) for n in present.tolist()]
        motion, seconds = np.array(seen).T
        # Shots often change in the middle of a turn, so only faces seen together are rivals.
        starts, ends = spans[present].T
        together = (starts[:, None] < ends) & (ends[:, None] > starts)
        np.fill_diagonal(together, False)
        rival = (together * motion).max(1)
        speaks = (motion > np.maximum(_SPEAKING, _CLEAR * rival)) & (seconds >= _LEAST_SECONDS)
        votes[present[speaks], names.index(turn.speaker)] += 1
    return votes


def spread_names(
    looks: Sequence[Appearance], votes: np.ndarray, *, clothing: float = _CLOTHING
) -> np.ndarray:
    """(tracks, names) probabilities. Sure tracks become examples for the next round."""
    if not votes.any():
        return np.zeros_like(votes)
    clothes = np.sqrt(_unit(np.array([each.clothing for each in looks])))
    dressed = clothes.any(1, keepdims=True)
    # With the mean taken out, colours that everyone wears count for nothing.
    clothes = _unit(clothes) - _unit(clothes).sum(0) / max(dressed.sum(), 1)
    faces = _unit(np.array([each.face for each in looks]))
    vectors = np.c_[faces, clothes * dressed * clothing**0.5].astype(np.float32)
    heard = _VOTE ** (2 * votes / np.maximum(votes.sum(1, keepdims=True), 2))
    # At most even odds: in a small cast, being unlike the others must not earn a name.
    prior = heard * min((1 - _NAMELESS) / (_NAMELESS * votes.shape[1]), 1)
    chances = votes / np.maximum(votes.sum(1, keepdims=True), 1)
    for _ in range(_ROUNDS):
        # Where a track was heard to speak, it stays an example of what is now believed of it.
        known = np.flatnonzero((chances.max(1) > _EXAMPLE) | votes.any(1))
        odds = prior * Likeness(vectors, known).odds(chances[known])
        chances = odds / (1 + odds.sum(1, keepdims=True))
    return chances


def _unit(rows: np.ndarray) -> np.ndarray:
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9))


def _named(
    tracks: Sequence[Track], chances: np.ndarray, names: Sequence[str], least: float
) -> list[Track]:
    """The surest tracks choose first, and nobody is in two places at once."""
    named, taken = list(tracks), defaultdict[int, list[Track]](list)
    for row in np.argsort(-chances.max(1), kind="stable"):
        track, best = tracks[row], int(chances[row].argmax())
        chance = float(chances[row, best])
        free = all(t.stop <= track.start or track.stop <= t.start for t in taken[best])
        if free and chance >= least and chance > 0:
            taken[best].append(track)
            boxes = track.boxes.replace(class_id=best, class_name=names[best], confidence=chance)
        else:
            boxes = track.boxes.replace(class_id=-1, class_name=UNKNOWN, confidence=1 - chance)
        named[row] = replace(track, boxes=boxes)
    return named
