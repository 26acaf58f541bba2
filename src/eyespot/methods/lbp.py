"""Zhang et al. (2007): a Viola-Jones cascade over multi-block local binary patterns."""

from typing import TYPE_CHECKING

from eyespot.cascades.detector import CascadeDetector
from eyespot.cascades.settings import Settings

if TYPE_CHECKING:
    from eyespot.scanning.request import Request


def train(request: "Request", settings: Settings) -> CascadeDetector:
    from eyespot.cascades.lbp_search import LbpSearch
    from eyespot.cascades.training import train_cascades

    return train_cascades("lbp", LbpSearch, request, settings)
