"""A trained `hog` model as a file for OpenCV's `HOGDescriptor`."""

import numpy as np

from eyespot.detector import Detector
from eyespot.errors import ModelError
from eyespot.features.hog import Hog
from eyespot.files import PathLike, check_output
from eyespot.opencv.hog import HOGDescriptor
from eyespot.opencv.hog_files import HOG_FILE
from eyespot.scanning.linear_scorer import LinearScorer
from eyespot.scanning.window_detector import WindowDetector


def _parts(detector: Detector) -> tuple[Hog, LinearScorer]:
    if not (isinstance(detector, WindowDetector) and detector.method == "hog"):
        raise ModelError(f"This model was made by {detector.method!r}, not by 'hog'.")
    features, scorer = detector.features, detector.scorers[0]
    assert isinstance(features, Hog) and isinstance(scorer, LinearScorer)
    if len(detector.scorers) > 1:
        raise ModelError("OpenCV's HOG holds one class. Train a model for each, with classes.")
    if features.colour == "lab" or features.gamma == "log":
        raise ModelError("OpenCV's HOG has neither LAB colour nor logarithmic gamma.")
    return features, scorer


def to_descriptor(detector: Detector) -> HOGDescriptor:
    """The same window and weights. A score of 0 is the edge between the SVM's two classes."""
    features, scorer = _parts(detector)
    blocks, window = features.blocks, scorer.window
    descriptor = HOGDescriptor(
        ((window.columns + 1) * features.cell, (window.rows + 1) * features.cell),
        *(blocks.block, blocks.cell, blocks.cell, features.bins),
        L2HysThreshold=blocks.clip,
        gammaCorrection=features.gamma == "sqrt",
    )
    descriptor.setSVMDetector(np.append(scorer.weights.T, scorer.bias))
    return descriptor


def export_hog(detector: Detector, path: PathLike, *, overwrite: bool = False) -> str:
    """Write XML, YAML or JSON by the path's suffix, and return how to use it."""
    features, scorer = _parts(detector)
    descriptor = to_descriptor(detector)
    kind = HOG_FILE._replace(suffixes=(".xml", ".yml", ".yaml", ".json"))
    check_output(path, kind, overwrite=overwrite)
    descriptor.save(path, overwrite=overwrite)
    (width, height), cell = descriptor.winSize, features.cell
    return (
        f"Load it with cv2.HOGDescriptor({str(path)!r}) and give it "
        f"{'grey' if features.colour == 'grey' else 'BGR'} pictures. Its boxes are whole windows "
        f"of {width}x{height}, with the object in the middle {scorer.window.width * cell:.0f}x"
        f"{scorer.window.height * cell:.0f}. OpenCV finds nothing smaller: enlarge the picture."
    )
