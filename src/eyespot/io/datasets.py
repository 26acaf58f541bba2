"""Data sets in, whatever their format."""

import json
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from eyespot.detections import Detections
from eyespot.files import PathLike
from eyespot.io.dataset import Dataset
from eyespot.io.sample import Sample
from eyespot.io.sources import find_pictures

Data = PathLike | Sequence[PathLike] | Sequence[Sample]


def read_dataset(path: PathLike, *, split: str | None = None) -> Dataset:
    """The labelled pictures of a COCO file."""
    file = Path(path)
    if file.is_dir():
        file /= f"{split or 'train'}.json"
    coco = json.loads(file.read_bytes())
    categories = coco["categories"]
    names, ids = [c["name"] for c in categories], [c["id"] for c in categories]
    rows = defaultdict(list)
    for row in coco["annotations"]:
        rows[row["image_id"]].append(row)
    samples = []
    for image in coco["images"]:
        own = rows[image["id"]]
        boxes = np.reshape([row["bbox"] for row in own], (-1, 4)).astype(float)
        boxes[:, 2:] += boxes[:, :2]
        classes = [ids.index(row["category_id"]) for row in own]
        points = [row["keypoints"] for row in own if "keypoints" in row]
        labels = Detections(
            boxes,
            class_id=classes,
            class_name=[names[c] for c in classes],
            ignore=[row.get("iscrowd", 0) for row in own],
            keypoints=np.reshape(points, (len(own), -1, 3))
            if 0 < len(points) == len(own)
            else None,
        )
        samples.append(Sample(file.parent / image["file_name"], labels, image_id=image["id"]))
    return Dataset(
        tuple(samples),
        tuple(names),
        "COCO",
        split,
        dict(zip(names, ids, strict=True)),
        tuple(categories[0].get("keypoints", ())),
        tuple((a - 1, b - 1) for a, b in categories[0].get("skeleton", ())),
        (file,),
    )


def as_samples(data: Any, purpose: str = "train") -> Dataset:
    """One data set from one or more paths, or from samples."""
    if isinstance(data, Dataset):
        return data
    items = [data] if isinstance(data, str | os.PathLike) else list(data)
    sets = [read_dataset(item, split=purpose) for item in items if not isinstance(item, Sample)]
    if len(sets) == len(items) == 1:
        return sets[0]
    samples = [item for item in items if isinstance(item, Sample)] + [s for d in sets for s in d]
    names = tuple(dict.fromkeys(str(n) for s in samples for n in s.labels.class_name))
    samples = [
        s.with_labels(s.labels.replace(class_id=[names.index(n) for n in s.labels.class_name]))
        for s in samples
    ]
    return replace(sets[0] if sets else Dataset((), ()), samples=tuple(samples), class_names=names)


def read_negatives(paths: Any) -> list[Sample]:
    """Pictures without objects."""
    samples: list[Sample] = []
    for item in [paths] if isinstance(paths, str | os.PathLike) else paths:
        if isinstance(item, Sample):
            samples.append(item)
        elif Path(item).is_dir():
            samples += map(Sample, find_pictures(Path(item)))
        elif Path(item).suffix == ".json":
            samples += (sample for sample in read_dataset(item) if not len(sample.labels))
        else:
            samples.append(Sample(item))
    return samples
