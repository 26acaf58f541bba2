"""Zhang et al. (2007): a Viola-Jones cascade over multi-block local binary patterns."""

from eyespot.methods.cascade.lbp_search import LbpSearch
from eyespot.methods.cascade.model import CascadeDetector
from eyespot.methods.cascade.settings import Settings
from eyespot.methods.cascade.train import train_cascades
from eyespot.training.request import TrainRequest


def train(request: TrainRequest, settings: Settings) -> CascadeDetector:
    return train_cascades("lbp", LbpSearch, request, settings)
