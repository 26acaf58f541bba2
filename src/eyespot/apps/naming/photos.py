"""Berg and others (2004): give the names in captions to the faces, across a whole collection.

Expectation maximisation learns together what each person looks like and how likely each kind of
mention is to be in the photo. Within a photo, a name goes to one face at most.
"""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from eyespot._native.threads import parallel_map
from eyespot.apps.naming.captions import read_captions
from eyespot.apps.naming.evidence import MAX_FACES, Likeness
from eyespot.apps.naming.mentions import Mention, find_mentions
from eyespot.classifier import UNKNOWN
from eyespot.detections import Detections, check_min_confidence
from eyespot.detector import Detector
from eyespot.errors import InputError
from eyespot.files import PathLike
from eyespot.io.images import as_pixels
from eyespot.io.pages import has_pages
from eyespot.methods.faces.alignment import align_all, confirmed
from eyespot.methods.faces.description import IDENTITY
from eyespot.methods.faces.landmarks import built_in_landmarks, face_detector
from eyespot.methods.faces.space import built_in_space
from eyespot.ops.boxes import centres

# Chosen on photos composed from people 0 to 29 of lfw-people.

# By `Context`: the share of mentions that are in the photo, and how many mentions that is worth.
_PICTURED = np.array([0.9, 0.8, 0.5, 0.1])
_PICTURED_WEIGHT = 10
# The number of faces that a caption is expected to leave out.
_UNMENTIONED = 0.4
# The factor for a face that stands elsewhere than its caption says.
_WRONG_SIDE = 0.1
_ROUNDS = 8


@dataclass(frozen=True, eq=False)
class NamedPhotos:
    """Each photo's faces. They carry the name, or "unknown" with `class_id` -1.

    Attributes:
        names: everyone whom a caption mentions, which `class_id` counts through.
        unread: a message for each photo that could not be read.
    """

    names: tuple[str, ...]
    faces: dict[Path, Detections]
    unread: list[str]


def name_photos(
    photos: PathLike | Mapping[Any, str],
    captions: PathLike | None = None,
    *,
    names: Sequence[str] = (),
    detector: Detector | None = None,
    min_confidence: float = 0.6,
    **options: Any,
) -> NamedPhotos:
    """Find the faces in captioned photos, and give each a name from its own caption or none.

    Args:
        photos: a folder (see `read_captions`), or each photo's path with its caption.
        captions: a CSV table of the folder's captions.
        names: the people to look for; by default they are picked out by their capital letters.
        detector: by default the built-in `face` model; `options` go to its `detect`.
        min_confidence: from 0.5 up; a face whose likeliest name is less sure stays "unknown".
    """
    check_min_confidence(min_confidence, least=0.5)
    texts = photos if isinstance(photos, Mapping) else read_captions(photos, captions)
    if len(texts) > MAX_FACES:
        raise InputError(f"At most {MAX_FACES:,} photos can be named together.")
    mentioned = dict(zip(map(Path, texts), find_mentions(list(texts.values()), names), strict=True))
    finder = detector or face_detector()

    def look(path: Path) -> tuple[Detections, list[np.ndarray]] | str:
        try:
            if has_pages(path):
                return f"{path} holds several pages or frames, and a caption is of one photo."
            pixels = as_pixels(path)
        except InputError as error:
            return str(error)
        found = finder.detect(pixels, **options)
        faces = align_all(pixels, found, built_in_landmarks())
        real = confirmed(found, faces)
        return found[real], [built_in_space().embed(face) for face in compress(faces, real)]

    logging.getLogger("eyespot").info("Finding the faces in %d photos.", len(texts))
    results = dict(zip(mentioned, parallel_map(look, mentioned), strict=True))
    seen = {path: result for path, result in results.items() if not isinstance(result, str)}
    everyone = tuple(dict.fromkeys(m.name for each in mentioned.values() for m in each))
    vectors = np.array([v for _, each in seen.values() for v in each], np.float32)
    pairs = [(found, mentioned[path]) for path, (found, _) in seen.items()]
    best, chance = assign(pairs, vectors.reshape(-1, IDENTITY.length), everyone)
    sure = chance > min_confidence
    best, chance = np.where(sure, best, -1), np.where(sure, chance, 1 - chance)
    labels, named, at = np.array([*everyone, UNKNOWN])[best], {}, 0
    for path, (found, _) in seen.items():
        rows, at = slice(at, at + len(found)), at + len(found)
        columns = {"class_id": best[rows], "class_name": labels[rows], "confidence": chance[rows]}
        named[path] = found.replace(**columns).best_first()
    return NamedPhotos(everyone, named, [r for r in results.values() if isinstance(r, str)])


