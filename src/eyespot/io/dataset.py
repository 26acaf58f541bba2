"""Labelled pictures, with the names of their classes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from eyespot.io.sample import Sample


@dataclass(frozen=True, eq=False, repr=False)
class Dataset(Sequence[Sample]):
    """A sequence of `Sample`.

    Attributes:
        class_names: what the labels' `class_id` counts through; some may have no box.
        format: the name of the label format, such as "COCO".
        split: "train", "val" or "test"; None if the pictures are not those of one split.
        category_ids: each class's id in its COCO file.
        keypoint_names: the names of the columns of the labels' `keypoints`.
        skeleton: pairs of joined keypoints, counted from 0.
        label_files: the files that the labels were read from.
        unlabelled: how many pictures were left out because they have no labels.
        unread: a message for each labelled picture that is missing, damaged or unlike its labels.
    """

    samples: tuple[Sample, ...]
    class_names: tuple[str, ...]
    format: str = "samples"
    split: str | None = None
    category_ids: Mapping[str, int] = field(default_factory=dict)
    keypoint_names: tuple[str, ...] = ()
    skeleton: tuple[tuple[int, int], ...] = ()
    label_files: tuple[Path, ...] = ()
    unlabelled: int = 0
    unread: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.samples)

    def __iter__(self) -> Iterator[Sample]:
        return iter(self.samples)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return replace(self, samples=self.samples[index])
        return self.samples[index]

    def __repr__(self) -> str:
        return f"Dataset({self.format}, {len(self)} pictures, classes {list(self.class_names)})"
