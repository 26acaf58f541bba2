"""Scoring a detector, or two, on labelled pictures."""

from collections.abc import Sequence
from dataclasses import fields, replace
from functools import partial
from typing import Any, overload

import numpy as np

from eyespot.classifier import Classifier
from eyespot.detections import Detections, check_min_confidence
from eyespot.detector import Detector
from eyespot.errors import InputError
from eyespot.evaluation.classes import ClassPlan, plan_classes, relabelled
from eyespot.evaluation.comparison import compare
from eyespot.evaluation.scores import COCO_DETECTIONS, Scores, score, weighted_ap50
from eyespot.files import PathLike
from eyespot.io.dataset import Dataset
from eyespot.io.datasets import Data, as_samples
from eyespot.io.notes import Notes, counted
from eyespot.io.sample import Sample
from eyespot.report import tables, values
from eyespot.report.classification import ClassifierEvaluation, evaluate_classifier
from eyespot.report.results import DetectorResults
from eyespot.report.running import answers, leakage_note, trained_on


class Evaluation(DetectorResults):
    """A detector's results, which print as a table and can be written as JSON or a page."""

    def __repr__(self) -> str:
        return f"Evaluation({self.pictures} pictures, ap50={self.ap50:.3f}, ap={self.ap:.3f})"

    def __str__(self) -> str:
        return tables.as_text(tables.of_detector(self))

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain values, ready for JSON."""
        return values.detector_values(self)

    def write_report(
        self, path: PathLike, *, names: Sequence[str] = tables.NAMES, overwrite: bool = False
    ) -> None:
        """Write one HTML page that needs no other file. `names` are what it calls the models."""
        from eyespot.report.page import write_detector_page

        write_detector_page(self, path, names, overwrite)


@overload
def evaluate(
    detector: Detector,
    data: Data,
    *,
    against: Detector | None = None,
    split: str | None = None,
    **options: Any,
) -> Evaluation: ...


@overload
def evaluate(
    detector: Classifier, data: Data, *, against: Classifier | None = None, split: str | None = None
) -> ClassifierEvaluation: ...


def evaluate(
    detector: Detector | Classifier,
    data: Data,
    *,
    against: Detector | Classifier | None = None,
    split: str | None = None,
    **options: Any,
) -> Evaluation | ClassifierEvaluation:
    """Score a detector on labelled pictures, or a classifier on a folder of class folders.

    Args:
        against: a second model of the same kind, to compare on the same pictures.
        split: by default the test split, or else the validation split, or else all there is.
        options: for a detector, those of `evaluate_detector`.
    """
    models: list[Any] = [detector] if against is None else [detector, against]
    if all(isinstance(model, Detector) for model in models):
        return evaluate_detector(models, as_samples(data, "evaluate", split=split), **options)
    if not all(isinstance(model, Classifier) for model in models):
        kinds = " and a ".join(type(model).__name__ for model in models)
        raise InputError(f"evaluate takes loaded detectors or loaded classifiers, not a {kinds}.")
    if options:
        raise InputError(f"The option {next(iter(options))} is for detectors, not classifiers.")
    return evaluate_classifier(models, data, split)


def evaluate_detector(
    detectors: Sequence[Detector],
    dataset: Dataset,
    *,
    classes: Sequence[str] | None = None,
    single_class: bool = False,
    min_confidence: float | None = None,
    **search: Any,
) -> Evaluation:
    """Score the first detector, and compare it with the second if there is one.

    Args:
        classes: the classes to score; by default those that the detectors know.
        single_class: count all classes as one, in the labels and in the detections.
        min_confidence: the threshold for precision and recall; by default each detector's own.
        search: `min_size`, `max_size`, `angles` and `region`, as for `Detector.detect`.
    """
    check_min_confidence(min_confidence)
    plan = _plan(
        detectors, dataset, [classes] if isinstance(classes, str) else classes, single_class
    )
    ids = {name: index for index, name in enumerate(plan.names)}
    finders = [partial(_find, detector, search) for detector in detectors]

    def run(sample: Sample) -> list[Detections]:
        return [relabelled(find(sample), plan.of_models, ids) for find in finders]

    lost, whole = Notes(), [sample for sample in _in_id_order(dataset) if not sample.partial]
    samples, found = zip(*answers(run, whole, lost), strict=True)
    labels = [relabelled(sample.labels, plan.of_labels, ids) for sample in samples]
    scores = [
        score(own, labels, plan.names, each.threshold if min_confidence is None else min_confidence)
        for each, own in zip(detectors, zip(*found, strict=True), strict=True)
    ]
    seen = [_seen_by(each, samples) for each in detectors]
    notes = [*plan.notes]
    for who, own, known in zip(("The model", "The other model"), scores, seen, strict=False):
        rest = weighted_ap50(own, ~known[None])[0] if known.any() else 0.0
        notes[:0] = leakage_note(who, known, "AP50", rest)
    if unfinished := len(dataset) - len(whole):
        notes.append(f"Left out {counted(unfinished, 'picture')} whose labels are unfinished.")
    if crowded := scores[0].crowded_pictures:
        notes.append(
            f"COCO AP counts every detection in the {counted(crowded, 'picture')} with over "
            f"{COCO_DETECTIONS} objects of a class, where pycocotools stops at {COCO_DETECTIONS}."
        )
    if not scores[0].objects:
        notes.append("The labels hold no object of these classes, so only false alarms count.")
    return Evaluation(
        **{field.name: getattr(scores[0], field.name) for field in fields(Scores)},
        detector=detectors[0],
        dataset=replace(dataset, samples=samples, unread=(*dataset.unread, *lost.unread)),
        trained_on=int(seen[0].sum()),
        notes=tuple(notes),
        comparison=compare(scores[0], scores[1], seen[0] | seen[1]) if len(scores) > 1 else None,
    )


def _seen_by(detector: Detector, samples: Sequence[Sample]) -> np.ndarray:
    if (record := detector.training) is None:
        return np.zeros(len(samples), bool)
    return trained_on(samples, record.fingerprints, record.sketches)


def _plan(
    detectors: Sequence[Detector], dataset: Dataset, classes: Sequence[str] | None, single: bool
) -> ClassPlan:
    used = {name for sample in dataset for name in sample.labels.class_name.tolist()}
    declared = list(dict.fromkeys([*dataset.class_names, *sorted(used)]))
    boxed = [name for name in declared if name in used]
    return plan_classes([each.class_names for each in detectors], declared, boxed, classes, single)


def _in_id_order(dataset: Dataset) -> list[Sample]:
    """pycocotools ranks equal confidences by image id, so its order is taken where there is one."""
    ids: list[Any] = [sample.image_id for sample in dataset]
    if len({type(each) for each in ids}) == 1 and len(set(ids) - {None}) == len(ids):
        return [dataset[index] for index in np.argsort(ids).tolist()]
    return list(dataset)


def _find(detector: Detector, search: dict[str, Any], sample: Sample) -> Detections:
    return detector.detect_sample(sample, min_confidence=0, **search)
