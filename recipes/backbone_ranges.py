"""Measure the range of each of the backbone's channels, which rounding it to bytes needs.

python -m recipes.backbone_ranges FOLDER_OF_PHOTOS

The built-in file was made from photos of PASCAL VOC 2007's trainval part.
"""

import sys
from pathlib import Path

import numpy as np

from eyespot.convnet.floats import run_floats
from eyespot.convnet.quantise import Coding
from eyespot.features.backbone import Ranges, find_weights, published_layers
from eyespot.features.mobilenet import DEVIATION, MEAN
from eyespot.io.images import read_image
from eyespot.models import built_in
from eyespot.ops.resize import shrink

PICTURES = 48
SIZE = 224, 192
CELLS_PER_PICTURE = 400


def measure(paths):
    layers, _ = published_layers(find_weights())
    rng, samples = np.random.default_rng(0), [[] for _ in layers]
    for path in paths:
        picture = ((shrink(read_image(path), *SIZE) - MEAN) / DEVIATION).astype(np.float32)
        for sample, values in zip(samples, run_floats(layers, [picture])[1:], strict=True):
            cells = values.reshape(-1, values.shape[2])
            sample.append(cells[rng.permutation(len(cells))[:CELLS_PER_PICTURE]])
    pairs = zip(samples, layers, strict=True)
    codings = (Coding.fit(np.concatenate(sample), layer.limits) for sample, layer in pairs)
    return Ranges(tuple(np.array(coding, np.float32) for coding in codings))


if __name__ == "__main__":
    measure(sorted(Path(sys.argv[1]).glob("*.jpg"))[:PICTURES]).save(built_in("backbone-ranges"))
