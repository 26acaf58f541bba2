"""What a caller of `train` asked for."""

from collections.abc import Sequence
from dataclasses import dataclass

from eyespot.errors import InputError
from eyespot.io.datasets import Data as Data
from eyespot.io.datasets import as_samples, read_negatives
from eyespot.io.synthetic.unlabelled import with_made_samples
from eyespot.training.training_set import TrainingSet, build_training_set


@dataclass(frozen=True)
class TrainRequest:
    """The arguments of `eyespot.train` that every method shares."""

    data: Data
    classes: Sequence[str] | None = None
    single_class: bool = False
    negatives: Data | None = None
    mine_from: str = "all"
    verify: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        if self.mine_from not in ("all", "empty"):
            raise InputError(f"mine_from must be 'all' or 'empty', not {self.mine_from!r}.")
        if self.seed < 0:
            raise InputError(f"The seed must be 0 or more, not {self.seed}.")

    def training_set(self, *, detail: float = 64) -> TrainingSet:
        """Read and check the data. Pictures are reduced while objects keep `detail` pixels."""
        return build_training_set(
            as_samples(with_made_samples(self.data, self.negatives, self.seed), "train"),
            [] if self.negatives is None else read_negatives(self.negatives),
            classes=[self.classes] if isinstance(self.classes, str) else self.classes,
            single_class=self.single_class,
            mine_labelled=self.mine_from == "all",
            detail=detail,
            seed=self.seed,
        )
