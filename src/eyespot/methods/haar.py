"""Viola and Jones (2001): a cascade of rectangle features that AdaBoost selects."""

from typing import TYPE_CHECKING

from eyespot.cascades.detector import CascadeDetector
from eyespot.cascades.settings import Settings

if TYPE_CHECKING:
    from eyespot.scanning.request import Request


def train(request: "Request", settings: Settings) -> CascadeDetector:
    from eyespot.cascades.haar_search import HaarSearch
    from eyespot.cascades.training import train_cascades

    return train_cascades("haar", HaarSearch, request, settings)
