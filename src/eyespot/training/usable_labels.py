"""Which classes and boxes of a data set a model can learn from."""

import warnings
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from eyespot.detections import Detections
from eyespot.errors import EyespotWarning, InputError, TrainingError
from eyespot.io.sample import Sample
from eyespot.ops.boxes import areas, intersections, paired_iou, sides
from eyespot.ops.overlaps import overlapping_pairs
from eyespot.ops.turned import paired_turned_iou

_SMALLEST_SIZE = 5
_COPY = 0.95
_OUTLIER = 0.45
"""A box is tiny below this share of the size that nine tenths of its class exceed."""


def choose_classes(
    samples: Sequence[Sample], classes: Sequence[str] | None, single_class: bool
) -> tuple[list[Detections], list[str]]:
    """Each sample's labels of the wanted classes, and the names in order of class id."""
    ids: dict[str, int] = {}
    for sample in samples:
        labels = sample.labels[~sample.labels.ignore]
        ids.update(zip(labels.class_name.tolist(), labels.class_id.tolist(), strict=True))
    names = sorted(ids, key=lambda name: ids[name])
    if not names:
        raise TrainingError("No picture has a labelled object.")
    for name in classes or ():
        if name not in ids:
            raise InputError(f"No box has the class {name!r}. There are: {', '.join(names)}.")
    chosen = [sample.labels for sample in samples]
    if classes:
        names, others = list(dict.fromkeys(classes)), [n for n in names if n not in classes]
        chosen = [labels[~np.isin(labels.class_name, others)] for labels in chosen]
    if single_class and len(names) > 1:
        return [labels.replace(class_name="object") for labels in chosen], ["object"]
    return chosen, names


def _copies(labels: Detections, boxes: np.ndarray) -> np.ndarray:
    """Which boxes repeat an earlier one of their class."""
    later, earlier = overlapping_pairs(boxes, boxes)
    same = (earlier < later) & ~labels.ignore[earlier]
    same &= labels.class_name[later] == labels.class_name[earlier]
    same &= paired_iou(boxes[later], boxes[earlier]) > _COPY
    later, earlier = later[same], earlier[same]
    if labels.corners is not None:  # Two boxes that cross may have the same upright bounds.
        later = later[paired_turned_iou(labels.corners[later], labels.corners[earlier]) > _COPY]
    return np.bincount(later, minlength=len(boxes)) > 0


def _faults(labels: Detections, size: tuple[int, int], floors: dict[str, float]) -> np.ndarray:
    """For each box the reason to leave it out, or an empty text."""
    boxes = np.nan_to_num(labels.xyxy, posinf=0, neginf=0)
    visible = intersections(boxes, np.array([[0, 0, *size]]))[:, 0]
    floor = np.array([floors.get(name, 0) for name in labels.class_name.tolist()])
    reasons = {
        "": labels.ignore,
        "no width or height": (sides(boxes) < 1).any(1) | (boxes != labels.xyxy).any(1),
        "mostly outside the picture": visible < 0.4 * areas(boxes),
        "a copy of another box": _copies(labels, boxes),
        f"under {_SMALLEST_SIZE} pixels": labels.size < _SMALLEST_SIZE,
        "far smaller than the rest of the class": labels.size < floor,
    }
    return np.select(list(reasons.values()), list(reasons), "")


def _floors(samples: Sequence[Sample], chosen: list[Detections]) -> dict[str, np.ndarray]:
    """For each class, the size below which a box is tiny: in pixels, and relative."""
    sizes = defaultdict(list)
    for sample, labels in zip(samples, chosen, strict=True):
        good = labels[~labels.ignore & (labels.size >= 1)]
        for name, size in zip(good.class_name.tolist(), good.size.tolist(), strict=True):
            sizes[name].append((size, size / np.sqrt(np.prod(sample.size))))
    return {
        name: _OUTLIER * np.sort(rows, 0)[-(-len(rows) // 10)]
        for name, rows in sizes.items()
        if len(rows) >= 5
    }


def usable_labels(
    samples: Sequence[Sample], chosen: list[Detections], names: list[str]
) -> tuple[list[Detections], list[str], list[str]]:
    """The labels with unusable boxes set to `ignore`, the classes left, and what was said."""
    floors, left_out, usable = _floors(samples, chosen), defaultdict(list), []
    for sample, labels in zip(samples, chosen, strict=True):
        if len(labels):
            root = np.sqrt(np.prod(sample.size))
            own = {name: min(pixels, share * root) for name, (pixels, share) in floors.items()}
            faults = _faults(labels, sample.size, own)
            for box, fault in zip(labels.xyxy[faults != ""], faults[faults != ""], strict=True):
                left_out[str(fault)].append(f"{sample.name} at {box[0]:.0f}, {box[1]:.0f}")
            labels = labels.replace(ignore=labels.ignore | (faults != ""))
            labels = labels[np.isfinite(labels.xyxy).all(1) & (labels.size > 0)]
        usable.append(labels)
    notes = [
        f"Left out {len(places)} {'box' if len(places) == 1 else 'boxes'} ({fault}): "
        + "; ".join(places[:5])
        + ("." if len(places) <= 5 else f"; and {len(places) - 5} more.")
        for fault, places in left_out.items()
    ]
    for note in notes:
        warnings.warn(note, EyespotWarning, stacklevel=2)
    present = {name for labels in usable for name in labels.class_name[~labels.ignore].tolist()}
    names = [name for name in names if name in present]
    if not names:
        raise TrainingError(" ".join(["No usable box is left.", *notes]))
    ids = {name: number for number, name in enumerate(names)}
    usable = [
        labels.replace(class_id=[ids.get(name, 0) for name in labels.class_name.tolist()])
        for labels in usable
    ]
    return usable, names, notes
