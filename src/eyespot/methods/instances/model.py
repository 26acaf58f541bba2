"""Lowe (2004): particular objects, recognised by the keypoints of one picture each.

A picture's SIFT features find their neighbours in an index. Each good pair votes for a view and a
pose; the strongest bins are fitted, grown by projecting the view back, and checked by their edges.
"""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from eyespot.detections import Detections
from eyespot.detector import Detector, SearchOptions
from eyespot.errors import InputError, TrainingError
from eyespot.methods.instances.catalogue import VIEW_AREA, Catalogue, view_corners
from eyespot.methods.instances.hough import cast_votes
from eyespot.methods.instances.index import Cells, CodeIndex
from eyespot.methods.instances.recognise import find_matches, study_scene, without_rivals, zoom_for
from eyespot.methods.instances.scene import Scene
from eyespot.methods.instances.transforms import project
from eyespot.methods.instances.verify import Match
from eyespot.ops.grey import to_grey
from eyespot.storage import require, require_array
from eyespot.training.object_pictures import (
    ObjectPicture,
    Objects,
    find_objects,
    number_names,
    study_each,
)

FEWEST_FEATURES = 20


@dataclass(frozen=True, eq=False, kw_only=True)
class InstanceDetector(Detector, kind="instances"):
    """Knows each object by one or more views; `objects` gives the class of each view."""

    catalogue: Catalogue
    cells: Cells
    objects: np.ndarray
    blobs: int

    def __post_init__(self) -> None:
        super().__post_init__()
        views = (len(self.catalogue),)
        require_array(self.objects, "the objects", np.int64, views, below=len(self.class_names))
        require(len(self.cells.words) == len(self.catalogue.codes), "a feature has no cell")

    @cached_property
    def _index(self) -> CodeIndex:
        return CodeIndex(self.catalogue.codes, self.cells)

    def reduction(
        self, size: tuple[int, int], search: SearchOptions
    ) -> tuple[float, SearchOptions]:
        return min(zoom_for(size[0] * size[1], search.min_size), 1.0), search

    def matches(
        self, pixels: np.ndarray, min_size: float | None = None
    ) -> tuple[list[Match], Scene]:
        """The matches behind the detections, best first, and the features that they refer to."""
        scene = study_scene(to_grey(pixels), min_size)
        votes = cast_votes(self._index.search(scene.codes), self.catalogue)
        return without_rivals(find_matches(votes, scene, self.catalogue), scene), scene

    def find(self, pixels: np.ndarray, search: SearchOptions) -> Detections:
        matches, _ = self.matches(pixels, search.min_size)
        corners, boxes = np.empty((len(matches), 4, 2)), np.empty((len(matches), 4))
        for row, match in enumerate(matches):
            corners[row] = project(match.matrix, view_corners(self.catalogue.sizes[match.view]))
            outline = project(match.matrix, self.catalogue.outlines[match.view])
            boxes[row] = *outline.min(0), *outline.max(0)
        across = corners[:, 1] + corners[:, 2] - corners[:, 0] - corners[:, 3]
        angles = np.degrees(np.arctan2(across[:, 1], across[:, 0]))
        objects = self.objects[[match.view for match in matches]]
        found = Detections(
            boxes,
            [match.confidence for match in matches],
            objects,
            [self.class_names[each] for each in objects],
            corners=corners,
            angle=angles,
        )
        return found[search.allows(found.size)]

    def with_objects(self, objects: Objects) -> Self:
        """A copy that also knows these. A name that it knows already gains further views."""
        names, added = enrol(find_objects(objects), self.blobs)
        catalogue = Catalogue.join([self.catalogue, added])
        class_names, numbers = number_names(names, self.class_names)
        return replace(
            self,
            class_names=class_names,
            catalogue=catalogue,
            cells=self.cells.grown(catalogue.codes),
            objects=np.concatenate([self.objects, numbers]),
        )

    def without_objects(self, names: str | Iterable[str]) -> Self:
        """A copy that has forgotten these; the `class_id` of later objects moves down."""
        gone = {names} if isinstance(names, str) else set(names)
        if unknown := gone - set(self.class_names):
            raise InputError(f"The model has no object named {min(unknown)!r}.")
        stays = np.array([name not in gone for name in self.class_names], bool)
        views = stays[self.objects]
        return replace(
            self,
            class_names=tuple(name for name in self.class_names if name not in gone),
            catalogue=self.catalogue.keep(views),
            cells=self.cells.keep(views[self.catalogue.owners]),
            objects=(stays.cumsum() - 1)[self.objects[views]],
        )


def enrol(pictures: Sequence[ObjectPicture], blobs: int) -> tuple[Sequence[str], Catalogue]:
    def describe(picture: ObjectPicture) -> Catalogue:
        grey, mask, _ = picture.read(VIEW_AREA)
        view = Catalogue.of_picture(grey, blobs, mask)
        if len(view.codes) < FEWEST_FEATURES:
            raise InputError(
                f"It has too little texture ({len(view.codes)} features, and {FEWEST_FEATURES} "
                "are needed). The method 'chamfer' finds plain objects by their outline."
            )
        return view

    logging.getLogger("eyespot").info("Enrolling %d pictures.", len(pictures))
    views = list(study_each(pictures, describe))
    if not views:
        raise TrainingError(
            "No picture could be enrolled. For objects without texture, use the method 'chamfer'."
        )
    return [name for name, _ in views], Catalogue.join([view for _, view in views])
