"""What the classifiers of faces share: they find and align the face themselves."""

from dataclasses import dataclass

import numpy as np

from eyespot.classifier import Classifier
from eyespot.detections import Detections
from eyespot.faces.alignment import Face, align_all, subjects
from eyespot.faces.landmarks import face_detector
from eyespot.io.images import ImageLike, as_pixels


@dataclass(frozen=True, eq=False, kw_only=True)
class FaceClassifier(Classifier):
    """`classify` judges a picture's largest face, and says "unknown" if there is none."""

    def judge(self, face: Face) -> np.ndarray:
        """The method itself: a probability per class."""
        raise NotImplementedError

    def probabilities(self, pixels: np.ndarray) -> np.ndarray:
        faces = subjects(pixels)
        return self.judge(faces[0]) if faces else np.zeros(len(self.class_names))

    def name_faces(
        self, image: ImageLike, faces: Detections | None = None, *, bgr: bool = False
    ) -> Detections:
        """Every face, with the class and confidence that `classify` would give it.

        `faces` are by default those that the built-in `face` model finds.
        """
        pixels = as_pixels(image, bgr=bgr)
        found = face_detector().detect(pixels) if faces is None else faces
        answers = [self.decide(self.judge(face)) for face in align_all(pixels, found)]
        return found.replace(
            class_id=[answer.class_id for answer in answers],
            class_name=[answer.class_name for answer in answers],
            confidence=[answer.confidence for answer in answers],
        ).best_first()
