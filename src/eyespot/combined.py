"""Several detectors as one, which reads each picture once."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from eyespot.detections import Detections
from eyespot.detector import Detector, SearchOptions
from eyespot.errors import InputError
from eyespot.ops.boxes import corners_of
from eyespot.storage import require


def combine(*models: Detector) -> "CombinedDetector":
    """One detector with the classes of all these in turn. Each keeps its own threshold."""
    if not models or not all(isinstance(model, Detector) for model in models):
        raise InputError("combine takes one or more detectors, such as eyespot.load gives.")
    return CombinedDetector(
        method="combined",
        class_names=tuple(name for model in models for name in model.class_names),
        threshold=min(model.threshold for model in models),
        needs_colour=any(model.needs_colour for model in models),
        models=models,
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class CombinedDetector(Detector, kind="combined-detector"):
    """Its rows all have the same columns: boxes, and `corners` and `angle` if any may be turned.

    Attributes:
        model_angles: for each model, the angles to search unless the caller gives others.
    """

    models: tuple[Detector, ...]
    model_angles: tuple[tuple[float, ...], ...] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        names = tuple(name for model in self.models for name in model.class_names)
        require(self.models and names == self.class_names, "the classes do not agree")
        angles = self.model_angles
        require(angles is None or len(angles) == len(self.models), "a model has no angles")

    @property
    def thresholds(self) -> np.ndarray:
        return np.concatenate([np.full(len(m.class_names), m.thresholds) for m in self.models])

    @property
    def sees_colour(self) -> bool:
        return any(model.sees_colour for model in self.models)

    @property
    def sees_motion(self) -> bool:
        return any(model.sees_motion for model in self.models)

    @property
    def learns_corners(self) -> bool:
        return any(model.learns_corners for model in self.models)

    def for_pair(self, now: np.ndarray, before: np.ndarray) -> Detector:
        return replace(self, models=tuple(model.for_pair(now, before) for model in self.models))

    def for_video(self) -> Self:
        return replace(self, models=tuple(model.for_video() for model in self.models))

    def with_costs(self, *, miss: float = 1.0, false_alarm: float = 1.0) -> Self:
        models = tuple(each.with_costs(miss=miss, false_alarm=false_alarm) for each in self.models)
        return replace(self, models=models, threshold=models[0].threshold)

    def find(self, pixels: np.ndarray, search: SearchOptions) -> Detections:
        return self._joined(lambda model, own: model.find(pixels, own), search)

    def find_within(
        self, pixels: np.ndarray, rows: slice, columns: slice, search: SearchOptions
    ) -> Detections:
        def within(model: Detector, own: SearchOptions) -> Detections:
            _, spelt_out = model.reduction(pixels.shape[1::-1], own)
            return model.find_within(pixels, rows, columns, spelt_out)

        return self._joined(within, search)

    def _joined(
        self, find: Callable[[Detector, SearchOptions], Detections], search: SearchOptions
    ) -> Detections:
        turned = bool(search.angles or self.model_angles or self.learns_corners)
        groups, first_id = [], 0
        for number, model in enumerate(self.models):
            usual = self.model_angles[number] if self.model_angles else None
            found = find(model, replace(search, angles=search.angles or usual))
            row = Detections(
                found.xyxy, found.confidence, found.class_id + first_id, found.class_name
            )
            if turned:
                corners = corners_of(found.xyxy) if found.corners is None else found.corners
                row = row.replace(
                    corners=corners, angle=np.nan if found.angle is None else found.angle
                )
            groups.append(row)
            first_id += len(model.class_names)
        return Detections.concatenate(groups)
