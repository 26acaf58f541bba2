"""Each picture as a bag of places that could be an object."""

from typing import NamedTuple

import numpy as np

from eyespot.convnet.network import Convnet
from eyespot.features.channels import Channels
from eyespot.io.sample import Sample
from eyespot.methods.weak.crops import describe_boxes
from eyespot.methods.weak.regions import Regions, find_regions
from eyespot.ops.boxes import areas, sides
from eyespot.ops.grey import to_planes
from eyespot.ops.lab import to_lab
from eyespot.ops.resize import shrink
from eyespot.ops.suppress import suppress
from eyespot.scanning.box_grid import BoxGrid

_PIXELS = 400 * 300
_SMALLEST = 10
_LONGEST = 6
"""The most that a box's longer side may be of its shorter."""
_LARGEST_SHARE = 0.8
# The rest were chosen on the training pictures of the user sets.
_WEIGHTS = ((0.4, 1, 1), (0.1, 2, 2))
"""Of lightness and the two colour axes: as the eye has them, and nearly blind to shading."""
_PLACES = 300
_MARGIN = 1.5 * np.array([-1, -1, 1, 1])
"""A region ends within its object's soft edge, and a drawn box outside it."""
_GRID = BoxGrid(6, 6, 1.5)


class Bag(NamedTuple):
    """Boxes in the picture's pixels, and what is known of each.

    Attributes:
        salience: how much like a whole object it is: large, and unlike what is around it.
        traits: what does not change as an object turns: its colour, size and compactness.
        layout: bytes that describe a grid over the box and its surroundings.
    """

    boxes: np.ndarray
    salience: np.ndarray
    traits: np.ndarray
    layout: np.ndarray


def _regions(planes: np.ndarray) -> Regions:
    lab, found = to_lab(planes), []
    for weights in np.array(_WEIGHTS, np.float32):
        regions = find_regions(lab * weights[:, None, None], _SMALLEST**2 // 2)
        found.append(regions._replace(colour=regions.colour / weights))
    return Regions(*map(np.concatenate, zip(*found, strict=True)))


def bag_of(sample: Sample, backbone: Convnet | None) -> Bag:
    """Without a backbone, the layout is that of colours and gradients."""
    scale = min((_PIXELS / np.prod(sample.size)) ** 0.5, 1)
    width, height = (max(round(side * scale), 1) for side in sample.size)
    planes = to_planes(shrink(sample.reduced(scale), width, height))
    boxes, colour, area, contrast = _regions(planes)
    extents, covered = sides(boxes), areas(boxes)
    sized = (covered >= _SMALLEST**2) & (covered < _LARGEST_SHARE * width * height)
    usable = np.flatnonzero(sized & (extents.max(1) < _LONGEST * extents.min(1)))
    salience = np.log((contrast + 1) * area**0.25 * (area / covered) ** 0.5)
    kept = usable[suppress(boxes[usable], salience[usable], overlap=0.75)[:_PLACES]]
    traits = np.column_stack([colour, np.log(covered), area / covered, np.log(contrast + 1)])
    gain = np.tile(np.divide(sample.size, (width, height)), 2)
    places = (boxes[kept] + _MARGIN).clip(0, (width, height) * 2) * gain
    if backbone and len(kept):
        layout = describe_boxes(backbone, sample, places)
    else:
        layout = _GRID.describe(Channels().source(planes), boxes[kept].astype(float))
    return Bag(places, salience[kept], traits[kept], layout)
