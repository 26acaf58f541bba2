"""What a caller of `train` asked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from eyespot.errors import InputError
from eyespot.io.datasets import Data as Data
from eyespot.io.datasets import as_samples, read_negatives
from eyespot.io.sample import Sample
from eyespot.io.synthetic.flat_object import GeneratedScene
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
    screen: Callable[[TrainingSet, Sequence[Sample]], TrainingSet] | None = None
    """Drops empty pictures that seem unlabelled, other than the negatives given."""

    def __post_init__(self) -> None:
        if self.mine_from not in ("all", "empty"):
            raise InputError(f"mine_from must be 'all' or 'empty', not {self.mine_from!r}.")
        if self.seed < 0:
            raise InputError(f"The seed must be 0 or more, not {self.seed}.")

    def training_set(self, *, detail: float = 64, least_size: float = 1) -> TrainingSet:
        """Read and check the data. Pictures are reduced while objects keep `detail` pixels."""
        samples = as_samples(with_made_samples(self.data, self.negatives, self.seed), "train")
        negatives = [] if self.negatives is None else list(read_negatives(self.negatives))
        data = build_training_set(
            samples,
            negatives,
            classes=[self.classes] if isinstance(self.classes, str) else self.classes,
            single_class=self.single_class,
            mine_labelled=self.mine_from == "all",
            detail=detail,
            least_size=least_size,
            seed=self.seed,
        )
        data = replace(data, generated=any(isinstance(each, GeneratedScene) for each in samples))
        return self.screen(data, negatives) if self.screen else data
