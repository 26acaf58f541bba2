"""A dense scan over the maps of a convolutional network, and a second stage for each box.

The scan gives a box and a score for each class at every cell (Tian et al. 2019). A large picture
is searched in tiles, and objects beyond the sizes of one pass on a coarse pyramid.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from eyespot._native.threads import parallel_map
from eyespot.convnet.network import Convnet
from eyespot.detections import Detections
from eyespot.detector import SearchOptions
from eyespot.methods.network.cells import EDGES, read_cells
from eyespot.methods.network.refiner import RoiRefiner
from eyespot.methods.network.scales import Level, PlannedSearch, Scales
from eyespot.ops.octaves import Octaves
from eyespot.scanning.calibrated import CalibratedDetector, refuse_excess
from eyespot.scanning.refine import Suppression
from eyespot.scanning.tiles import Tile, cut_tiles, whole_picture
from eyespot.storage import require

_TILE_PIXELS, _LARGEST_MARGIN = 1024, 192
"""Of the network's own pixels. They bound the memory of a pass to about 100 MB."""
_COST = 4
"""A pixel counts as this many against the limit that all scans share."""


@dataclass(frozen=True, eq=False, kw_only=True)
class NetworkDetector(CalibratedDetector, kind="network-detector"):
    """Raw scores are log odds.

    Attributes:
        backbone: from a picture to maps. Without `scan`, those maps are the scan's outputs.
        scan: from the backbone's maps to one map of outputs for each stride.
        log_distances: whether the outputs are the logarithms of the distances to the edges.
        floor: the least log odds of a candidate.
        credit: who made the pretrained weights in it, and their licence.
    """

    backbone: Convnet
    scales: Scales
    scan: Convnet | None = None
    refiner: RoiRefiner | None = None
    suppression: Suppression = field(default_factory=Suppression)
    log_distances: bool = True
    floor: float = -3.0
    credit: str = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        SearchOptions(angles=self.angles)
        maps, classes = self.backbone.output_specs, len(self.class_names)
        require(self.backbone.takes_pictures and math.isfinite(self.floor), "it takes no pictures")
        if self.scan:
            taken = [(len(each.zero), each.stride, False) for each in self.scan.inputs]
            fits = taken == [(each.channels, each.stride, each.floats) for each in maps]
            require(fits, "the scan does not fit the backbone")
        outputs = (self.scan or self.backbone).output_specs
        fits = all(each.floats and each.channels >= EDGES + classes for each in outputs)
        require(outputs and classes and fits, "the scan does not fit the classes")
        if self.refiner:
            self.refiner.check(maps, classes)

    @property
    def learns_corners(self) -> bool:
        return bool(self.refiner and self.refiner.oriented)

    def reduction(
        self, size: tuple[int, int], search: SearchOptions
    ) -> tuple[float, SearchOptions]:
        levels = self.scales.levels(*size, search)
        planned = PlannedSearch(search.min_size, search.max_size, search.angles, levels)
        return levels[0].scale, planned

    def candidates(self, planes: np.ndarray) -> Detections:
        """One pass over a picture at the network's own scale."""
        maps = self.backbone.run_picture(planes)
        outputs = self.scan.run(maps) if self.scan else maps
        strides, size = (self.scan or self.backbone).output_strides, planes.shape[:0:-1]
        found = read_cells(outputs, strides, len(self.class_names), self.floor, self.log_distances)
        if found := found.clipped(*size):
            found = self.suppression.refine(None, found)
            if self.refiner:
                found = self.refiner.refine(maps, self.backbone.output_strides, found, size)
        return found

    def _tiles(self, picture: Octaves, level: Level, angle: float) -> list[Tile]:
        whole = whole_picture(picture.width, picture.height, angle, level.low, level.high)
        if math.prod(whole.box[2:]) * level.scale**2 < 2.1 * _TILE_PIXELS**2 and (
            max(whole.box[2:]) * level.scale < 8 * _TILE_PIXELS
        ):
            return [whole]
        margin = min(0.6 * self.scales.largest + 16, _LARGEST_MARGIN)
        side, grid = _TILE_PIXELS / level.scale, 2 ** _octave(level.scale)
        return list(cut_tiles(whole, side, margin / level.scale, grid))

    def _search_tile(self, picture: Octaves, scale: float, tile: Tile, turned: bool) -> Detections:
        factor = 2 ** _octave(scale)
        part = Octaves(tile.cut(picture, _octave(scale)))
        found = self.candidates(part.scaled(scale * factor))
        found = found.moved(scale=np.multiply(part.steps(scale * factor), factor))
        found = found[(found.size >= tile.low) & (found.size <= tile.high)]
        return tile.to_picture(found, picture, turned=turned)

    def search(self, planes: np.ndarray, search: SearchOptions) -> Detections:
        picture, angles = Octaves(planes), search.angles or self.angles
        levels = self.scales.levels(picture.width, picture.height, search)
        smallest = search.min_size or self.scales.smallest / levels[0].scale
        refuse_excess(picture.width, picture.height, smallest, levels[0].scale * _COST**0.5, angles)
        tasks = [
            (level.scale, tile, angles is not None)
            for angle in angles or [0]
            for level in levels
            for tile in self._tiles(picture, level, angle)
        ]
        # Tiles go to a thread each. A few unequal passes are faster with the threads inside them.
        each = parallel_map if len(tasks) > len(levels) else map
        groups = list(each(lambda task: self._search_tile(picture, *task), tasks))
        found = Detections.concatenate(groups)
        if len(found) > 1 and (len(groups) > 1 or self.refiner):
            found = self.suppression.merge(found)
        if self.learns_corners and not len(found):
            found = found.replace(corners=np.zeros((0, 4, 2)), angle=np.zeros(0))
        return found.replace(class_name=np.array(self.class_names)[found.class_id])


def _octave(scale: float) -> int:
    return max(math.floor(1e-6 - math.log2(scale)), 0)
