"""A cascade over all sizes, at exactly the windows that OpenCV tests."""

from functools import lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from eyespot._native.jit import f32, i32
from eyespot.errors import InputError
from eyespot.methods.cascade.cascade import Cascade
from eyespot.methods.cascade.program import Program, prepare
from eyespot.methods.cascade.scan import scan

Size = tuple[int, int]
MAX_LEVELS = 20_000

_programs: WeakKeyDictionary[Cascade, Program] = WeakKeyDictionary()


class ScalePlan(NamedTuple):
    """The levels to scan: each one's scale, the size of its boxes, and its row for `scan`."""

    scales: np.ndarray
    sizes: np.ndarray
    levels: np.ndarray


def program_of(cascade: Cascade) -> Program:
    """The cascade's program, prepared on first use."""
    program = _programs.get(cascade)
    if program is None:
        program = _programs[cascade] = prepare(cascade)
    return program


def _scales(window: Size, picture: Size, scale_factor: float, factor: float) -> np.ndarray:
    """From `factor` up, while the window fits the picture."""
    scales: list[float] = []
    (width, height), cap = window, 2.0 * max(picture)
    while (
        factor < cap
        and round(width * factor) <= picture[0]
        and round(height * factor) <= picture[1]
    ):
        if len(scales) == MAX_LEVELS:
            raise InputError(f"A scale factor of {scale_factor} gives over {MAX_LEVELS:,} levels.")
        scales.append(factor)
        factor *= scale_factor
    return np.array(scales, f32)


@lru_cache(256)
def plan_levels(
    window: Size,
    picture: Size,
    scale_factor: float,
    smallest: tuple[float, float] = (0, 0),
    largest: tuple[float, float] = (0, 0),
    first_scale: float = 1.0,
) -> ScalePlan:
    """Levels whose boxes lie between two sizes, or else the one nearest to the smaller.

    A zero in `largest` lifts that limit. A `first_scale` under 1 enlarges the picture.
    """
    scales = _scales(window, picture, scale_factor, first_scale)
    sizes = np.rint(np.array(window, f32) * scales[:, None]).astype(i32)
    wanted = ((sizes >= smallest) & (sizes <= (largest if all(largest) else picture))).all(1)
    if len(scales) and not wanted.any():
        wanted[((sizes - np.array(smallest, float)) ** 2).sum(1).argmin()] = True
    scales, sizes = scales[wanted], sizes[wanted]
    shapes = np.rint(np.array(picture, f32) / scales[:, None]).astype(i32)
    columns, rows = np.maximum(shapes - window + 1, 0).T
    steps = np.where(scales < 2, 2, 1)
    # OpenCV cuts each level into as many stripes as suit the first, and may miss the last row.
    stripes = np.maximum(-(-columns[:1] // 32), 1)
    rows = np.minimum(rows, np.maximum(-(-(rows // steps) // stripes), 1) * steps * stripes)
    held = (columns > 0) & (rows > 0) & (columns[:1] > 0)
    return ScalePlan(scales[held], sizes[held], np.c_[shapes, rows, steps][held].astype(i32))


def accepted_boxes(
    cascade: Cascade, grey: np.ndarray, plan: ScalePlan, *, dense: bool = False, skip: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """Every accepted window as x, y, width and height, with the sum of its last stage.

    With `dense`, no window of any level is left out.
    """
    levels = plan.levels
    if not len(levels):
        return np.empty((0, 4), i32), np.empty(0)
    if dense:
        levels = levels.copy()
        levels[:, 2], levels[:, 3] = levels[:, 1] - cascade.height + 1, 1
    found = scan(program_of(cascade), grey, levels, skip=skip and not dense)
    boxes = np.empty((len(found.scores), 4), i32)
    boxes[:, :2] = np.rint(found.origins.astype(f32) * plan.scales[found.levels, None])
    boxes[:, 2:] = plan.sizes[found.levels]
    return boxes, found.scores
