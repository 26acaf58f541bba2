"""`eyespot teach` as users run it, and folders of pictures without labels."""

import itertools
import subprocess
import sys
from contextlib import contextmanager

from PIL import Image

from eyespot.io.synthetic.scenes import make_scene


def write_scenes(folder, count, first=0, **options):
    """Unlabelled pictures; gives each file name's true labels."""
    folder.mkdir(parents=True, exist_ok=True)
    truth = {}
    for seed in range(first, first + count):
        scene = make_scene(seed, **options)
        Image.fromarray(scene.image).save(folder / f"lawn-{seed:03}.jpg", quality=92)
        truth[f"lawn-{seed:03}.jpg"] = scene.labels
    return truth


@contextmanager
def serving(*arguments):
    """The server's process and address. It is killed, not asked to stop, at the end."""
    command = [sys.executable, "-m", "eyespot", "teach", *map(str, arguments), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


def write_with_and_without(folder, count):
    """Lawns with a toadstool and without one; daisies grow on both. Gives the toadstools' boxes."""
    truth, counts = {}, {"with": 0, "without": 0}
    for seed in itertools.count():
        scene = make_scene(seed, classes=2)
        own = scene.labels[scene.labels.class_name == "toadstool"]
        side = "with" if len(own) else "without"
        if counts[side] < count:
            counts[side] += 1
            (folder / side).mkdir(parents=True, exist_ok=True)
            Image.fromarray(scene.image).save(path := folder / side / f"{seed}.jpg", quality=92)
            truth[path] = own
        if min(counts.values()) == count:
            return truth
