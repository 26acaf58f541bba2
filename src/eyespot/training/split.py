"""Which pictures to hold back for validation, so that none has a near-duplicate in the fit."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from eyespot._native.threads import serial_libraries
from eyespot.ops.overlaps import best_overlaps
from eyespot.ops.suppress import top_k
from eyespot.training.training_set import TrainingImage, TrainingSet

_SHARE = 0.25
_MOST_PICTURES = 300
_ALIKE, _SAME = 0.9, 0.98
_AT_ONCE = 64


def _near_duplicates(a: TrainingImage, b: TrainingImage, likeness: float) -> bool:
    """A fixed camera makes all pictures alike, so the objects must agree too."""
    if not (len(a.objects) and len(b.objects)):
        return likeness > _SAME and len(a.objects) == len(b.objects)
    boxes = [p.objects.xyxy * p.factor / np.tile(p.sample.size, 2) for p in (a, b)]
    return all(best_overlaps(*pair)[0].mean() > 0.5 for pair in (boxes, boxes[::-1]))


def _likenesses(data: TrainingSet) -> Iterator[np.ndarray]:
    """Each picture's likeness to all before it."""
    thumbnails = np.stack([picture.thumbnail for picture in data])
    for start in range(0, len(data), _AT_ONCE):
        block = thumbnails[start : start + _AT_ONCE] @ thumbnails[: start + _AT_ONCE].T
        yield from (likeness[:row] for row, likeness in enumerate(block, start))


def find_groups(data: TrainingSet) -> np.ndarray:
    """For each picture, the last row among its near-duplicates and the samples of its `group`."""
    links, named = list[tuple[int, int]](), dict[str, int]()
    with serial_libraries():
        for row, (picture, likeness) in enumerate(zip(data, _likenesses(data), strict=True)):
            close = np.flatnonzero(likeness > _ALIKE)
            close = close[top_k(likeness[close], 4)]
            linked = [i for i in close.tolist() if _near_duplicates(picture, data[i], likeness[i])]
            if picture.sample.group is not None:
                linked.append(named.setdefault(picture.sample.group, row))
            links += [(row, other) for other in (row, *linked)]
    graph = coo_array((np.ones(len(links)), np.transpose(links)))
    count, members = connected_components(graph, directed=False)
    last = np.zeros(count, int)
    np.maximum.at(last, members, np.arange(len(data)))
    return np.asarray(last[members])


def _choose_groups(data: TrainingSet, groups: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Which pictures to hold back: a share of those with and without objects, in whole groups."""
    labelled, rng = counts.any(1), np.random.default_rng(data.seed)
    numbers, member = np.unique(groups, return_inverse=True)
    # The columns count pictures without objects, with them and with background, then each class.
    sums = np.zeros((len(numbers), 3 + counts.shape[1]), int)
    np.add.at(sums, member, np.c_[~labelled, labelled, [p.background for p in data], counts])
    total, share = sums.sum(0), min(_SHARE, _MOST_PICTURES / len(data))
    held, taken = np.zeros(len(numbers), bool), np.zeros_like(total)
    for group in rng.permutation(len(numbers)):
        kind, trial = int(sums[group, 1] > 0), taken + sums[group]
        enough = taken[kind] / total[kind] >= share or trial[kind] / total[kind] > 0.5
        starved = (2 * trial[3:] > total[3:]).any() or (sums[group, 2] and trial[2] == total[2])
        if not (enough or starved):
            held[group], taken = True, trial
    return held[member]


def validation_split(data: TrainingSet) -> tuple[TrainingSet, TrainingSet, tuple[str, ...]]:
    """The part to fit, the part held back (which may be empty), and any notes on the split."""
    counts = np.array(
        [np.bincount(p.objects.class_id, minlength=len(data.class_names)) for p in data]
    )
    groups = find_groups(data)
    notes: tuple[str, ...] = ()
    run = np.flatnonzero(groups == np.bincount(groups, counts.sum(1)).argmax())
    if counts[run].sum() > (1 - _SHARE / 2) * counts.sum() and counts[run].any(1).sum() > 1:
        groups[run[min(round(len(run) * (1 - _SHARE)), len(run) - 1) :]] = -1
        notes = (
            "Nearly all pictures are near-duplicates or one shot, so the last of them were held "
            "back. The figures say little about other scenes.",
        )
    held = _choose_groups(data, groups, counts)
    held &= [not picture.sample.partial for picture in data]  # They would hide false alarms.
    chosen = {picture for picture, out in zip(data, held, strict=True) if out}
    if not counts[held].any():
        chosen = set()
    return data.where(lambda p: p not in chosen), data.where(lambda p: p in chosen), notes
