"""Quality focal loss (Li et al., 2020) for the scores, and a scale-free L1 loss for the boxes."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from . import boxes
from .network import decode_boxes
from .targets import Targets

# A box that overlaps its face this much earns a full score.
_GOOD_OVERLAP = 0.8
_LEAST_QUALITY = 0.3
_TOLERATED_BOX_WEIGHT = 0.2


def detection_loss(outputs: Tensor, cells: np.ndarray, targets: Targets) -> tuple[Tensor, Tensor]:
    """The classification and the box loss of a batch, each per positive cell."""
    mosaic, cell = np.nonzero(targets.regressed)
    truth = targets.boxes[mosaic, cell]
    positive = targets.positive[mosaic, cell]
    count = max(int(positive.sum()), 1)

    found = decode_boxes(outputs[mosaic, cell], torch.from_numpy(cells[cell]))
    errors = (found - torch.from_numpy(truth)).abs().sum(1)
    weights = np.where(positive, 1, _TOLERATED_BOX_WEIGHT) / boxes.sizes(truth)
    box_loss = errors @ torch.from_numpy(weights).float()

    overlaps = boxes.paired_overlap(found.detach().numpy(), truth)
    quality = np.zeros(targets.positive.shape, np.float32)
    quality[mosaic, cell] = positive * np.clip(overlaps / _GOOD_OVERLAP, _LEAST_QUALITY, 1)
    wanted, logits = torch.from_numpy(quality), outputs[..., 4]
    entropy = functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
    focus = (logits.sigmoid() - wanted).square()
    score_loss = (entropy * focus * torch.from_numpy(targets.positive | targets.negative)).sum()
    return score_loss / count, box_loss / count
