"""The state of a training run, and its file."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from .muon import Muon
from .network import LAYERS, FaceNetwork

_WEIGHT_DECAY = 0.05
_AVERAGE_DECAY = 0.99


class TrainingState:
    """The network, its moving average and its optimisers."""

    def __init__(self) -> None:
        self.network = FaceNetwork()
        self.averaged = AveragedModel(
            self.network, multi_avg_fn=get_ema_multi_avg_fn(_AVERAGE_DECAY), use_buffers=True
        )
        hidden = [self.network.convolutions[layer.name].weight for layer in LAYERS if layer.hidden]
        hidden_ids = {id(weight) for weight in hidden}
        others = [weight for weight in self.network.parameters() if id(weight) not in hidden_ids]
        self.optimisers = {
            "muon": Muon(hidden, weight_decay=_WEIGHT_DECAY),
            "adam": torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0.01, fused=True),
        }
        self.step = 0
        self._parts = {"network": self.network, "averaged": self.averaged, **self.optimisers}

    def save(self, path: Path) -> None:
        """Replace `path` in one move, so that a reader never sees half a file."""
        partial = path.with_suffix(".partial")
        states = {name: part.state_dict() for name, part in self._parts.items()}
        torch.save({"step": self.step, **states}, partial)
        partial.replace(path)

    def load(self, path: Path) -> None:
        saved = torch.load(path)
        self.step = saved["step"]
        for name, part in self._parts.items():
            part.load_state_dict(saved[name])


def load_averaged(paths: Sequence[Path]) -> FaceNetwork:
    """The mean of the averaged networks of one run's checkpoints, ready for inference."""
    mean = AveragedModel(FaceNetwork(), use_buffers=True)
    for path in paths:
        state = TrainingState()
        state.load(path)
        mean.update_parameters(state.averaged.module)
    return mean.module.eval()
