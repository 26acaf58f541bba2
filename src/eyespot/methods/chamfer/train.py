"""Enrolling outlines from drawings, masks or photos."""

import logging

from eyespot.errors import TrainingError
from eyespot.methods.chamfer.model import ChamferDetector, Settings
from eyespot.methods.chamfer.outline import Outlines
from eyespot.methods.chamfer.templates import Templates
from eyespot.training.false_alarms import above_false_alarms
from eyespot.training.object_pictures import find_objects, number_names, study_each
from eyespot.training.request import TrainRequest

_TRACED_AREA = 4e6


def train(request: TrainRequest, settings: Settings) -> ChamferDetector:
    pictures = find_objects(request.data, request.classes)
    traced = list(study_each(pictures, lambda picture: Outlines.trace(picture.read(_TRACED_AREA))))
    if not traced:
        raise TrainingError("No picture gave an outline.")
    class_names, objects = number_names(
        ["object" if request.single_class else name for name, _ in traced]
    )
    logging.getLogger("eyespot").info("Clustering the templates of %d outlines.", len(traced))
    outlines = Outlines.join([outline for _, outline in traced])
    detector = ChamferDetector(
        method="chamfer",
        class_names=class_names,
        templates=Templates.build(outlines, settings.oriented),
        objects=objects,
        settings=settings,
    )
    return above_false_alarms(detector, request.negatives)
