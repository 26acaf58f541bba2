"""Naming, on a film and on captioned photos composed from the real faces of lfw-people."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.cast import write_film, write_photos
from benchmarks.common import DATA, print_table
from eyespot.apps.naming.photos import name_photos
from eyespot.apps.naming.video import name_video
from eyespot.io.sources import find_pictures
from eyespot.ops.boxes import centres
from recipes.data import packed

HEADER = ["People", "Faces", "Found", "Right", "Named wrongly", "Left unknown"]


def people(first, count):
    """People 0 to 29 served to choose the settings; the tables use the others."""
    data = packed("lfw-people")
    numbers = range(first, first + count)
    return {
        " ".join(part.title() for part in str(data["names"][n]).split("_") if len(part) > 1): (
            data["images"][data["subject"] == n]
        )
        for n in numbers
    }


def said_at(found, places):
    """The name of the box nearest to each place, or None if there is none."""
    for place in places:
        away = np.hypot(*(centres(found.xyxy) - place).T)
        yield found.class_name[away.argmin()] if len(found) and away.min() < 25 else None


def tally(pairs):
    """Shares of all the faces that were composed; one that was not found is not right."""
    truth, said = np.array(pairs, object).T
    found, right, unknown = np.not_equal(said, None), said == truth, said == "unknown"
    wrong, left = found & ~right & ~unknown, unknown & ~right
    return [len(pairs), *(float(np.mean(each)) for each in (found, right, wrong, left))]


def film_pairs(result, truth):
    frames = result.by_frame()
    return [
        pair
        for shot, names, places in truth
        for pair in zip(names, said_at(frames[shot[len(shot) // 2]], places), strict=True)
    ]


def photo_pairs(result, truth):
    return [
        pair
        for path, (names, places) in truth.items()
        for pair in zip(names, said_at(result.faces[path], places), strict=True)
    ]


def film():
    rows, backdrops = [], find_pictures(DATA / "backgrounds")
    for first, count in (30, 8), (40, 12):
        with tempfile.TemporaryDirectory() as name:
            folder, cast = Path(name), people(first, count)
            options = {"shots": 8 * count, "backdrops": backdrops, "seed": first}
            truth = write_film(folder, cast, people(54, 8), **options)
            files = [folder / name for name in ("film.mp4", "film.srt", "script.txt")]
            result = name_video(*files)
        rows.append([count, *tally(film_pairs(result, truth))])
    print_table("Tracks of a composed film", HEADER, rows)


def photos():
    rows, backdrops = [], find_pictures(DATA / "backgrounds")
    for count, pictures in (8, 30), (8, 100), (20, 250):
        with tempfile.TemporaryDirectory() as name:
            folder, options = Path(name), {"count": pictures, "backdrops": backdrops, "seed": 1}
            truth = write_photos(folder, people(30, count), people(50, 12), **options)
            result = name_photos(folder / "photos", folder / "captions.csv")
        rows.append([pictures, count, *tally(photo_pairs(result, truth))])
    print_table("Faces of composed, captioned photos", ["Photos", *HEADER], rows)


TABLES = [film, photos]
