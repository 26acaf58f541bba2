"""Editing labels as the page of `eyespot teach` does, and reading them back."""

import numpy as np

import eyespot
from eyespot import Detections


def label(store, index, *boxes, rejected=(), done=True, class_id=0, settled=False):
    rejected = np.array(rejected, np.float32).reshape(-1, 4)
    boxes, revision = Detections(boxes, class_id=class_id), store.revision(index)
    return store.label(index, boxes, rejected, done=done, revision=revision, settled=settled)


def boxes_in(path, **options):
    samples = eyespot.read_dataset(path, **options)
    return {sample.path.name: sample.labels.xyxy.tolist() for sample in samples}
