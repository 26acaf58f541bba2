"""The functions at the top of the package: they choose a method and hand over to it."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

import numpy as np

from eyespot import models, storage
from eyespot._fields import misfit
from eyespot._native.threads import parallel_map
from eyespot.classifier import Classifier
from eyespot.detector import Detector
from eyespot.errors import InputError, ModelError
from eyespot.files import PathLike
from eyespot.methods import BY_NAME, CLASSIFIER_METHODS, DETECTOR_METHODS, Method

if TYPE_CHECKING:
    from eyespot.io.sample import Sample
    from eyespot.training.request import Data, TrainRequest

CANDIDATES = ("channels", "network")


def _method(name: str, known: Sequence[str]) -> Method:
    if name not in known:
        raise InputError(f"There is no method {name!r}. Choose from: {', '.join(known)}.")
    return BY_NAME[name]


def _settings(kind: Any, method: str, options: dict[str, Any]) -> Any:
    names = [field.name for field in dataclasses.fields(kind)]
    if unknown := sorted(options.keys() - set(names)):
        known = ", ".join(names) or "none"
        raise InputError(f"The method {method!r} has no option {unknown[0]!r}. It has: {known}.")
    paths = [
        key for key in ("detector", "proposer") if isinstance(options.get(key), str | PurePath)
    ]
    options = options | {key: load(options[key]) for key in paths}
    if problem := misfit(kind, options):
        raise InputError(f"{problem}.")
    return kind(**options)


def _trainer(
    method: str | None, options: dict[str, Any], verify: bool
) -> Callable[["TrainRequest"], Detector]:
    """With no method named, an option that only one of the two candidates has selects it."""
    if method is None:
        kinds = {name: BY_NAME[name].detector_trainer().Settings for name in CANDIDATES}
        able = [
            name
            for name, kind in kinds.items()
            if options.keys() <= {field.name for field in dataclasses.fields(kind)}
        ]
        if len(able) == len(kinds):
            from eyespot.choosing.method import train_best

            both = [_settings(kind, name, options) for name, kind in kinds.items()]
            return lambda request: train_best(request, *both)
        method = (able or CANDIDATES)[0]
    chosen = _method(method, DETECTOR_METHODS)
    module = chosen.detector_trainer()
    settings = _settings(module.Settings, method, options)
    if verify and "verify" not in chosen.accepts:
        raise InputError(f"The method {method!r} has no verifier; 'channels' has.")
    return lambda request: module.train(request, settings)


def train(
    data: "Data",
    *,
    method: str | None = None,
    classes: Sequence[str] | None = None,
    single_class: bool = False,
    negatives: "Data | None" = None,
    mine_from: str = "all",
    verify: bool = False,
    weak: bool = False,
    seed: int = 0,
    miss_cost: float | None = None,
    false_alarm_cost: float | None = None,
    **options: Any,
) -> Detector:
    """Train a detector.

    Args:
        data: one or more paths of data sets, or a sequence of `Sample`.
        method: one of `eyespot.methods.DETECTOR_METHODS`. By default `channels` or `network`,
            whichever does better on held-back pictures; for a picture of an object, what suits it.
        classes: the classes to learn; the others become background.
        single_class: treat all classes as one.
        negatives: pictures, folders or lists of pictures without any object.
        mine_from: "empty" takes negatives only from pictures without objects.
        verify: end the cascade with a small convolutional network.
        weak: `data` is pictures that show the object somewhere; the boxes are found first.
        seed: the same seed and data give the same model.
        miss_cost, false_alarm_cost: set the threshold to that of least expected loss.
        options: the fields of the method's `Settings`.
    """
    from eyespot.choosing.one_example import choose_for_pictures
    from eyespot.choosing.unlabelled import without_unlabelled
    from eyespot.learn.risk import least_risk_threshold
    from eyespot.training.request import TrainRequest

    if method is None and isinstance(data, Mapping):
        raise InputError(
            "Named pictures need method='template', 'instances' or 'chamfer'. To have the method "
            "chosen, save them as files and pass their paths."
        )
    if method is None and negatives is None and not (options or verify or weak):
        method, options = choose_for_pictures(data)
    learn = _trainer(method or ("channels" if verify or weak else None), options, verify)
    threshold = least_risk_threshold(miss=miss_cost, false_alarm=false_alarm_cost)
    by_looks = method is None or BY_NAME[method].by_looks
    screen = without_unlabelled if by_looks and not weak else None
    request = TrainRequest(data, classes, single_class, negatives, mine_from, verify, seed, screen)
    detector: Detector
    if weak:
        from eyespot.methods.weak.train import train_weakly

        detector = train_weakly(learn, request)
    else:
        detector = learn(request)
    if miss_cost is None and false_alarm_cost is None:
        return detector
    return dataclasses.replace(detector, threshold=threshold)


def load(model: PathLike) -> Detector:
    """Open a model file, a built-in model, an OpenCV cascade or a DPM `.mat` file."""
    name, path = str(model), Path(model)
    if name in models.DETECTORS and not path.is_file():
        return storage.load(models.built_in(name), Detector)
    stock = not path.is_file() and name.startswith(("haarcascade_", "lbpcascade_"))
    if not path.is_file() and not stock:
        raise ModelError(
            f"There is no model file {name!r}. The built-in models are "
            f"{' and '.join(models.DETECTORS)}; `eyespot models list` also shows OpenCV's "
            "stock cascades."
        )
    if stock or path.suffix.lower() == ".xml":
        from eyespot.methods.cascade.files import load_cascade

        return load_cascade(model)
    if path.suffix.lower() == ".mat":
        from eyespot.methods.dpm.model import load_mat

        return load_mat(path)
    return storage.load(path, Detector)


def train_classifier(
    data: PathLike, *, method: str = "bag-of-words", seed: int = 0, **options: Any
) -> Classifier:
    """Train a classifier of whole pictures from a folder that holds one folder per class."""
    from eyespot.io.class_folders import read_class_folders

    module = _method(method, CLASSIFIER_METHODS).classifier_trainer()
    settings = _settings(module.ClassifierSettings, method, options)
    folders = read_class_folders(data)
    classifier: Classifier = module.train_classifier(folders, settings, seed)
    seen = [sample for samples in folders.values() for sample in samples]
    fingerprints = np.array([sample.fingerprint for sample in seen], np.uint64)
    sketches = [own for own in parallel_map(_sketch, seen) if own is not None]
    return dataclasses.replace(classifier, fingerprints=fingerprints, sketches=np.stack(sketches))


def _sketch(sample: "Sample") -> np.ndarray | None:
    """None for a picture that cannot be read, which training has left out."""
    try:
        return sample.sketch
    except InputError:
        return None


def load_classifier(path: PathLike) -> Classifier:
    """Open a saved classifier."""
    return storage.load(path, Classifier)
