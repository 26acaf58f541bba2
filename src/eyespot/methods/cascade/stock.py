"""OpenCV's stock cascades: found on this machine, or else downloaded once."""

import importlib.util
import logging
import os
import sys
from functools import cache
from pathlib import Path

from eyespot._native.cache import cache_folder
from eyespot.errors import ModelError

_RELEASES = "https://raw.githubusercontent.com/opencv/opencv"
_FOLDERS = {"haar": "4.12.0/data/haarcascades", "lbp": "4.6.0/data/lbpcascades"}
_PREFIXES = (sys.prefix, "/usr", "/usr/local", "/opt/homebrew")


@cache
def checksums() -> dict[str, str]:
    """Each stock cascade's name, with the SHA-256 that a download must have."""
    lines = Path(__file__).with_name("stock.txt").read_text().splitlines()[1:]
    return {name.removesuffix(".xml"): digest for name, digest in map(str.split, lines)}


def download_folder() -> Path:
    return cache_folder().with_name("cascades")


def installed_folders() -> list[Path]:
    """Where an OpenCV wheel and the system's opencv-data keep cascades; cv2 is not imported."""
    wheel = importlib.util.find_spec("cv2")
    homes = wheel and wheel.submodule_search_locations
    return [Path(home, "data") for home in homes or ()] + [
        Path(prefix, "share", package, f"{kind}cascades")
        for prefix in _PREFIXES
        for package in ("opencv4", "opencv", "OpenCV")
        for kind in _FOLDERS
    ]


def find(name: str) -> Path | None:
    """The stock cascade's file, if this machine has it."""
    paths = (folder / f"{name}.xml" for folder in (*installed_folders(), download_folder()))
    return next((path for path in paths if path.is_file()), None)


def fetch(name: str) -> Path:
    """The file of a stock cascade, named with or without `.xml`; downloaded if need be.

    EYESPOT_CASCADE_URL names a mirror: the address of one folder that holds all the files.
    """
    name = name.removesuffix(".xml")
    if name not in checksums():
        known = ", ".join(checksums())
        raise ModelError(f"There is no file or stock cascade {name!r}. The stock ones: {known}.")
    if path := find(name):
        return path
    import pooch

    folder = f"{_RELEASES}/{_FOLDERS[name.partition('cascade')[0]]}"
    url = f"{(os.environ.get('EYESPOT_CASCADE_URL') or folder).rstrip('/')}/{name}.xml"
    logging.getLogger("eyespot").info("Downloading %s", url)
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        return Path(pooch.retrieve(url, checksums()[name], f"{name}.xml", download_folder()))
    except ValueError as error:
        raise ModelError(f"The download of {name} was refused: {error}") from None
    except OSError as error:
        raise ModelError(
            f"{name} is not on this machine, and {url} could not be saved ({error}). Run "
            f"`eyespot models fetch` when online, or put the file in {download_folder()}."
        ) from None
