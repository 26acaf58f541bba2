"""Captions: from a table, from a text file beside each photo, or from within the photo."""

import warnings
from pathlib import Path

from PIL import Image, IptcImagePlugin

from eyespot.apps.naming.text import MAX_BYTES, plain, read_plain
from eyespot.errors import EyespotWarning, InputError, LabelError
from eyespot.files import PathLike, absolute
from eyespot.io.documents import read_text
from eyespot.io.labels.pictures import Finder, Folders, parts_of
from eyespot.io.sources import find_pictures, is_picture
from eyespot.io.tables import find_separator, heading, read_rows

_HEADINGS = ("caption", "captions", "description", "text", "title")
_EXIF_DESCRIPTION = 0x010E
_IPTC_CAPTION = 2, 120


def read_captions(folder: PathLike, table: PathLike | None = None) -> dict[Path, str]:
    """Every photo in a folder and below it, with its caption; "" where it has none.

    `table` is CSV with a row for each photo. Without it, the caption of `a.jpg` is `a.txt` or
    `a.jpg.txt`, or else the description stored in the photo.
    """
    if not Path(folder).is_dir():
        raise InputError(f"There is no folder {folder}.")
    photos = find_pictures(folder)
    if table is None:
        captions = {photo: _beside(photo) or _within(photo) for photo in photos}
    else:
        captions = dict.fromkeys(photos, "") | _from_table(Path(table), Path(folder), photos)
    if not any(captions.values()):
        raise LabelError(
            f"No photo in {folder} has a caption. Give a table of file names and captions, or "
            "put each caption in a .txt file named after its photo."
        )
    return {photo: " ".join(caption.split()) for photo, caption in captions.items()}


def _beside(photo: Path) -> str:
    names = (stem + suffix for stem in (photo.name, photo.stem) for suffix in (".txt", ".TXT"))
    return next((read_plain(file) for file in map(photo.with_name, names) if file.is_file()), "")


def _within(photo: Path) -> str:
    try:
        with Image.open(photo) as file:
            iptc = (IptcImagePlugin.getiptcinfo(file) or {}).get(_IPTC_CAPTION)
            # Pillow reads EXIF text as Latin-1, which gives the bytes back unchanged.
            exif = str(file.getexif().get(_EXIF_DESCRIPTION, "")).encode("latin-1", "replace")
    except (OSError, SyntaxError, Image.DecompressionBombError):
        return ""  # Reading its pixels will name the fault.
    return plain((iptc if isinstance(iptc, bytes) else exif).decode(errors="replace").strip("\0 "))


def _from_table(table: Path, folder: Path, photos: list[Path]) -> dict[Path, str]:
    rows, root = _rows(table), absolute(folder)
    by_path = {root / photo.relative_to(folder): photo for photo in photos}
    finder, names = Finder(root, None, Folders(root), named_in=table), [row[1] for row in rows]
    found = finder.find(names)
    # An album's photos lie in many folders, and its table often gives their names alone.
    found |= finder.find([name for name in names if name not in found and len(parts_of(name)) == 1])
    captions: dict[Path, str] = {}
    absent = []
    for line, name, caption in rows:
        if name not in found or (photo := by_path.get(found[name])) is None:
            absent.append(name)
        elif captions.setdefault(photo, caption) != caption:
            raise LabelError(f"{table}, line {line}: {photo} has another caption above.")
    if absent:
        message = f"{len(absent)} photos of {table} are not in {folder}, such as {absent[0]}."
        warnings.warn(message, EyespotWarning, stacklevel=3)
    return captions


def _names_a_photo(cells: list[str]) -> bool:
    return len(cells) > 1 and any(is_picture(cell.strip()) for cell in cells)


def _rows(table: Path) -> list[tuple[int, str, str]]:
    """Each row's line, photo and caption. The separator is the one that sets photos apart."""
    text = read_text(table, limit=MAX_BYTES)
    separator = find_separator(text, _names_a_photo) or ","
    rows = [(line, [*map(str.strip, cells)]) for line, cells in read_rows(text, separator, table)]
    if not (body := [(line, cells) for line, cells in rows if _names_a_photo(cells)]):
        raise LabelError(f"{table} has no row with a photo's file name and a caption.")
    photo = next(at for at, cell in enumerate(body[0][1]) if is_picture(cell))
    above = [[*map(heading, cells)] for line, cells in rows if line < body[0][0]]
    titled = [(row.index(h), row) for h in _HEADINGS for row in above if h in row and len(row) > 1]
    filled = [
        at for at, cell in enumerate(body[0][1]) if at != photo and any(map(str.isalpha, cell))
    ]
    if titled:
        column, last = titled[0][0], not any(titled[0][1][titled[0][0] + 1 :])
    elif len(filled) == 1:
        column, last = filled[0], filled[0] > photo
    else:
        raise LabelError(f"{table}: no column is headed 'caption'.")
    result = []
    for line, row in body:
        # A caption typed without quotes runs on over the cells to its right.
        caption = f"{separator} ".join(filter(None, row[column : None if last else column + 1]))
        if any(map(is_picture, (piece.split(separator)[0] for piece in caption.split("\n")[1:]))):
            raise LabelError(f"{table}, line {line}: a caption holds other rows. Is a quote open?")
        result.append((line, "".join(row[photo : photo + 1]), plain(caption)))
    return result
