"""Which classes to score, when a model's names and the labels' names are not the same."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from eyespot.detections import Detections
from eyespot.errors import InputError
from eyespot.io.labels.spellings import counterpart, match_classes

_ANY = "object"
_LISTED = 8


class ClassPlan(NamedTuple):
    """The classes to score, and which of them each name of the labels and of the models counts as.

    A name that is in neither map is left out.
    """

    names: tuple[str, ...]
    of_labels: Mapping[str, str]
    of_models: Mapping[str, str]
    notes: tuple[str, ...]


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return ", ".join(names[:_LISTED]) + more


def plan_classes(
    models: Sequence[Sequence[str]],
    declared: Sequence[str],
    boxed: Sequence[str],
    wanted: Sequence[str] | None,
    single_class: bool,
) -> ClassPlan:
    """Score the classes that every model knows, or else all classes as one.

    Args:
        models: each model's class names.
        declared, boxed: the labels' class names, and those of them that have objects.
        wanted: the classes that the user asked for.
    """
    spelt: dict[str, str] = {}
    for own in models:
        spelt |= {name: name for name in own} | match_classes(own, declared)
    known = [[spelt[name] for name in own] for own in models]
    shared = [name for name in dict.fromkeys(known[0]) if all(name in own for own in known)]
    chosen = None if wanted is None else [_chosen(name, declared, shared) for name in wanted]
    pool = list(dict.fromkeys(boxed if chosen is None else chosen))
    # A model's only class, if the labels lack its name, is what they hold or what was asked for.
    plain = len(pool) < 2 or chosen is not None
    lone = [own[0] for own in known if len(own) == 1 and own[0] not in declared]
    nameless = _ANY in lone or (lone and plain)
    unnamed_labels = list(boxed) == [_ANY] and _ANY not in shared
    if single_class or nameless or unnamed_labels or (shared == [_ANY] and _ANY not in boxed):
        return _as_one(pool, spelt, known, chosen is not None)
    if chosen is None and boxed and not set(shared) & set(declared):
        raise InputError(
            f"The model's classes ({listed(list(spelt))}) and the labels' ({listed(boxed)}) have "
            "no name in common. To score all classes as one, add --single-class."
        )
    names = tuple(shared if chosen is None else pool)
    strangers = [name for name in pool if name not in names]
    note = f"Not scored, as the model does not know them: {listed(strangers)}."
    if len(models) > 1:
        note = f"Not scored, as not both models know them: {listed(strangers)}."
    return ClassPlan(
        names,
        {name: name for name in names},
        {name: ours for name, ours in spelt.items() if ours in names},
        (note,) if strangers else (),
    )


def _chosen(name: str, declared: Sequence[str], shared: Sequence[str]) -> str:
    if (found := counterpart(name, declared) or counterpart(name, shared)) is None:
        raise InputError(f"There is no class {name!r}. The labels have: {listed(declared)}.")
    return found


def _as_one(
    pool: list[str], spelt: dict[str, str], known: list[list[str]], narrowed: bool
) -> ClassPlan:
    name = pool[0] if len(pool) == 1 else _ANY
    # Where the user narrowed the classes, a model that knows them answers for those alone.
    dropped = {other for own in known if narrowed and set(own) & set(pool) for other in own}
    kept = [theirs for theirs, ours in spelt.items() if ours in pool or ours not in dropped]
    notes = []
    if len(pool) > 1:
        notes.append(f"All these classes count as one: {listed(pool)}.")
    elif pool and (renamed := [theirs for theirs in kept if spelt[theirs] != name]):
        notes.append(f"The model's {listed(renamed)} is scored as the labels' {name}.")
    return ClassPlan((name,), dict.fromkeys(pool, name), dict.fromkeys(kept, name), tuple(notes))


def relabelled(rows: Detections, names: Mapping[str, str], ids: Mapping[str, int]) -> Detections:
    """The rows whose class is in `names`, under their new name, with only the scored columns."""
    old = rows.class_name.tolist()
    kept = np.array([name in names for name in old], bool)
    new = [names[name] for name in old if name in names]
    return Detections(
        rows.xyxy[kept],
        rows.confidence[kept],
        [ids[name] for name in new],
        new,
        rows.ignore[kept],
        corners=None if rows.corners is None else rows.corners[kept],
    )
