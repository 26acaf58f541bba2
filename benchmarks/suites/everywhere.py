"""Every feature beside its peer on untuned pictures, through Python and the command line.

`EYESPOT_BENCHMARK_SUITES=hog,parts` keeps to the features of those suites, and
`EYESPOT_BENCHMARK_PIXELS=400000` to pictures of at most that size.
"""

import importlib
import os
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.common import on_threads, print_table, race, timed
from benchmarks.untuned import pictures

SUITES = (
    "channels,default_training,face_detection,cascades,hog,windows,parts,templates,instances,"
    "shapes,search,colour,faces,detecting"
)
_SECONDS_A_CELL = 0.4


@cache
def _features():
    names = os.environ.get("EYESPOT_BENCHMARK_SUITES", SUITES).split(",")
    suites = (importlib.import_module(f"benchmarks.suites.{name}") for name in names)
    return [feature for suite in suites for feature in suite.features()]


def _pictures():
    most = float(os.environ.get("EYESPOT_BENCHMARK_PIXELS", "inf"))
    return {title: own for title, own in pictures().items() if _pixels(own) <= most}


def _pixels(picture):
    return picture.shape[0] * picture.shape[1]


def _rounded(value):
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def _cell(feature, picture):
    if picture is None:
        return ""
    calls = [partial(feature.ours, picture)]
    if feature.peer and _pixels(picture) <= feature.peer_pixels:
        calls.append(partial(feature.peer, picture))
    first = [timed(call)[1] for call in calls]
    if min(first[1:], default=0) > 1:  # Warming up changes nothing in so long a run.
        ours, peer = race(calls[0], repeats=1)[0], first[1:]
    else:
        ours, *peer = race(*calls, repeats=min(int(_SECONDS_A_CELL / sum(first)), 200) + 2)
    return _rounded(1000 * ours) + "".join(f" ({_rounded(each / ours)})" for each in peer)


def calls():
    rows = (
        [each.name, each.peer_name, *(_cell(each, _pictures().get(title)) for title in pictures())]
        for each in _features()
    )
    header = "Feature", "Peer", *pictures()
    print_table("Milliseconds (times as fast as the peer)", header, rows)


def _seconds(call, picture):
    first = timed(partial(call, picture))[1]
    return race(partial(call, picture), repeats=min(int(0.1 / first), 20) + 1)[0]


def tenfold():
    """A whole picture against the mean of its ten parts, so that both show the same things."""
    largest = pictures()["48 MP"]
    wholes = {"From 640x480": largest[:960, :3200].copy(), "To 48 MP": largest}
    parts = {
        title: [part.copy() for half in np.vsplit(whole, 2) for part in np.hsplit(half, 5)]
        for title, whole in wholes.items()
    }

    def ratio(call, title):
        mean = np.mean([_seconds(call, part) for part in parts[title]])
        return f"{_seconds(call, wholes[title]) / mean:.1f}"

    rows = ([each.name, *(ratio(each.ours, title) for title in wholes)] for each in _features())
    print_table("What ten times the pixels cost", ("Feature", *wholes), rows)


def _command_seconds(feature, picture):
    with tempfile.TemporaryDirectory() as folder:
        words = (str(word).format(picture=picture, folder=folder) for word in feature.command)
        line = [sys.executable, "-m", "eyespot", *words]
        return timed(partial(subprocess.run, line, check=True, capture_output=True))[1]


def commands():
    sizes = [title for title in _pictures() if title[0].isdigit()]
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder) / f"{number}.jpg" for number in range(len(sizes))]
        for title, path in zip(sizes, paths, strict=True):
            Image.fromarray(pictures()[title]).save(path, quality=90)

        def row(feature):
            best = (min(_command_seconds(feature, path) for _ in range(2)) for path in paths)
            return [feature.name, *(f"{seconds:.2f}" for seconds in best)]

        rows = (row(feature) for feature in _features() if feature.command)
        print_table("The whole process on one JPEG file, in seconds", ("Feature", *sizes), rows)


def threads():
    """One picture, for each feature that the command `detect` runs."""
    frames = {"1080p": pictures()["4K"][:1080, :1920].copy(), "4K": pictures()["4K"]}

    def gain(feature, picture):
        one, two = (partial(on_threads, count, partial(feature.ours, picture)) for count in (1, 2))
        seconds = timed(two)[1]
        return np.divide(*race(one, two, repeats=min(int(_SECONDS_A_CELL / seconds), 30) + 2))

    detectors = (each for each in _features() if "detect" in each.command)
    rows = ([each.name, *(gain(each, own) for own in frames.values())] for each in detectors)
    print_table("Two threads over one", ("Feature", *frames), rows)


TABLES = [calls, tenfold, commands, threads]
