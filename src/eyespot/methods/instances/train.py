"""Enrolling objects from their pictures."""

from dataclasses import dataclass
from typing import Annotated

from eyespot._fields import Range
from eyespot.errors import import_extra
from eyespot.methods.instances.index import Cells
from eyespot.methods.instances.model import FEWEST_FEATURES, InstanceDetector, enrol
from eyespot.training.false_alarms import above_false_alarms
from eyespot.training.object_pictures import find_objects, number_names
from eyespot.training.request import TrainRequest


@dataclass(frozen=True)
class Settings:
    """The options of `instances`.

    Attributes:
        blobs: the most places that a view keeps; more find it when less of it shows.
    """

    blobs: Annotated[int, Range(FEWEST_FEATURES)] = 400


def train(request: TrainRequest, settings: Settings) -> InstanceDetector:
    import_extra("faiss", "search")
    names, catalogue = enrol(find_objects(request.data, request.classes), settings.blobs)
    class_names, objects = number_names(["object"] * len(names) if request.single_class else names)
    detector = InstanceDetector(
        method="instances",
        class_names=class_names,
        catalogue=catalogue,
        cells=Cells.draw(catalogue.codes, request.seed),
        objects=objects,
        blobs=settings.blobs,
    )
    return above_false_alarms(detector, request.negatives)
