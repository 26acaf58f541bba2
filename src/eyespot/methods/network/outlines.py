"""A turned rectangle as seven numbers that change smoothly as it turns.

They are its log size against an upright box's; its log aspect as a vector at twice the angle of its
long axis; a unit vector at four times that angle, which still gives the turn of a square; and the
step from the box's centre to its own.
"""

import numpy as np

from eyespot.ops.boxes import areas, centres, sides
from eyespot.ops.turned import long_axes

CODE = 7
WEIGHTS = np.array([4, 4, 4, 0.5, 0.5, 2, 2], np.float32)
"""Of each number's error in training."""
SQUARE = 0.12
"""Under this half log aspect, the angle is taken from the last two numbers."""
STEP = 0.25
CORNERS = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j]) / 2


def encode(corners: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(corners[:, 1:3] - corners[:, :2], axis=2)
    short, long = np.log(np.sort(lengths, 1).clip(min=0.5)).T
    twice = np.exp(2j * np.radians(long_axes(corners)))
    size, stretch = (short + long - np.log(areas(boxes))) / 2, (long - short) / 2 * twice
    step = (corners.mean(1) - centres(boxes)) / (STEP * sides(boxes))
    turns = np.column_stack([stretch, twice**2]).astype(complex).view(float)
    return np.column_stack([size, turns, step])


def decode(codes: np.ndarray, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Corners and the long axis in degrees."""
    stretch, fourfold = (codes[:, 1:5:2] + 1j * codes[:, 2:5:2]).T
    radians, half_log = np.angle(stretch) / 2, np.abs(stretch).clip(max=3)
    radians += np.angle(fourfold * np.exp(-4j * radians)) / 4 * (half_log < SQUARE)
    radians = (radians + np.pi / 2) % np.pi - np.pi / 2
    size = np.sqrt(areas(boxes)) * np.exp(codes[:, 0].clip(-3, 1))
    long, short = size * np.exp(half_log), size / np.exp(half_log)
    points = np.outer(long, CORNERS.real) + 1j * np.outer(short, CORNERS.imag)
    points *= np.exp(1j * radians)[:, None]
    middles = centres(boxes) + STEP * codes[:, 5:].clip(-2, 2) * sides(boxes)
    return np.stack([points.real, points.imag], 2) + middles[:, None], np.degrees(radians)
