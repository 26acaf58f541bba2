"""The table of methods. Each is one folder, which is imported only when it is used.

Adding a method takes a folder and a row of `METHODS`. Its modules follow the protocols here.
"""

import importlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    import numpy as np
    from matplotlib.figure import Figure

    from eyespot.classifier import Classifier
    from eyespot.detector import Detector
    from eyespot.io.sample import Sample
    from eyespot.training.request import TrainRequest


class DetectorTrainer(Protocol):
    """A module that trains detectors. `Settings` is a dataclass of the method's own options."""

    Settings: type

    def train(self, request: "TrainRequest", settings: Any) -> "Detector": ...


class ClassifierTrainer(Protocol):
    """A module that trains classifiers from the pictures of each class."""

    ClassifierSettings: type

    def train_classifier(
        self, pictures: Mapping[str, Sequence["Sample"]], settings: Any, seed: int, /
    ) -> "Classifier": ...


class FigureMaker(Protocol):
    """A module that draws what a model has learned and, given RGB bytes, what it sees there."""

    def draw(self, model: Any, image: "np.ndarray | None") -> "Figure": ...


@dataclass(frozen=True)
class Method:
    """One row of the table.

    Attributes:
        name: what users give as `method`, and what its models store.
        detector, classifier, figure: the modules of `folder` for those jobs, or None.
        accepts: the shared options of `train` that only some methods take.
        by_looks: False if it tells objects from things that look just like them, so that empty
            pictures with such things are not taken for unlabelled ones.
        kinds: for each module of `folder`, the kinds that it defines for model files.
    """

    name: str
    folder: str
    detector: str | None = "train"
    classifier: str | None = None
    figure: str = "figure"
    accepts: tuple[str, ...] = ()
    by_looks: bool = True
    kinds: Mapping[str, str] = field(default_factory=dict)

    def _module(self, name: str | None) -> Any:
        return importlib.import_module(f"{__name__}.{self.folder}.{name}")

    def detector_trainer(self) -> DetectorTrainer:
        return self._module(self.detector)

    def classifier_trainer(self) -> ClassifierTrainer:
        return self._module(self.classifier)

    def figure_maker(self) -> FigureMaker:
        return self._module(self.figure)


METHODS = (
    Method(
        "channels",
        "channels",
        accepts=("verify",),
        kinds={
            "box_refiner": "second-look",
            "class_head": "namer",
            "hog_rescorer": "second-opinion",
            "tree_scorer": "tree-scorer",
            "verifier": "crop verifier",
        },
    ),
    Method(
        "network",
        "network",
        kinds={
            "model": "network-detector",
            "refiner": "network-refiner",
            "scales": "network-scales",
        },
    ),
    Method(
        "haar",
        "cascade",
        detector="haar",
        kinds={
            "cascade": "haar-tests lbp-tests cascade",
            "model": "cascade-detector",
            "scorer": "grey-levels cascade-history cascade-scorer",
        },
    ),
    Method("lbp", "cascade", detector="lbp"),
    Method("hog", "hog", kinds={"colour": "colour-descriptor colour-rescorer"}),
    Method("wavelets", "wavelets", kinds={"features": "wavelets"}),
    Method(
        "window",
        "window",
        classifier="train",
        kinds={
            "classifier": "window-classifier",
            "descriptors": "pixels descriptor",
            "model": "learned-scorer proposed-detector",
        },
    ),
    Method(
        "motion",
        "motion",
        by_looks=False,
        kinds={"features": "motion-channels", "model": "motion-detector"},
    ),
    Method(
        "dpm", "dpm", kinds={"component": "deformable-component", "mixture": "deformable-mixture"}
    ),
    Method("voting", "voting", kinds={"codebook": "patch-codebook", "votes": "votes"}),
    Method(
        "pose",
        "pose",
        kinds={
            "limbs": "limbs",
            "low_rank": "low-rank-blocks",
            "mask_pose": "mask-pose-detector",
            "pose_detector": "pose-consensus pose-detector",
            "pose_tree": "pose-tree",
        },
    ),
    Method(
        "instances",
        "instances",
        kinds={"catalogue": "catalogue", "index": "cells", "model": "instances"},
    ),
    Method(
        "chamfer",
        "chamfer",
        kinds={
            "model": "chamfer-settings chamfer",
            "outline": "outlines",
            "templates": "templates",
        },
    ),
    Method(
        "template",
        "template",
        kinds={"model": "template-settings template-detector", "pattern": "template"},
    ),
    Method(
        "context",
        "context",
        by_looks=False,
        kinds={"model": "context-detector moving-context-detector"},
    ),
    Method(
        "bag-of-words",
        "bag_of_words",
        detector=None,
        classifier="train",
        kinds={"model": "bag-of-words"},
    ),
    Method(
        "eigenfaces",
        "faces",
        detector=None,
        classifier="train_eigenfaces",
        figure="eigenfaces_figure",
    ),
    Method(
        "faces",
        "faces",
        detector=None,
        classifier="train_recogniser",
        figure="recogniser_figure",
        kinds={
            "attributes": "attributes",
            "calibration": "face-calibration",
            "eigenfaces": "eigenfaces",
            "landmarks": "landmarks",
            "named": "named-faces",
            "recogniser": "face-recogniser",
            "space": "face-space",
        },
    ),
    Method(
        "attributes",
        "faces",
        detector=None,
        classifier="train_attributes",
        figure="attributes_figure",
    ),
    Method("segmenter", "segmenter", detector=None, kinds={"model": "segmenter"}),
)

SHARED_KINDS = {
    "apps.search.entries": "search-entries",
    "apps.search.store": "search-cells",
    "combined": "combined-detector",
    "convnet.layers": "convnet-input convolution",
    "convnet.network": "convnet",
    "detector": "class-figures training-record",
    "features.backbone": "backbone-ranges",
    "features.background": "background",
    "features.channels": "channels",
    "features.embedding": "embedder",
    "features.hog": "hog",
    "learn.calibration": "calibration",
    "learn.estimators": "float-network linear-svm kernel-svm nearest-neighbours "
    "naive-bayes boosted-estimator",
    "learn.learner": "learner",
    "learn.network": "layer network",
    "learn.trees": "trees",
    "learn.vocabulary": "vocabulary",
    "parts.cells": "part-cells",
    "parts.keypoints": "keypoint-model",
    "parts.spatial": "spatial-model",
    "scanning.box_grid": "grid",
    "scanning.box_regressor": "box-fit",
    "scanning.linear_scorer": "linear-scorer checked-scorer",
    "scanning.refine": "suppression",
    "scanning.scorer": "window",
    "scanning.sizes": "size-range",
    "scanning.window_detector": "window-detector",
    "training.checkpoint": "mining-journal",
}
"""The kinds that belong to no one method, by module."""

BY_NAME = {method.name: method for method in METHODS}
DETECTOR_METHODS = tuple(method.name for method in METHODS if method.detector)
CLASSIFIER_METHODS = tuple(method.name for method in METHODS if method.classifier)


def modules_by_kind() -> dict[str, str]:
    """The module that defines each kind of a model file."""
    modules = {f"eyespot.{module}": kinds for module, kinds in SHARED_KINDS.items()}
    for method in METHODS:
        for module, kinds in method.kinds.items():
            modules[f"{__name__}.{method.folder}.{module}"] = kinds
    return {kind: module for module, kinds in modules.items() for kind in kinds.split()}
