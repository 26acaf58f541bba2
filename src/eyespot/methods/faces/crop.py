"""A face cut from its picture at a standard size. Points are complex numbers, x + iy."""

import math
from typing import NamedTuple

import numpy as np

from eyespot.methods.faces.patches import Mipmap, mipmap
from eyespot.ops.grey import to_grey
from eyespot.ops.octaves import halve
from eyespot.ops.warp import warp

SIDE = 112
BOX = 56
"""The face's own square, in the middle of the view."""
MIDDLE = complex(SIDE, SIDE) / 2


class FaceCrop(NamedTuple):
    """`middle` is where the view's middle lies in the picture, and `step` is one pixel right."""

    grey: np.ndarray
    levels: Mipmap
    middle: complex
    step: complex

    def to_picture(self, points: np.ndarray) -> np.ndarray:
        return (points - MIDDLE) * self.step + self.middle

    def from_picture(self, points: np.ndarray) -> np.ndarray:
        return (points - self.middle) / self.step + MIDDLE


def cut(pixels: np.ndarray, middle: complex, step: complex, width: int, height: int) -> np.ndarray:
    """Grey bytes about a point of a picture; only that part of the picture is read."""
    reach = (abs(step.real) + abs(step.imag)) * max(width, height) / 2 + 2 * abs(step) + 2
    rows, columns = pixels.shape[:2]
    left = min(max(math.floor(middle.real - reach), 0), columns - 1)
    top = min(max(math.floor(middle.imag - reach), 0), rows - 1)
    right = max(math.ceil(middle.real + reach), left + 1)
    bottom = max(math.ceil(middle.imag + reach), top + 1)
    # Beyond eight pixels a step, leaving pixels out loses little and bounds the cost.
    skip = max(int(abs(step) / 4), 1)
    part = to_grey(pixels[top:bottom:skip, left:right:skip])[None]
    middle, step = (middle - complex(left, top) - (0.5 + 0.5j)) / skip + (0.5 + 0.5j), step / skip
    while abs(step) >= 1.6:
        part, middle, step = halve(part), middle / 2, step / 2
    corner = middle - step * complex(width, height) / 2
    matrix = (step.real, -step.imag, corner.real), (step.imag, step.real, corner.imag)
    return np.asarray(warp(part, matrix, width, height)[0, 0])


def crop_of(pixels: np.ndarray, middle: complex, side: complex) -> FaceCrop:
    """The view of a face whose square has this middle and this top edge, left to right."""
    grey = cut(pixels, middle, side / BOX, SIDE, SIDE)
    return FaceCrop(grey, mipmap(grey), middle, side / BOX)
