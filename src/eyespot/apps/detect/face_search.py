"""The search for faces to hide: more views of each picture, and a threshold that follows size."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from eyespot.detections import Detections
from eyespot.detector import Detector, SearchOptions
from eyespot.methods.network.model import NetworkDetector
from eyespot.ops.boxes import bounds_of, iou

_SMALLEST_PICTURE = 480
"""A smaller picture is judged as if it had this size, since all its boxes are small."""
_ENLARGEMENT = 1.45
_SAME_FACE = 0.35
_SURE_WHEN_TURNED, _SURE_WHEN_TURNED_IN_VIDEO = 0.8, 0.9
"""In video a false box costs more, since a track carries it into other frames."""
_HEAD_START = 0.5
"""What another angle must show beyond the first to count as upright, in sure faces."""


class Grading(NamedTuple):
    """A false box costs the area that it hides, so a larger box must be surer.

    It needs `per_share` times its share of the picture's size, from `least` up to `most`.
    """

    least: float
    per_share: float
    most: float

    def needed(self, sizes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        picture = max(math.sqrt(shape[0] * shape[1]), _SMALLEST_PICTURE)
        return (self.per_share * sizes / picture).clip(self.least, self.most)


# Chosen on the validation events of WIDER FACE, and on the benchmark's clips. Video may
# ask for more, since tracks carry a face through the frames in which it is weak.
IN_PHOTOS, IN_VIDEO = Grading(0.05, 1.8, 0.3), Grading(0.1, 3.0, 0.5)


@dataclass(frozen=True, eq=False, kw_only=True)
class FaceSearch(Detector):
    """Takes the angle that shows the faces best as upright, and looks at that view twice.

    The second look is mirrored and enlarged, and a face's confidence is the mean of the two.
    At the other angles only what both looks are very sure of counts.

    Attributes:
        grading: which weak boxes to drop. What a plain search finds always stays.
        video: whether the pictures are frames, in which the first angle is always upright.
    """

    network: NetworkDetector
    grading: Grading | None
    video: bool

    def find(self, pixels: np.ndarray, search: SearchOptions) -> Detections:
        searches = [replace(search, angles=(angle,)) for angle in search.angles or (0.0,)]
        views = [self.network.find(pixels, each) for each in searches]
        sure = [view[view.confidence >= self.network.threshold] for view in views]
        upright = 0 if self.video else _upright(sure)
        found = _averaged(views[upright], self._second_look(pixels, searches[upright]))
        if self.grading:
            found = found[found.confidence >= self.grading.needed(found.size, pixels.shape)]
        found = self._merged(found)
        for number, view in enumerate(sure):
            if number not in (0, upright):
                view = self._confirmed(view, pixels, searches[number])
            found = Detections.concatenate([found, view[_best_match(view, found) < self.threshold]])
        return found

    def _confirmed(self, view: Detections, pixels: np.ndarray, search: SearchOptions) -> Detections:
        """The boxes that both looks are very sure of."""
        sure = _SURE_WHEN_TURNED_IN_VIDEO if self.video else _SURE_WHEN_TURNED
        view = view[view.confidence >= sure]
        if not len(view):
            return view
        return view[_best_match(view, self._second_look(pixels, search)) >= sure]

    def _second_look(self, pixels: np.ndarray, search: SearchOptions) -> Detections:
        assert search.angles
        (height, width), scales = pixels.shape[:2], self.network.scales
        smallest = (
            search.min_size or scales.smallest / scales.levels(width, height, search)[0].scale
        )
        finer = SearchOptions(smallest / _ENLARGEMENT, search.max_size, (-search.angles[0],))
        found = self.network.find(np.ascontiguousarray(pixels[:, ::-1]), finer)
        if not len(found):
            return found
        assert found.corners is not None and found.angle is not None
        corners = found.corners[:, [1, 0, 3, 2]] * (-1, 1) + (width, 0)
        found = found.replace(xyxy=bounds_of(corners), corners=corners, angle=0 - found.angle)
        return found[found.size >= (search.min_size or 0)]

    def _merged(self, found: Detections) -> Detections:
        """One box for each face. A box within another stays, as the outer one may be false."""
        return replace(self.network.suppression, inside=1.0).merge(found) if len(found) else found


def _upright(views: list[Detections]) -> int:
    """The number of the view that shows the faces best."""
    evidence = [(2 * each.confidence - 1).clip(0).sum() for each in views]
    evidence[0] += _HEAD_START
    return int(np.argmax(evidence))


def _best_match(found: Detections, others: Detections) -> np.ndarray:
    """For each box, the confidence of the surest of the others that shows the same face."""
    same = iou(found.xyxy, others.xyxy) > _SAME_FACE
    return np.asarray((same * others.confidence).max(1, initial=0))


def _averaged(first: Detections, second: Detections) -> Detections:
    """The boxes of both looks, each with the mean of its confidence in the two."""
    return Detections.concatenate(
        [
            own.replace(confidence=(own.confidence + _best_match(own, other)) / 2)
            for own, other in ((first, second), (second, first))
        ]
    )
