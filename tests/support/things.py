"""Made-up textured objects, plain parts and scenes to find them in."""

import numpy as np
from PIL import Image, ImageDraw

PARTS = {
    "bracket": [(20, 20), (60, 20), (60, 90), (140, 90), (140, 120), (120, 140), (20, 140)],
    "arrow": [(15, 65), (85, 65), (85, 30), (145, 80), (85, 130), (85, 95), (35, 95)],
}


def texture(seed, width=200, height=260, *, tint=(1, 1, 1)):
    """Overlapping discs and triangles of many sizes, as RGB."""
    random = np.random.default_rng(seed)
    picture = Image.new("RGB", (2 * width, 2 * height), "grey")
    pen = ImageDraw.Draw(picture)
    for radius in np.geomspace(width / 2, 6, width * height // 150):
        centre = random.random(2) * picture.size
        colour = tuple((random.integers(0, 256, 3) * np.array(tint)).astype(int))
        if random.random() < 0.5:
            pen.ellipse([*(centre - radius), *(centre + radius)], colour)
        else:
            pen.polygon((centre + random.normal(0, radius, (3, 2))).ravel().tolist(), colour)
    return np.array(picture.reduce(2))


def part(name, *, stroke=0, zoom=1):
    """A part's mask, white on black; with `stroke`, a drawing of it, black on white."""
    picture = Image.new("L", (640 * zoom,) * 2, 255 if stroke else 0)
    points = [(4 * zoom * x, 4 * zoom * y) for x, y in PARTS[name]]
    if stroke:
        ImageDraw.Draw(picture).line(points + points[:2], 0, 4 * stroke, "curve")
    else:
        ImageDraw.Draw(picture).polygon(points, 255)
    return np.array(picture.reduce(4))


def pose(picture, x, y, degrees=0.0, scale=1.0):
    """The matrix that turns and scales a picture about its centre, and puts that at x, y."""
    cos, sin = scale * np.cos(np.radians(degrees)), scale * np.sin(np.radians(degrees))
    matrix = np.array([[cos, -sin, x], [sin, cos, y], [0, 0, 1]])
    return matrix @ [[1, 0, -picture.shape[1] / 2], [0, 1, -picture.shape[0] / 2], [0, 0, 1]]


def pasted(scene, picture, matrix, mask=None):
    """A copy of the scene, with the picture carried into it by a homography."""
    inverse, result = np.linalg.inv(matrix), Image.fromarray(scene).copy()
    terms = (inverse / inverse[2, 2]).ravel()[:8].tolist()
    mask = np.full(picture.shape[:2], 255, np.uint8) if mask is None else mask
    moved, cover = (
        Image.fromarray(each).transform(
            result.size, Image.Transform.PERSPECTIVE, terms, Image.Resampling.BILINEAR
        )
        for each in (picture, mask)
    )
    result.paste(moved, mask=cover)
    return np.array(result)


def with_part(scene, name, x, y, degrees=0.0, scale=1.0, shade=250):
    mask = part(name)
    return pasted(scene, np.full_like(mask, shade), pose(mask, x, y, degrees, scale), mask)


def stripes(seed, degrees):
    """A noisy grating whose lines run at about this angle."""
    random, (y, x) = np.random.default_rng(seed), np.indices((96, 128))
    angle = np.radians(degrees + random.uniform(-8, 8))
    waves = np.sin((x * np.sin(angle) - y * np.cos(angle)) / random.uniform(1.5, 3))
    return (128 + 60 * waves + random.normal(0, 12, x.shape)).clip(0, 255).astype(np.uint8)


def write(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)
    return path


def write_stripes(folder, angles, count=6):
    for name, degrees in angles.items():
        for n in range(count):
            write(folder / name / f"{n}.png", stripes(1000 * degrees + n, degrees))
    return folder
