"""Generated pictures of toadstools on a cluttered lawn: something to try a trainer on."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from eyespot.detections import Detections
from eyespot.io.sample import Sample

CLASS_NAMES = ("toadstool", "daisy")


def _colour(rng: np.random.Generator, base: tuple[int, int, int], spread: int) -> tuple[int, ...]:
    return tuple(np.clip(base + rng.integers(-spread, spread + 1, 3), 0, 255).tolist())


def _lawn(rng: np.random.Generator, size: tuple[int, int]) -> Image.Image:
    patches = rng.normal((84, 128, 62), 9, (6, 8, 3)) + rng.normal(0, 14, (6, 8, 1))
    picture = Image.fromarray(patches.clip(0, 255).astype(np.uint8)).resize(
        size, Image.Resampling.BICUBIC
    )
    pen, area = ImageDraw.Draw(picture), size[0] * size[1]
    for x, y in rng.random((area // 250, 2)) * size:
        tip = x + rng.normal(0, 4), y - rng.uniform(5, 16)
        pen.line([(x, y), tip], _colour(rng, (80, 135, 55), 22), 2)
    # Stones, berries and fallen leaves share the objects' colours.
    for x, y in rng.random((area // 6000, 2)) * size:
        base = [(150, 145, 135), (190, 50, 40), (200, 150, 50), (225, 220, 205)][rng.integers(4)]
        across, down = rng.uniform(3, 13, 2)
        pen.ellipse([x - across, y - down, x + across, y + down], _colour(rng, base, 18))
    return picture


def _toadstool(pen: ImageDraw.ImageDraw, rng: np.random.Generator) -> None:
    pen.rounded_rectangle([46, 50, 82, 122], 12, _colour(rng, (228, 218, 195), 12))
    pen.pieslice([6, 8, 122, 136], 180, 360, _colour(rng, (200, 45, 35), 22))
    for turn, reach in zip(np.linspace(0.5, 2.6, 5), rng.uniform(20, 46, 5), strict=True):
        pen.circle(
            (64 + reach * np.cos(turn), 68 - reach * np.sin(turn)), rng.uniform(4, 8), "ivory"
        )


def _daisy(pen: ImageDraw.ImageDraw, rng: np.random.Generator) -> None:
    for turn in np.linspace(0, 2 * np.pi, 8, endpoint=False) + rng.random():
        middle = 64 + 40 * np.cos(turn), 64 + 40 * np.sin(turn)
        pen.circle(middle, 16, _colour(rng, (238, 236, 230), 8))
    pen.circle((64, 64), 24, _colour(rng, (235, 185, 40), 15))


def make_scene(seed: int, *, size: tuple[int, int] = (400, 300), classes: int = 1) -> Sample:
    """One labelled picture with up to three objects, of the first `classes` of `CLASS_NAMES`."""
    rng = np.random.default_rng(seed)
    picture, boxes, kinds = _lawn(rng, size), [], []
    for column in rng.permutation(3)[: rng.integers(1, 4)]:
        kinds.append(int(rng.integers(classes)))
        sprite = Image.new("RGBA", (128, 128))
        (_toadstool, _daisy)[kinds[-1]](ImageDraw.Draw(sprite), rng)
        sprite = sprite.rotate(rng.normal(0, 7), Image.Resampling.BICUBIC, expand=True)
        sides = np.minimum(
            min(size) * rng.uniform(0.15, 0.3) * rng.uniform(0.9, 1.1, 2), size[0] // 3
        )
        sprite = sprite.crop(sprite.getbbox()).resize(tuple(sides.astype(int).tolist()))
        left = int(column * (size[0] // 3) + rng.random() * (size[0] // 3 - sprite.width))
        top = int(rng.random() * (size[1] - sprite.height))
        picture.paste(sprite, (left, top), sprite)
        boxes.append([left, top, left + sprite.width, top + sprite.height])
    pixels = np.asarray(picture.filter(ImageFilter.GaussianBlur(0.6))) * rng.uniform(0.7, 1.1)
    pixels = (pixels + rng.normal(0, 3, (size[1], size[0], 1))).clip(0, 255).astype(np.uint8)
    names = [CLASS_NAMES[kind] for kind in kinds]
    return Sample(pixels, Detections(boxes, class_id=kinds, class_name=names))
