"""A whole picture as one vector, pooled from the pretrained backbone's maps.

The final map is averaged, as the network's own classifier has it. Two earlier maps give the
square roots of their second moments (Li et al. 2018), which say what appears together.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from eyespot._native.jit import f32
from eyespot.convnet.network import Convnet
from eyespot.features.backbone import CREDIT, load_backbone, map_codings
from eyespot.ops.dense import Dense
from eyespot.ops.resize import resize
from eyespot.ops.stretch import stretched_planes
from eyespot.storage import Stored, require, require_array

# These were chosen by leaving out each of the training pictures of `categories` in turn.
SIDES = (320, 224)
"""A picture is stretched to a square of each side. The last is that of the network's training."""
_STAGES = (3, 4, 6)

_ROOT_STEPS = 4
"""Too few to converge, so the smallest eigenvalues, which are mostly noise, grow less."""


@dataclass(frozen=True, eq=False)
class Embedder(Stored, kind="embedder"):
    """The backbone, and what the bytes of its maps stand for.

    Attributes:
        centres: for each map but the last, the usual byte of each channel.
        steps: for the last map, the value of one byte in each channel.
        credit: who made the pretrained weights, and their licence.
    """

    backbone: Convnet
    centres: tuple[np.ndarray, ...]
    steps: np.ndarray
    credit: str

    def __post_init__(self) -> None:
        maps = self.backbone.output_specs
        fits = self.backbone.takes_pictures and len(maps) == len(self.centres) + 1
        require(fits and not any(own.floats for own in maps), "the backbone gives other maps")
        for values, own in zip((*self.centres, self.steps), maps, strict=True):
            require_array(values, "a map's coding", f32, (own.channels,))
        require((self.steps > 0).all(), "a channel's step is not positive")

    @classmethod
    def from_weights(cls, weights: Path) -> Self:
        backbone = load_backbone(weights, _STAGES)
        *earlier, last = (map_codings()[number - 1] for number in backbone.outputs)
        centres = tuple((own.zero + own.mean / own.step).astype(f32) for own in earlier)
        return cls(backbone, centres, last.step.astype(f32), CREDIT)

    @property
    def part_lengths(self) -> list[int]:
        """Those of the parts of `describe`: the mean, and then each map's moments."""
        return [len(self.steps), *(len(own) * (len(own) + 1) // 2 for own in self.centres)]

    def final_map(self, pixels: np.ndarray, side: int = SIDES[-1]) -> np.ndarray:
        """(rows, columns, channels) values of 0 or more, for one square view of the picture."""
        return self.backbone.run_picture(stretched_planes(pixels, side, side))[-1] * self.steps

    def describe(self, pixels: np.ndarray, mirror: bool) -> np.ndarray:
        """Parts of unit length, each pooled over all `SIDES` and, with `mirror`, both hands."""
        largest = stretched_planes(pixels, SIDES[0], SIDES[0])
        views = [largest, *(resize(largest, side, side) for side in SIDES[1:])]
        views += [view[:, :, ::-1] for view in views] if mirror else []
        *earlier, final = zip(*map(self.backbone.run_picture, views), strict=True)
        parts = [self.steps * sum(own.mean((0, 1), f32) for own in final)]
        for maps, centre in zip(earlier, self.centres, strict=True):
            cells = np.concatenate([own.reshape(-1, len(centre)) for own in maps]) - centre
            parts.append(matrix_root(Dense(cells)(cells.T))[np.triu_indices(len(centre))])
        return np.concatenate([part / np.sqrt(np.square(part).sum() + 1e-12) for part in parts])


def matrix_root(moments: np.ndarray, steps: int = _ROOT_STEPS) -> np.ndarray:
    """Newton-Schulz steps towards the square root of a matrix, after dividing it by its trace."""
    identity = np.eye(len(moments), dtype=f32)
    root, inverse = moments / (moments.trace() + f32(1e-12)), identity
    for _ in range(steps):
        # All these matrices commute, so the correction may always stand on the right.
        corrected = Dense(1.5 * identity - 0.5 * Dense(root)(inverse))
        root, inverse = corrected(root), corrected(inverse)
    return root
