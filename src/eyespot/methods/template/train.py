"""Enrolling templates from their pictures."""

import numpy as np

from eyespot.errors import InputError, TrainingError
from eyespot.io.images import as_pixels, as_rgb
from eyespot.methods.template.model import Settings, TemplateDetector
from eyespot.methods.template.pattern import MAX_SIDE, Pattern, Template
from eyespot.training.false_alarms import above_false_alarms
from eyespot.training.object_pictures import ObjectPicture, find_objects, number_names, study_each
from eyespot.training.request import TrainRequest

_THRESHOLD, _EXACT_THRESHOLD = 0.9, 0.999


def train(request: TrainRequest, settings: Settings) -> TemplateDetector:
    read = list(study_each(find_objects(request.data, request.classes), _read))
    if not read:
        raise TrainingError("No picture gave a template.")
    names, classes = number_names(["object" if request.single_class else name for name, _ in read])
    detector = TemplateDetector(
        method="template",
        class_names=names,
        threshold=_EXACT_THRESHOLD if settings.exact else _THRESHOLD,
        templates=tuple(map(Template, (rgba for _, rgba in read), classes.tolist())),
        settings=settings,
    )
    return above_false_alarms(detector, request.negatives)


def _read(picture: ObjectPicture) -> np.ndarray:
    """RGBA bytes without their transparent border, of which a glyph keeps a pixel as its ground."""
    rgb = as_rgb(as_pixels(picture.source))
    alpha = picture.opacity(rgb.shape[:2])[..., None]
    if not isinstance(picture.source, np.ndarray):  # It was read as it shows on white.
        rgb = np.rint(255 - (255 - rgb) * (255 / alpha.clip(1))).clip(0, 255).astype(np.uint8)
    rgba = np.dstack([rgb, alpha])
    rows, columns = np.nonzero(rgba[..., 3])
    if not len(rows):
        raise InputError("It is wholly transparent, or its mask is empty.")
    rgba = rgba[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1].copy()
    if max(rgba.shape[:2]) > MAX_SIDE - 2:
        raise InputError(
            f"A template has at most {MAX_SIDE - 2:,} pixels a side. Reduce it, or use the method "
            "'instances'."
        )
    if glyph := Template(rgba, 0).is_glyph and rgba[..., 3].min() < 255:
        rgba = np.pad(rgba, ((1, 1), (1, 1), (0, 0)))
    if Pattern.of(rgba, glyph=glyph, grey=False) is None:
        raise InputError("It is too plain or too small to be told from anything else.")
    return rgba
