"""A contact sheet: the query and its results side by side."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import ExifTags, Image, ImageDraw, ImageFont

from eyespot.apps.search.index import cropped
from eyespot.apps.search.ranking import Result
from eyespot.errors import InputError
from eyespot.files import PathLike
from eyespot.io.images import ImageLike, as_rgb, image_size, read_reduced
from eyespot.output.drawing import colour_of
from eyespot.output.formats import printable
from eyespot.output.pictures import PICTURE_FILE, write_image

_SIDE = 200
_GAP = 12
_CAPTION = 20
_COLUMNS = 6
_LONGEST_NAME = 22
_MARK = "Contact sheet by eyespot"

SHEET_FILE = PICTURE_FILE._replace(name="a contact sheet", signature=_MARK.encode())


def contact_sheet(
    query: ImageLike, results: Sequence[Result], *, box: Sequence[float] | None = None
) -> np.ndarray:
    """An RGB picture of the query and then each result, with the matched part outlined."""
    tiles = [(_fitted(cropped(as_rgb(query), box)), "query"), *map(_tile, results)]
    width, height, columns = _SIDE + _GAP, _SIDE + _CAPTION + _GAP, min(len(tiles), _COLUMNS)
    size = columns * width + _GAP, math.ceil(len(tiles) / columns) * height + _GAP
    sheet = Image.new("RGB", size, "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(13)
    for n, (tile, caption) in enumerate(tiles):
        left, top = _GAP + n % columns * width, _GAP + n // columns * height
        sheet.paste(tile, (left + (_SIDE - tile.width) // 2, top + _SIDE - tile.height))
        pen.text((left + _SIDE // 2, top + _SIDE + 4), caption, "black", font, "ma")
    return np.array(sheet)


def write_sheet(path: PathLike, sheet: np.ndarray, *, overwrite: bool = False) -> None:
    """Save a `contact_sheet` with a mark, by which a later one knows that it may replace it."""
    exif = Image.Exif()
    exif[ExifTags.Base.Software] = _MARK
    write_image(path, sheet, kind=SHEET_FILE, overwrite=overwrite, exif=exif.tobytes())


def _fitted(pixels: np.ndarray) -> Image.Image:
    picture = Image.fromarray(pixels)
    width, height = (max(side * _SIDE // max(picture.size), 1) for side in picture.size)
    return picture.resize((width, height), reducing_gap=2)


def _tile(result: Result) -> tuple[Image.Image, str]:
    caption = f"{result.score:.2f}  {printable(result.path.name)[-_LONGEST_NAME:]}"
    try:
        scale = _SIDE / max(image_size(result.path))
        tile = _fitted(read_reduced(result.path, scale))
    except InputError:
        return Image.new("RGB", (_SIDE, _SIDE), "lightgrey"), f"{caption} (gone)"
    if result.corners is not None:
        outline = (result.corners[[0, 1, 2, 3, 0]] * scale).clip(-1e4, 1e4)
        ImageDraw.Draw(tile).line(outline.ravel().tolist(), colour_of(0), 3)
    return tile, caption
