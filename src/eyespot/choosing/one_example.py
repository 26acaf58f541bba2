"""The method for pictures of single objects, chosen from the pictures themselves."""

import importlib.util
import logging
import math
import os
from typing import Any, NamedTuple

import numpy as np

from eyespot.files import expanded
from eyespot.io.images import as_pixels, as_rgb, image_size, opened
from eyespot.io.sources import is_picture
from eyespot.io.synthetic.unlabelled import are_flat_objects
from eyespot.methods.instances.catalogue import Catalogue
from eyespot.methods.instances.model import FEWEST_FEATURES, VIEW_AREA
from eyespot.training.object_pictures import ObjectPicture, find_objects

_SPRITE_SIZE, _THINNEST = 72, 32
"""Below this root of its area, or this shorter side, a picture has few features or none."""
_LOSSLESS = ("PNG", "GIF", "BMP", "TIFF", "PPM", "TGA")
_RICH = 4 * FEWEST_FEATURES
"""Only some of an object's features are found again, so it needs several times the least."""
_TONE_REACH, _TWO_TONES = 32, 0.9


class Choice(NamedTuple):
    """A method with its options; None is the default one, on generated scenes."""

    method: str | None
    reason: str
    exact: bool = False

    @property
    def options(self) -> dict[str, Any]:
        return {"exact": True} if self.exact else {}


_EXACT = Choice(
    "template",
    "it is small and stored without loss, like a sprite or an icon, so only exact copies count. "
    "For copies that are resized, compressed or photographed, give --method template",
    exact=True,
)
_SMALL = Choice("template", "it is too small for features or an outline")
_TEXTURED = Choice("instances", "it has texture enough to be found at any angle and slant")
_PLAIN = Choice("chamfer", "it is a shape in two tones, so its outline is all there is to find")
_LOGO = Choice(None, "it has too little texture for 'instances', and more than an outline")
_NO_FAISS = Choice(None, "'instances' would suit its texture, but needs the extra eyespot[search]")
_MIXED = Choice(None, "no one other method suits all the pictures")


def choose_for_pictures(data: Any) -> tuple[str | None, dict[str, Any]]:
    """The method and its options if `data` is pictures of objects, with the reason in the log."""
    items = data if isinstance(data, list | tuple) else [data]
    if not items or not all(isinstance(item, str | os.PathLike) for item in items):
        return None, {}
    paths = [expanded(item) for item in items]
    if not all(path.is_file() and is_picture(path) for path in paths) or not are_flat_objects(
        paths
    ):
        return None, {}
    choices = {_choose(picture) for picture in find_objects(paths)}
    if choices == {_EXACT, _SMALL}:
        choices = {_SMALL}
    choice = choices.pop() if len(choices) == 1 else _MIXED
    name = repr(choice.method) if choice.method else "generated scenes"
    logging.getLogger("eyespot").info(f"Chose {name}: {choice.reason}.")
    return choice.method, choice.options


def _choose(picture: ObjectPicture) -> Choice:
    assert isinstance(picture.source, os.PathLike)
    sides = image_size(picture.source)
    if math.prod(sides) <= _SPRITE_SIZE**2 or min(sides) < _THINNEST:
        with opened(picture.source) as file:
            return _EXACT if file.format in _LOSSLESS else _SMALL
    grey, mask, _ = picture.read(VIEW_AREA)
    if len(Catalogue.of_picture(grey, _RICH, mask).codes) >= _RICH:
        return _TEXTURED if importlib.util.find_spec("faiss") else _NO_FAISS
    return _PLAIN if _has_two_tones(as_rgb(as_pixels(picture.source))) else _LOGO


def _has_two_tones(rgb: np.ndarray) -> bool:
    """Whether nearly all that differs from the commonest colour is of one other, or a blend."""
    step = max(max(rgb.shape[:2]) // 256, 1)
    colours = rgb[::step, ::step].reshape(-1, 3).astype(float)
    colours -= np.median(colours, 0)
    others = colours[np.linalg.norm(colours, axis=1) > _TONE_REACH]
    if not len(others):
        return False
    ink = np.median(others, 0)
    blends = (others @ ink / max(ink @ ink, 1)).clip(0, 1)[:, None] * ink
    return bool((np.linalg.norm(others - blends, axis=1) < _TONE_REACH).mean() >= _TWO_TONES)