def assign(
    photos: Sequence[tuple[Detections, Sequence[Mention]]],
    vectors: np.ndarray,
    names: Sequence[str],
) -> tuple[np.ndarray, np.ndarray]:
    """Each face's likeliest name and its probability; `vectors` are all the photos' faces."""
    rows, fits, contexts, first = [], [], list[int](), 0
    numbers = {name: number for number, name in enumerate(names)}
    for found, mentions in photos:
        for each in mentions if len(found) else ():
            rows += [(first + n, len(contexts), numbers[each.name]) for n in range(len(found))]
            fits += _fit(found, each.side).tolist()
            contexts.append(each.context)
        first += len(found)
    if not rows:
        return np.full(len(vectors), -1), np.zeros(len(vectors))
    (face, mention, name), context = np.array(rows).T, np.array(contexts)
    # Only a name that is in two photos can be helped by what its faces look like.
    counts = np.bincount(name[np.unique(mention, return_index=True)[1]], minlength=len(names))
    repeated = counts[name] > 1
    cells = face[repeated], np.unique(name[repeated], return_inverse=True)[1]
    shares = np.zeros((len(vectors), (counts > 1).sum()), np.float32)
    strangers = np.ones(shares.shape, bool)
    strangers[cells] = False
    likeness, looks, pictured = (
        Likeness(vectors, np.arange(len(vectors))),
        np.ones(len(face)),
        _PICTURED,
    )
    for _ in range(_ROUNDS):
        prior = (pictured / (1 - pictured))[context[mention]] * fits / _UNMENTIONED
        chances = _matched(prior * looks, face, mention)
        if repeated.any():
            shares[cells] = chances[repeated]
            looks[repeated] = likeness.odds(shares, strangers)[cells]
        hits = np.bincount(context[mention], chances, len(_PICTURED)) + _PICTURED_WEIGHT * _PICTURED
        pictured = hits / (np.bincount(context, minlength=len(_PICTURED)) + _PICTURED_WEIGHT)
    best, chance = np.full(len(vectors), -1), np.zeros(len(vectors))
    np.maximum.at(chance, face, chances)
    top = chances == chance[face]
    best[face[top]] = name[top]
    return best, chance


def _fit(found: Detections, side: float | None) -> np.ndarray:
    """Which face a mention means, before looks: a large one, on the side that the caption says."""
    weights = found.size.astype(float) ** 2
    if side is not None and len(found) > 1:
        main = found.size >= found.size.max() / 2
        across = centres(found.xyxy)[:, 0]
        meant = np.sort(across[main])[round(side * (main.sum() - 1))]
        weights *= np.where(across == meant, 1, _WRONG_SIDE)
    return np.asarray(weights / weights.sum())


def _matched(odds: np.ndarray, face: np.ndarray, mention: np.ndarray) -> np.ndarray:
    """The probability of each pair in a one-to-one matching, by belief propagation."""
    free = np.ones(len(odds))
    for _ in range(30):
        claims = odds * free
        offers = odds / (1 + (np.bincount(face, claims)[face] - claims).clip(0))
        free = 1 / (1 + (np.bincount(mention, offers)[mention] - offers).clip(0))
    claims = odds * free
    return np.asarray(claims / (1 + np.bincount(face, claims)[face]))
