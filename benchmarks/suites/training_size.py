"""Training on few and on very many generated pictures, each run in a process of its own."""

import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

import eyespot
from benchmarks.common import chosen_methods, print_table
from eyespot import Sample
from eyespot.io.synthetic.scenes import make_scene

METHODS = "channels,hog,wavelets,window,dpm,voting"
COUNTS = 10, 500, 5000
_DIFFERENT, _DRAWN = 50, (800, 600)
_MEASURED = """
import resource, sys, time, warnings, eyespot
warnings.simplefilter("ignore")
start = time.process_time()
eyespot.train(sys.argv[1], method=sys.argv[2] or None).save(sys.argv[3])
print(time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20)
"""


def written(folder, count, size, different=_DIFFERENT):
    """A data set of `count` files, linked to a few different ones so that it fits on a disk."""
    folder.mkdir()
    samples = []
    for number in range(count):
        path = folder / f"{number}.jpg"
        if number < different:
            scene = make_scene(number, size=_DRAWN)
            Image.fromarray(scene.image).resize(size).save(path, quality=85)
            samples.append(Sample(path, scene.labels.moved(scale=size[0] / _DRAWN[0])))
        else:
            path.hardlink_to(samples[number % different].path)
            samples.append(Sample(path, samples[number % different].labels))
    eyespot.write_coco(folder / "train.json", samples, ["toadstool"])
    return folder / "train.json"


def measured(labels, method, model=None):
    """Seconds of processor time, and the peak in gigabytes as Linux gives it."""
    model = model or labels.with_suffix(".safetensors")
    output = subprocess.check_output([sys.executable, "-c", _MEASURED, labels, method, model])
    return tuple(map(float, output.split()))


def _by_count(methods, different):
    def row(method):
        measured(sets[0], method)  # Compiles.
        seconds, peaks = zip(*(measured(labels, method) for labels in sets), strict=True)
        figures = *seconds, seconds[2] / seconds[1], peaks[2]
        return f"`{method}`", *(f"{figure:.1f}" for figure in figures)

    with tempfile.TemporaryDirectory() as folder:
        sets = [written(Path(folder) / str(n), n, (640, 480), different) for n in COUNTS]
        header = "Method", *(f"{count:,}" for count in COUNTS), "Tenfold costs", "Peak GB"
        rows = map(row, chosen_methods(methods))
        print_table("Seconds by the number of 640x480 pictures", header, rows)


def methods():
    _by_count(METHODS, _DIFFERENT)


def cascades():
    """They pass over copies when they mine, so here all pictures differ."""
    _by_count("haar,lbp", max(COUNTS))


def large_pictures():
    with tempfile.TemporaryDirectory() as folder:
        row = measured(written(Path(folder) / "set", 5000, (4000, 3000)), "channels")
    print_table("`channels` on 5,000 pictures of 12 megapixels", ("Seconds", "Peak GB"), [row])


TABLES = [methods, cascades, large_pictures]
