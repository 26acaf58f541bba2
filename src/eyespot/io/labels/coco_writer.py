"""Samples out as COCO labels, which `read_dataset` gives back as they were."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from eyespot.detections import Detections
from eyespot.errors import InputError
from eyespot.files import FileKind, PathLike, write_file
from eyespot.io.frames import FrameSample
from eyespot.io.sample import Sample

# The labels that a person makes in `eyespot teach` start otherwise, and so are not replaced.
_COCO_FILE = FileKind(
    "a file of COCO labels",
    signature=rb'\A\{"info": \{"description": "Labels written by eyespot"\}, ',
)


def write_coco(
    path: PathLike,
    samples: Sequence[Sample],
    class_names: Sequence[str] = (),
    *,
    overwrite: bool = False,
    **options: Any,
) -> None:
    """Save `coco_document` atomically. Any file but one that this wrote needs `overwrite`."""
    document = coco_document(samples, class_names, Path(path).absolute().parent, **options)
    content = json.dumps(document, allow_nan=False).encode()
    write_file(path, content, _COCO_FILE, overwrite=overwrite)


def coco_document(
    samples: Sequence[Sample],
    class_names: Sequence[str],
    folder: PathLike,
    *,
    keypoint_names: Sequence[str] = (),
) -> dict[str, Any]:
    """The labels, with paths that lead from `folder` and ids from 1.

    Beyond COCO's own keys, a picture may have `group`, `rejected` and `partial`, and a frame of
    one of the `videos` has `video_id` and `frame_index`. A turned box is marked `oriented`, and
    its corners are the `segmentation`.
    """
    used = (name for sample in samples for name in sample.labels.class_name.tolist())
    ids = {name: key for key, name in enumerate(dict.fromkeys([*class_names, *used]), 1)}
    videos: dict[Path, int] = {}
    images, annotations = [], []
    for key, sample in enumerate(samples, 1):
        images.append({"id": key, **_image(sample, Path(folder), videos)})
        annotations += [{"image_id": key, **row} for row in _annotations(sample.labels, ids)]
    posed = {"keypoints": list(keypoint_names)} if keypoint_names else {}
    document = {
        "info": {"description": "Labels written by eyespot"},
        "categories": [{"id": key, "name": name, **posed} for name, key in ids.items()],
        "images": images,
        "annotations": [{"id": key, **row} for key, row in enumerate(annotations, 1)],
    }
    listed = [
        {"id": key, "file_name": relative_path(video, folder)} for video, key in videos.items()
    ]
    return {**document, "videos": listed} if listed else document


def relative_path(path: Path, folder: PathLike) -> str:
    """How a label file in `folder` names a path."""
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:  # On another drive.
        return path.absolute().as_posix()


def _image(sample: Sample, folder: Path, videos: dict[Path, int]) -> dict[str, Any]:
    image: dict[str, Any]
    if isinstance(sample, FrameSample):
        image = {
            "file_name": relative_path(sample.video, folder),
            "video_id": videos.setdefault(sample.video, len(videos) + 1),
            "frame_index": sample.frame,
        }
    elif sample.path:
        image = {"file_name": relative_path(sample.path, folder)}
    else:
        raise InputError(f"COCO labels name picture files, and {sample.name} is not one.")
    image["width"], image["height"] = sample.size
    if sample.group is not None:
        image["group"] = sample.group
    if sample.partial:
        image["partial"] = True
    if len(sample.rejected):
        image["rejected"] = _xywh(sample.rejected)
    return image


def _xywh(xyxy: np.ndarray) -> list[list[float]]:
    edges = xyxy.astype(float).round(3)
    return np.hstack([edges[:, :2], edges[:, 2:] - edges[:, :2]]).round(3).tolist()


def _annotations(labels: Detections, ids: dict[str, int]) -> list[dict[str, Any]]:
    columns = _xywh(labels.xyxy), labels.class_name.tolist(), labels.ignore.tolist()
    rows = [
        {
            "category_id": ids[name],
            "bbox": box,
            "area": round(box[2] * box[3], 3),
            "iscrowd": +crowd,
        }
        for box, name, crowd in zip(*columns, strict=True)
    ]
    for index, row in enumerate(rows):
        if labels.keypoints is not None:
            points = labels.keypoints[index].astype(float).round(3)
            row.update(
                keypoints=points.ravel().tolist(), num_keypoints=int((points[:, 2] > 0).sum())
            )
        if labels.corners is not None:
            outline = labels.corners[index].astype(float).round(3).ravel().tolist()
            row.update(segmentation=[outline], oriented=True)
        if labels.track_id is not None:
            row["track_id"] = int(labels.track_id[index])
    return rows
