"""The ids under which COCO results name pictures and classes."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import count

from eyespot.errors import EyespotWarning, InputError
from eyespot.io.pages import has_pages
from eyespot.runner.inputs import InputKind, Inputs, Item

_ALONE = (
    "COCO results number frames and pages from 0, so {} must be the only source. "
    "JSON Lines and CSV take any mixture."
)


def numbered(items: Iterable[Item]) -> Iterator[Item]:
    """Pictures that have no id get their place in the run, from 1."""
    for number, item in enumerate(items, 1):
        yield item if item.image_id is not None else item._replace(image_id=number)


def counts_pages(inputs: Inputs) -> bool:
    """Whether the ids are the numbers of the only input's pages, as they are a video's frames."""
    sole = inputs.sole()
    with suppress(InputError):  # It fails again, and is reported, in its turn.
        return sole is not None and not inputs.datasets and has_pages(sole.path)
    return False


def check_pages(item: Item) -> None:
    if item.image_id is not None and not item.sample and has_pages(item.path):
        raise InputError(_ALONE.format(item.name))


def check_ids(inputs: Inputs) -> None:
    """Refuse sources whose pictures or frames would share an id."""
    if inputs.sole():
        return
    own = [sample.image_id for dataset in inputs.datasets for sample in dataset]
    if any(image_id is not None for image_id in own):
        ids = [item.image_id for item in numbered(inputs)]
        if len(set(ids)) < len(ids):
            raise InputError("These sources share picture ids. Write COCO results for each alone.")
    if video := next((item for item in inputs if item.kind is not InputKind.PICTURE), None):
        raise InputError(_ALONE.format(video.name))


def category_ids(class_names: Sequence[str], inputs: Inputs) -> tuple[int, ...]:
    """Each of the model's classes' id in the COCO source, matched by name; else from 1 up."""
    dataset = next((each for each in inputs.datasets if each.category_ids), None)
    if dataset is None:
        return tuple(range(1, len(class_names) + 1))
    theirs = {name.casefold(): id for name, id in dataset.category_ids.items()}
    theirs |= dataset.category_ids
    ids = [theirs.get(name, theirs.get(name.casefold())) for name in class_names]
    used = {str(name) for sample in dataset for name in sample.labels.class_name}
    if ids == [None] and len(only := used or set(dataset.category_ids)) == 1:
        return (theirs[only.pop()],)
    if unknown := [name for name, id in zip(class_names, ids, strict=True) if id is None]:
        warnings.warn(
            f"The COCO file has no category {', '.join(map(repr, unknown))}; new ids stand in.",
            EyespotWarning,
            stacklevel=2,
        )
    spare = count(max((id for id in theirs.values() if isinstance(id, int)), default=0) + 1)
    return tuple(next(spare) if id is None else id for id in ids)
