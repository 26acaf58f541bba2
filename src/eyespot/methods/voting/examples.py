"""Examples that teach the votes what a part of an object is evidence for, and what it is not.

All constants were chosen on a fifth of the UIUC training cars, pasted into scenes and covered.
"""

import numpy as np

from eyespot.features.base import Features
from eyespot.scanning.scorer import Window
from eyespot.training.mining import are_negative
from eyespot.training.near_misses import displaced
from eyespot.training.training_set import TrainingImage, TrainingSet

_COVER_AREA = 0.2, 0.45
"""The least and largest share of a window that a cover hides."""
_AT_AN_EDGE = 0.1
"""A cover is drawn from a range this much too long at each end, so that some touch the edges."""

_ZOOMS = (0.45, 0.75), (1.0, 1.0), (1.45, 2.0)
"""The ranges of a misplaced window's size, over its object's: a piece, a shift and a wide view."""
_ZOOM_SHARES = 0.5, 0.2, 0.3
_LEEWAY = 0.12
"""How far a piece may stick out of its object, or an object out of a wide view."""
_LONGEST_SHIFT = 0.6
_MISPLACED = 0.45
"""A window with less than this IoU is no detection of its object."""
_DRAWS = 4
"""Windows drawn for each one wanted, since many overlap their object too well."""


def covered(
    objects: np.ndarray, background: np.ndarray, share: float, rng: np.random.Generator
) -> np.ndarray:
    """(N, rows, columns, 32) objects, with a rectangle of background over that share of them.

    A third of the rectangles span the height, a third the width, and a third neither.
    """
    count, rows, columns = objects.shape[:3]
    area, narrowness = rng.uniform(*_COVER_AREA, count), rng.choice([0, 0.5, 1], count)

    def spans(cells: int, length: np.ndarray) -> np.ndarray:
        along = np.clip(rng.uniform(-_AT_AN_EDGE, 1 + _AT_AN_EDGE, count), 0, 1)
        start = np.asarray(along * (1 - length))
        middles = (np.arange(cells) + 0.5) / cells
        return np.asarray((middles >= start[:, None]) & (middles < (start + length)[:, None]))

    across, down = spans(columns, area**narrowness), spans(rows, area ** (1 - narrowness))
    chosen = np.asarray(rng.random(count) < share)
    hidden = down[:, :, None] & across[:, None] & chosen[:, None, None]
    covers = background[rng.integers(len(background), size=count)]
    return np.where(hidden[..., None], covers, objects)


def misplaced(
    data: TrainingSet,
    features: Features,
    window: Window,
    class_id: int,
    count: int,
    rng: np.random.Generator,
) -> list[np.ndarray]:
    """Batches of about `count` windows that lie on objects but miss their place or size.

    Without these negatives, what shows of a covered object is taken for a whole, smaller one.
    """
    share = count / max(int(np.sum(data.objects.class_id == class_id)), 1)

    def work(picture: TrainingImage, rng: np.random.Generator) -> list[np.ndarray]:
        objects = picture.objects.xyxy[picture.objects.class_id == class_id]
        wanted = int(share * len(objects) + rng.random())
        if not wanted:
            return []
        boxes = _missing(objects[rng.integers(len(objects), size=_DRAWS * wanted)], rng)
        boxes = boxes[are_negative(boxes, picture, class_id, _MISPLACED)][:wanted]
        if not len(boxes):
            return []
        source = features.source(picture.planes(features))
        return [source.windows(window.regions(boxes), window.rows, window.columns)]

    return [batch for batches in data.each(work, rng) for batch in batches]


def _missing(objects: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A box near each object, of one of the three kinds."""
    low, high = np.log(_ZOOMS)[rng.choice(len(_ZOOMS), len(objects), p=_ZOOM_SHARES)].T
    zooms = np.exp(rng.uniform(low, high))[:, None]
    reach = np.where(zooms == 1, _LONGEST_SHIFT, abs(1 - zooms) / 2 + _LEEWAY)
    return displaced(objects, rng.uniform(-1, 1, (len(objects), 2)) * reach, zooms)
