"""The object detectors of OpenCV 4, under their own names: BGR in, OpenCV's results out."""

import os
import sys
from types import ModuleType
from typing import Any

from eyespot.methods.cascade import stock
from eyespot.opencv.cascade import CascadeClassifier, groupRectangles
from eyespot.opencv.hog import HOGDescriptor

CASCADE_DO_CANNY_PRUNING = 1
CASCADE_SCALE_IMAGE = 2
CASCADE_FIND_BIGGEST_OBJECT = 4
CASCADE_DO_ROUGH_SEARCH = 8
HOGDescriptor_DEFAULT_NLEVELS = HOGDESCRIPTOR_DEFAULT_NLEVELS = 64
HOGDescriptor_L2Hys = HOGDESCRIPTOR_L2HYS = 0
HOGDescriptor_getDefaultPeopleDetector = HOGDescriptor.getDefaultPeopleDetector
HOGDescriptor_getDaimlerPeopleDetector = HOGDescriptor.getDaimlerPeopleDetector

_NAMES: dict[str, Any] = {
    "CascadeClassifier": CascadeClassifier,
    "groupRectangles": groupRectangles,
    **{name: value for name, value in globals().items() if name.startswith(("CASCADE_", "HOG"))},
}
__all__ = [*_NAMES, "install"]


def install(*, replace: bool = False) -> None:
    """Add these names to a `cv2` that lacks them; with `replace`, also over OpenCV's own.

    `cv2.data.haarcascades + name` then opens any stock cascade, downloading it if need be.
    """
    import cv2

    for name, value in _NAMES.items():
        if replace or not hasattr(cv2, name):
            setattr(cv2, name, value)
    if not hasattr(cv2, "data"):
        cv2.data = sys.modules["cv2.data"] = ModuleType("cv2.data")
    usual = "haarcascade_frontalface_default"
    if not os.path.isfile(f"{getattr(cv2.data, 'haarcascades', '')}{usual}.xml"):  # noqa: PTH113
        found = stock.find(usual)
        cv2.data.haarcascades = f"{found.parent if found else stock.download_folder()}{os.sep}"
