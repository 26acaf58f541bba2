"""The mean face and the eigenfaces; given a picture, its face rebuilt from more and more."""

import numpy as np
from matplotlib.figure import Figure

from eyespot.methods.faces.eigenfaces import Eigenfaces

_COLUMNS = 8


def draw(model: Eigenfaces, image: np.ndarray | None) -> Figure:
    shown = model.basis[: 2 * _COLUMNS - 1]
    tiles = [("mean", model.mean), *((f"eigenface {n}", f) for n, f in enumerate(shown, 1))]
    if image is not None:
        weights = model.project(image)
        counts = np.unique(np.geomspace(1, len(weights), _COLUMNS).round().astype(int))
        tiles += [None] * (-len(tiles) % _COLUMNS)  # type: ignore[list-item]
        tiles += [(f"rebuilt from {count}", model.reconstruct(weights[:count])) for count in counts]
    rows = -(-len(tiles) // _COLUMNS)
    figure = Figure(figsize=(1.1 * _COLUMNS, 1.55 * rows), layout="constrained")
    for place, tile in enumerate(tiles, 1):
        if tile:
            axes = figure.add_subplot(rows, _COLUMNS, place)
            axes.imshow(tile[1], cmap="gray", interpolation="bilinear")
            axes.set_title(tile[0], fontsize=9)
            axes.set_axis_off()
    return figure
