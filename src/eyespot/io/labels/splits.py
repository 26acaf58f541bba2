"""Which part of a data set a file belongs to, and which part a job uses."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache

from eyespot.errors import LabelError

SPLIT_NAMES = {"train": "training", "val": "validation", "test": "test"}
_SPLITS = {
    **dict.fromkeys(("train", "training", "trainval", "trainset"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "valset", "eval", "evaluation"), "val"),
    **dict.fromkeys(("test", "testing", "testset"), "test"),
}
_GENERIC = {
    *("annotation", "annotations", "annots", "ann", "anno", "label", "labels", "gt", "instances"),
    *("image", "images", "img", "imgs", "pictures", "photos", "set", "sets", "split", "lists"),
    *("coco", "voc", "yolo", "xml", "xmls", "json", "jsons", "csv", "txt", "main"),
}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# The splits that each job takes, best first. None stands for pictures of no split.
_PREFERRED: dict[str, tuple[str | None, ...]] = {
    "train": ("train", None),
    "evaluate": ("test", "val", None, "train"),
}


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """The words of a name such as `instances_val2017` or `TrainImages`, in lower case."""
    return tuple(word.lower() for word in _WORD.findall(name))


def split_of(*names: str, strict: bool = False) -> str | None:
    """The split that a path's parts name. The last part that names exactly one decides.

    With `strict`, a name such as `test_tubes`, whose other words are particular, names none.
    """
    for name in reversed(names):
        named = {_SPLITS[word] for word in words(name) if word in _SPLITS}
        if len(named) == 1 and (not strict or is_generic(name)):
            return named.pop()
    return None


def is_generic(name: str) -> bool:
    """Whether a name only says which part of a data set this is, as `val_labels` does."""
    return bool(words(name)) and all(word in _SPLITS or word in _GENERIC for word in words(name))


def splits_of(paths: Sequence[Sequence[str]]) -> list[str | None]:
    """The split of each of a set's paths. A loose name counts only beside another split's."""
    loose = [split_of(*path) for path in paths]
    return loose if len({*loose} - {None}) > 1 else [split_of(*path, strict=True) for path in paths]


def choose(
    available: Collection[str | None], split: str | None, purpose: str | None, source: object
) -> list[str | None]:
    """Which of the available splits to read: the one named, the purpose's own, or else all."""
    ordered = [name for name in ("train", "val", "test", None) if name in available]
    if split is not None:
        wanted = _SPLITS.get(str(split).lower())
        if wanted is None:
            raise LabelError(f"There is no split {split!r}. Choose from: train, val, test.")
        preferred = _PREFERRED["train"] if wanted == "train" else (wanted,)
    elif purpose is None or len(ordered) < 2:
        return ordered
    else:
        preferred = _PREFERRED[purpose]
    if chosen := [name for name in preferred if name in available][:1]:
        return chosen
    has = " and ".join(name for name in ordered if name)
    raise LabelError(
        f"{source} has no {preferred[0]} split; "
        + (f"it has {has}." if has else "it is not split.")
    )
