"""The nine user tasks, and dlib's trainer helped along on them."""

import json
from typing import NamedTuple

import numpy as np

import eyespot
from benchmarks.common import DATA
from eyespot import Detections
from eyespot.ops.boxes import around, centres, sides


class Task(NamedTuple):
    folder: str
    wanted: str | None

    @property
    def name(self):
        return f"{self.folder}, {self.wanted}" if self.wanted else self.folder

    def samples(self, split):
        """With the wanted boxes alone, as one class."""
        samples = eyespot.read_dataset(DATA / "user-sets" / self.folder / f"{split}.json")
        chosen = [
            s.labels[s.labels.class_name == self.wanted] if self.wanted else s.labels
            for s in samples
        ]
        return [
            s.with_labels(own.replace(class_name="object", class_id=0))
            for s, own in zip(samples, chosen, strict=True)
        ]

    def train(self, **options):
        """From the files, as a user would."""
        path = DATA / "user-sets" / self.folder / "train.json"
        return eyespot.train(
            path, classes=self.wanted and [self.wanted], single_class=True, **options
        )


def tasks():
    listed = json.loads((DATA / "user-sets" / "tasks.json").read_text())
    return [Task(task["set"], task["class"]) for task in listed]


class Dlib:
    """dlib refuses mixed shapes and small boxes. So boxes get the median aspect, the window fits
    the smallest objects, and pictures are enlarged and padded only if it still refuses.

    With `timing_only` its solver stops at once: the filter is poor, but takes as long to run.
    """

    def __init__(self, samples, *, timing_only=False):
        import dlib

        labels = Detections.concatenate([sample.labels for sample in samples])
        aspect = np.median(np.divide(*sides(labels.xyxy).T)) ** np.array([0.5, -0.5])
        self.smallest = smallest = np.percentile(labels.size, 5)
        for attempt in ((1, 0), (max(1.25, 50 / smallest), 40), (max(2, 64 / smallest), 120)):
            self.scale, self.pad = attempt
            options = dlib.simple_object_detector_training_options()
            options.C, options.num_threads, options.upsample_limit = 5, 1, 0
            options.add_left_right_image_flips = True
            if timing_only:
                options.epsilon = 1e3
            options.detection_window_size = int(np.clip(self.smallest * self.scale, 32, 80) ** 2)
            boxes = []
            for sample in samples:
                own = sample.labels[sample.labels.size >= self.smallest]
                forced = (
                    around(centres(own.xyxy), own.size[:, None] * aspect) * self.scale + self.pad
                )
                boxes.append([dlib.rectangle(*map(int, box)) for box in forced])
            self.arguments = [self.prepared(sample.image) for sample in samples], boxes, options
            if self.accepts():
                return
        raise RuntimeError("dlib refuses these boxes")

    def prepared(self, image):
        import cv2

        if self.scale == 1:
            return image
        large = cv2.resize(image, None, fx=self.scale, fy=self.scale)
        return cv2.copyMakeBorder(large, *[self.pad] * 4, cv2.BORDER_REPLICATE)

    def accepts(self):
        """Train; `seconds` leaves out reading the pictures and all refused attempts."""
        import dlib

        from benchmarks.common import timed

        try:
            self.model, self.seconds = timed(
                lambda: dlib.train_simple_object_detector(*self.arguments)
            )
        except RuntimeError:
            return False
        return True

    def detect(self, prepared):
        import dlib

        found, scores, _ = dlib.simple_object_detector.run_multiple([self.model], prepared, 0, -1.0)
        boxes = np.reshape(
            [[r.left(), r.top(), r.right() + 1, r.bottom() + 1] for r in found], (-1, 4)
        )
        return Detections((boxes - self.pad) / self.scale, list(scores))
