"""From a folder of photos or crops per class to one aligned face per picture."""

import logging
import warnings
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from eyespot._native.threads import parallel_map
from eyespot.errors import EyespotWarning, InputError, TrainingError
from eyespot.io.images import as_pixels
from eyespot.io.sample import Sample
from eyespot.methods.faces.alignment import Face, subjects
from eyespot.methods.faces.landmarks import built_in_landmarks
from eyespot.methods.faces.space import built_in_space

Pictures = Mapping[str, Sequence[Sample]]

# A face under this share of the largest one's size is not the photo's subject.
_RIVAL = 0.5
# In a group photo, the owner's face is this much more like their other photos than the next.
_CLEAR = 0.04


def enrol(
    pictures: Pictures, describe: Callable[[Face], np.ndarray], *, limit: int, people: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """Each usable picture's face, aligned by the built-in model and described, and its class.

    Where the classes are `people`, a group photo gives the face that recurs in the folder. A
    picture that leaves a doubt is left out, with a warning.
    """
    count = sum(map(len, pictures.values()))
    if count > limit:
        raise InputError(f"There are {count} pictures; this method takes at most {limit}.")
    logging.getLogger("eyespot").info("Finding the faces in %d pictures.", count)

    def read(sample: Sample) -> list[tuple[np.ndarray, np.ndarray]] | str:
        try:
            faces = list(subjects(as_pixels(sample.source), built_in_landmarks()))
        except InputError as error:
            return str(error)
        rivals = [face for face in faces if face.size >= _RIVAL * faces[0].size]
        if not rivals or (len(rivals) > 1 and not people):
            return f"{sample.name} shows {'several faces' if rivals else 'no face'}."
        return [_described(face, describe, people) for face in rivals]

    rows, labels, problems = [], [], []
    for label, (name, samples) in enumerate(pictures.items()):
        results = list(zip(samples, parallel_map(read, samples), strict=True))
        problems += [result for _, result in results if isinstance(result, str)]
        usable = [(sample, faces) for sample, faces in results if not isinstance(faces, str)]
        owners = _owners([[vector for _, vector in faces] for _, faces in usable])
        for (sample, faces), owner in zip(usable, owners, strict=True):
            if owner is None:
                problems.append(f"{sample.name} shows several faces, and none is clearly {name}.")
            else:
                rows.append(faces[owner][0])
                labels.append(label)
        if label not in labels[-1:]:
            cause = f" {problems[-1]}" if samples else ""
            raise TrainingError(f"There is no usable picture of {name!r}.{cause}")
    if problems:
        listed = " ".join(problems[:5]) + (" And so on." if len(problems) > 5 else "")
        message = f"{len(problems)} of {count} pictures are left out. {listed}"
        warnings.warn(message, EyespotWarning, stacklevel=2)
    return np.array(rows), np.array(labels)


def _described(
    face: Face, describe: Callable[[Face], np.ndarray], people: bool
) -> tuple[np.ndarray, np.ndarray]:
    row, embed = describe(face), built_in_space().embed
    return row, embed(face) if people and describe != embed else row


def _owners(photos: list[list[np.ndarray]]) -> list[int | None]:
    """Which face of each photo is the folder's owner. Portraits vouch before group photos do."""
    portraits = [faces for faces in photos if len(faces) == 1]
    owners: list[int | None] = []
    for faces in photos:
        others = [] if len(faces) == 1 else portraits or [p for p in photos if p is not faces]
        if not others:
            owners.append(0 if len(faces) == 1 else None)
            continue
        likeness = np.mean([np.einsum("ik,jk", faces, other).max(1) for other in others], 0)
        second, best = np.sort(likeness)[-2:]
        owners.append(int(likeness.argmax()) if best - second > _CLEAR else None)
    return owners
