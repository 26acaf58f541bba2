"""Viola and Jones (2001): a cascade of rectangle features that AdaBoost selects."""

from eyespot.methods.cascade.haar_search import HaarSearch
from eyespot.methods.cascade.model import CascadeDetector
from eyespot.methods.cascade.settings import Settings
from eyespot.methods.cascade.train import train_cascades
from eyespot.training.request import TrainRequest


def train(request: TrainRequest, settings: Settings) -> CascadeDetector:
    return train_cascades("haar", HaarSearch, request, settings)
