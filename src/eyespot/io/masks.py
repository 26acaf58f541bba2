"""Masks: pictures that mark the pixels of one class, each named after the picture it marks."""

import re
import warnings
from pathlib import Path

import numpy as np

from eyespot.errors import EyespotWarning, LabelError
from eyespot.files import PathLike
from eyespot.io.images import read_alpha, read_image
from eyespot.io.sources import find_pictures

_MARKED = re.compile(r"(.+)[-_. ](mask|gt|seg|label)", re.IGNORECASE)
_BRIGHT = 64
_FEW_VALUES = 6


def picture_stem(stem: str, *, among_pictures: bool = False) -> str | None:
    """The stem of the picture that a mask is named after: `a` for `a_mask`; None for `a`.

    Among the pictures themselves only `mask` counts, since `wine_label` may be one of them.
    """
    named = _MARKED.fullmatch(stem)
    return named[1] if named and (named[2].lower() == "mask" or not among_pictures) else None


def pair_masks(images: PathLike, masks: PathLike) -> list[tuple[Path, Path]]:
    """Each picture with its mask: `a/1.jpg` has `a/1.png`, `a/1.jpg.png` or `a/1_mask.png`."""
    images, masks = Path(images), Path(masks)
    for folder in (images, masks):
        if not folder.is_dir():
            raise LabelError(f"There is no folder {folder}.")
    if images.samefile(masks):
        raise LabelError(f"The pictures and the masks are both {images}; give each its own folder.")
    named: dict[str, list[Path]] = {}
    for mask in _pictures(masks, apart_from=images):
        stem = mask.relative_to(masks).with_suffix("").as_posix().lower()
        for key in {stem, picture_stem(stem) or stem}:
            named.setdefault(key, []).append(mask)
    pictures, owners = _pictures(images, apart_from=masks), dict[Path, Path]()
    for picture in pictures:
        name = picture.relative_to(images)
        found = named.get(name.as_posix().lower()) or named.get(
            name.with_suffix("").as_posix().lower(), []
        )
        if len(found) > 1:
            raise LabelError(f"{picture} has two masks: {found[0]} and {found[1]}.")
        if found and owners.setdefault(found[0], picture) != picture:
            raise LabelError(f"{found[0]} could be the mask of {owners[found[0]]} or of {picture}.")
    if not owners:
        raise LabelError(f"No picture in {images} has a mask of the same name in {masks}.")
    if missing := len(pictures) - len(owners):
        message = f"{missing} of {len(pictures)} pictures have no mask and are left out."
        warnings.warn(message, EyespotWarning, stacklevel=2)
    return [(picture, mask) for mask, picture in owners.items()]


def _pictures(folder: Path, *, apart_from: Path) -> list[Path]:
    """One of the two folders may lie inside the other."""
    other = apart_from.resolve()
    inside = other.is_relative_to(folder.resolve())
    return [p for p in find_pictures(folder) if not (inside and p.resolve().is_relative_to(other))]


def read_mask(path: PathLike) -> np.ndarray:
    """True where the file is bright or coloured on black, 1 on 0, or painted on transparency."""
    if (alpha := read_alpha(path)) is not None:
        return alpha > alpha.max() // 2
    level = read_image(path).max(2)
    values = np.flatnonzero(np.bincount(level.ravel()))
    if values[-1] < _BRIGHT:
        return np.asarray(level > 0)
    if len(values) <= _FEW_VALUES and ((values > 0) & (values < _BRIGHT)).any():
        raise LabelError(
            f"{path} holds the values {values.tolist()}, so it is not clear which mark the class. "
            "Save it with the class white and all else black."
        )
    return np.asarray(level >= _BRIGHT)
