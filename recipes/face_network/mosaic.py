"""Mosaics: square canvases cut into tiles, each a view sized to its tile, so faces are dense."""

import math
from typing import NamedTuple

import numpy as np

from . import augment, boxes
from .sampler import NO_FACE, Sampler, View
from .targets import LARGEST_TOLERATED

SIDE = 256

_GRID = 16
_SMALLEST_TILE = 64
_LEAST_VISIBLE = 0.6


class Tile(NamedTuple):
    bounds: tuple[int, int, int, int]  # Left, top, right and bottom on the canvas.
    view: View
    transform: np.ndarray  # 2x3, from the picture to the canvas.
    anchor: np.ndarray  # Where the view's centre lands on the canvas.


class Mosaic(NamedTuple):
    pixels: np.ndarray
    tiles: list[Tile]
    faces: np.ndarray
    ignored: np.ndarray


def draw_mosaic(sampler: Sampler, rng: np.random.Generator) -> Mosaic:
    """One augmented RGB canvas with its faces and its regions to ignore."""
    pixels = np.empty((SIDE, SIDE, 3), np.uint8)
    tiles, faces, ignored = [], [np.zeros((0, 4))], [np.zeros((0, 4))]
    for bounds in _split(0, 0, SIDE, SIDE, rng):
        left, top, right, bottom = bounds
        tile = _place(sampler.draw(min(right - left, bottom - top)), bounds, rng)
        tiles.append(tile)
        pixels[top:bottom, left:right] = _render(sampler, tile, rng)
        picture = sampler.pictures[tile.view.picture]
        if len(picture.faces):
            whole, cut = _visible_faces(picture.faces, tile)
            faces.append(whole)
            ignored.append(cut)
        if len(picture.ignored):
            halves = boxes.extents(picture.ignored) / 2 @ np.abs(tile.transform[:, :2]).T
            ignored.append(_clip(_move(picture.ignored, halves, tile), tile))
    regions = np.vstack(ignored)
    regions = regions[boxes.areas(regions) > 0]
    return Mosaic(augment.compress(pixels, rng), tiles, np.vstack(faces), regions)


def _split(
    left: int, top: int, right: int, bottom: int, rng: np.random.Generator
) -> list[tuple[int, int, int, int]]:
    """Cut across the longer side, again and again, stopping at random."""
    width, height = right - left, bottom - top
    longer = max(width, height)
    compact = longer < SIDE and longer <= 1.6 * min(width, height)
    if longer < 2 * _SMALLEST_TILE or (compact and rng.random() < 0.55):
        return [(left, top, right, bottom)]
    margin = _SMALLEST_TILE // _GRID
    cut = _GRID * int(rng.integers(margin, longer // _GRID - margin + 1))
    if width > height or (width == height and rng.random() < 0.5):
        halves = (left, top, left + cut, bottom), (left + cut, top, right, bottom)
    else:
        halves = (left, top, right, top + cut), (left, top + cut, right, bottom)
    return [tile for half in halves for tile in _split(*half, rng)]


def _place(view: View, bounds: tuple[int, int, int, int], rng: np.random.Generator) -> Tile:
    """Put the view's centre anywhere in the tile that leaves most of its subject showing."""
    left, top, right, bottom = bounds
    margin = min(0.4 * view.size, (right - left) / 2, (bottom - top) / 2)
    anchor = np.array(
        [rng.uniform(left + margin, right - margin), rng.uniform(top + margin, bottom - margin)]
    )
    cos, sin = view.scale * math.cos(view.angle), view.scale * math.sin(view.angle)
    sign = -1 if view.mirrored else 1
    transform = np.array([[sign * cos, -sin, 0], [sign * sin, cos, 0]])
    transform[:, 2] = anchor - transform[:, :2] @ view.centre
    return Tile(bounds, view, transform, anchor)


def _render(sampler: Sampler, tile: Tile, rng: np.random.Generator) -> np.ndarray:
    left, top, right, bottom = tile.bounds
    view = tile.view
    transform = tile.transform - [[0, 0, left], [0, 0, top]]
    pixels = sampler.pictures[view.picture].warp(transform, right - left, bottom - top)
    if view.face != NO_FACE:
        augment.occlude(pixels, tile.anchor - (left, top), view.size, view.angle, rng)
        augment.shade(pixels, tile.anchor - (left, top), view.size, rng)
    pixels = augment.blur(augment.recolour(pixels, rng), view.size, rng)
    return augment.reproduce(pixels, view.size, rng)


def _visible_faces(faces: np.ndarray, tile: Tile) -> tuple[np.ndarray, np.ndarray]:
    """The faces that mostly show in the tile, and the showing parts of the others."""
    # A turned face's box is that of the ellipse in its upright box.
    halves = np.sqrt((boxes.extents(faces) / 2) ** 2 @ (tile.transform[:, :2] ** 2).T)
    moved = _move(faces, halves, tile)
    clipped = _clip(moved, tile)
    areas = boxes.areas(moved)
    in_range = areas < LARGEST_TOLERATED**2
    whole = boxes.areas(clipped) >= _LEAST_VISIBLE * areas
    return moved[whole & in_range], clipped[~whole & in_range]


def _move(original: np.ndarray, halves: np.ndarray, tile: Tile) -> np.ndarray:
    centres = boxes.centres(original) @ tile.transform[:, :2].T + tile.transform[:, 2]
    return np.concatenate([centres - halves, centres + halves], 1)


def _clip(moved: np.ndarray, tile: Tile) -> np.ndarray:
    return np.minimum(np.maximum(moved, tile.bounds[:2] * 2), tile.bounds[2:] * 2)
