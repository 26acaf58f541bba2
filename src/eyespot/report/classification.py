"""Scoring a classifier, or two, on a folder of class folders."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from eyespot.classifier import UNKNOWN, Classification, Classifier
from eyespot.errors import InputError
from eyespot.evaluation.classes import listed
from eyespot.files import PathLike
from eyespot.io.class_folders import read_class_folders, split_folder
from eyespot.io.dataset import Dataset
from eyespot.io.labels.spellings import counterpart
from eyespot.io.notes import Notes
from eyespot.io.sample import Sample
from eyespot.report import tables, values
from eyespot.report.results import ClassifierResults
from eyespot.report.running import answers, leakage_note, trained_on


class ClassifierEvaluation(ClassifierResults):
    """A classifier's results, which print as a table and can be written as JSON or a page."""

    def __repr__(self) -> str:
        return f"ClassifierEvaluation({self.pictures} pictures, accuracy={self.accuracy:.3f})"

    def __str__(self) -> str:
        return tables.as_text(tables.of_classifier(self))

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain values, ready for JSON."""
        return values.classifier_values(self)

    def write_report(
        self, path: PathLike, *, names: Sequence[str] = tables.NAMES, overwrite: bool = False
    ) -> None:
        """Write one HTML page that needs no other file. `names` are what it calls the models."""
        from eyespot.report.page import write_classifier_page

        write_classifier_page(self, path, names, overwrite)


def evaluate_classifier(
    classifiers: Sequence[Classifier], data: Any, split: str | None
) -> ClassifierEvaluation:
    """Score the first classifier, beside the second if there is one.

    For a folder whose class a classifier does not know, the right answer is "unknown".
    """
    paths = [data] if isinstance(data, str | os.PathLike) else list(data)
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError("A classifier is scored on a folder that holds a folder for each class.")
    places = [split_folder(path, "evaluate", split) for path in paths]
    folder_of = {
        sample: name
        for folder, _ in places
        for name, samples in read_class_folders(folder).items()
        for sample in samples
    }
    folders = list(dict.fromkeys(folder_of.values()))
    for each in classifiers:
        if not any(counterpart(name, each.class_names) for name in folders):
            raise InputError(
                f"The model's classes ({listed(each.class_names)}) and the folders "
                f"({listed(folders)}) have no name in common."
            )

    def run(sample: Sample) -> list[Classification]:
        return [each.classify(sample.source) for each in classifiers]

    lost = Notes()
    samples, results = zip(*answers(run, list(folder_of), lost), strict=True)
    dataset = Dataset(
        samples, tuple(folders), "class folders", places[0][1], unread=(*lost.unread,)
    )
    truth = [folder_of[sample] for sample in samples]
    whos = ("The model", "The other model")
    ours, *rival = map(
        lambda *each: _scored(dataset, truth, *each), classifiers, zip(*results, strict=True), whos
    )
    return replace(ours, rival=rival[0], notes=ours.notes + rival[0].notes) if rival else ours


def _scored(
    dataset: Dataset,
    folders: list[str],
    classifier: Classifier,
    results: Sequence[Classification],
    who: str,
) -> ClassifierEvaluation:
    names = (*classifier.class_names, UNKNOWN)
    known = {folder: counterpart(folder, names) for folder in dataset.class_names}
    index = {
        folder: names.index(name) if name else len(names) - 1 for folder, name in known.items()
    }
    truth = np.array([index[folder] for folder in folders])
    given = np.array([result.class_id for result in results]) % len(names)
    seen = trained_on(dataset, classifier.fingerprints, classifier.sketches)
    rest = (truth == given)[~seen].sum() / max((~seen).sum(), 1)
    notes = leakage_note(who, seen, "accuracy", rest)
    if strangers := [folder for folder, name in known.items() if name is None]:
        notes += (f"{who} does not know {listed(strangers)}; there the right answer is 'unknown'.",)
    confidence = np.array([result.confidence for result in results])
    return ClassifierEvaluation(classifier, dataset, names, truth, given, confidence, seen, notes)
