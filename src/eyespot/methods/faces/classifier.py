"""What the classifiers of faces share: they find and align the face themselves."""

from dataclasses import dataclass, field

import numpy as np

from eyespot.classifier import UNKNOWN, Classifier
from eyespot.detections import Detections
from eyespot.io.images import ImageLike, as_pixels
from eyespot.io.pages import check_single
from eyespot.methods.faces.alignment import Face, align_all, subjects
from eyespot.methods.faces.landmarks import LandmarkModel, face_detector
from eyespot.methods.faces.named import NamedFaces
from eyespot.storage import require


@dataclass(frozen=True, eq=False, kw_only=True)
class FaceClassifier(Classifier):
    """`classify` judges a picture's largest face, and says "unknown" if there is none.

    Attributes:
        landmarks: the model that aligned its training faces. What it learned holds for that one
            alone, so it is saved along and no later built-in model takes its place.
    """

    landmarks: LandmarkModel = field(repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        require(isinstance(self.landmarks, LandmarkModel), "the landmark model is missing")

    def subject(self, pixels: np.ndarray) -> Face | None:
        """The picture's largest face, aligned."""
        return next(subjects(pixels, self.landmarks), None)

    def judge(self, face: Face) -> np.ndarray:
        """The method itself: a probability per class."""
        raise NotImplementedError

    def probabilities(self, pixels: np.ndarray) -> np.ndarray:
        face = self.subject(pixels)
        return self.judge(face) if face else np.zeros(len(self.class_names))

    def as_detector(self) -> NamedFaces:
        """`name_faces` as a detector, with all the options of `detect`, and streams."""
        return NamedFaces(
            method="named-faces",
            class_names=(*self.class_names, UNKNOWN),
            threshold=0.0,
            faces=face_detector(),
            classifier=self,
        )

    def name_faces(
        self, image: ImageLike, faces: Detections | None = None, *, bgr: bool = False
    ) -> Detections:
        """Every face, with the class and confidence that `classify` would give it.

        `faces` are by default those that the built-in `face` model finds.
        """
        check_single(image)
        pixels = as_pixels(image, bgr=bgr)
        found = face_detector().detect(pixels) if faces is None else faces
        aligned = align_all(pixels, found, self.landmarks)
        answers = [self.decide(self.judge(face)) for face in aligned]
        return found.replace(
            class_id=[answer.class_id for answer in answers],
            class_name=[answer.class_name for answer in answers],
            confidence=[answer.confidence for answer in answers],
        ).best_first()
