"""`eyespot demo`."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np

import eyespot
from eyespot.cli.options import option
from eyespot.errors import InputError
from eyespot.io.synthetic.scenes import make_scene
from eyespot.output.pictures import write_image
from eyespot.report import tables


def _best_time(detector: "eyespot.Detector", image: np.ndarray) -> float:
    times = []
    for _ in range(5):
        started = time.perf_counter()
        detector.detect(image)
        times.append(time.perf_counter() - started)
    return 1000 * min(times)


def _write_scenes(folder: Path, scenes: Sequence["eyespot.Sample"]) -> None:
    paths = [folder / f"{number:02}.jpg" for number in range(len(scenes))]
    for path, scene in zip(paths, scenes, strict=True):
        write_image(path, scene.image)
    samples = [eyespot.Sample(p, scene.labels) for p, scene in zip(paths, scenes, strict=True)]
    eyespot.write_coco(folder / "labels.json", samples)


def command(
    output: Annotated[
        Path | None,
        option("FOLDER", "Keep the data, the model and marked pictures in this new folder."),
    ] = None,
) -> None:
    """Find a face, then train and score a detector. Needs no data.

    Examples:
        eyespot demo --output tryout/
    """
    from matplotlib.cbook import get_sample_data

    if output and output.exists() and (output.is_file() or any(output.iterdir())):
        raise InputError(f"{output} is not empty. Name a new folder.")
    print("1. The built-in face model, on a public-domain portrait of Grace Hopper")
    photo = eyespot.read_image(get_sample_data("grace_hopper.jpg", asfileobj=False))
    faces = eyespot.load("face")
    found = faces.detect(photo)
    for box, confidence in zip(
        found.xyxy.round().astype(int).tolist(), found.confidence, strict=True
    ):
        print(f"   A face at {box}, with confidence {confidence:.2f}.")
    print(f"   That takes {_best_time(faces, photo):.1f} ms.\n")

    print("2. A new detector, from 40 generated pictures of toadstools and daisies")
    scenes = [make_scene(seed, classes=2) for seed in range(70)]
    started = time.perf_counter()
    detector = eyespot.train(scenes[:40], method="channels")
    print(f"   Trained in {time.perf_counter() - started:.1f} s, with any first compilation.")
    print(f"   A picture takes {_best_time(detector, scenes[-1].image):.1f} ms.\n")
    print(tables.as_text(tables.of_detector(eyespot.evaluate(detector, scenes[40:]))))
    if output:
        detector.save(output / "lawn.safetensors")
        lawn = scenes[-1].image
        write_image(output / "face.jpg", eyespot.annotate(photo, found))
        write_image(output / "lawn.jpg", eyespot.annotate(lawn, detector.detect(lawn)))
        _write_scenes(output / "lawn" / "train", scenes[:40])
        _write_scenes(output / "lawn" / "test", scenes[40:])
        print(f"\nThe marked pictures and the model are in {output}, with the data. Try:")
        print(f"  eyespot evaluate {output / 'lawn.safetensors'} {output / 'lawn'} --report a.html")
    else:
        print("\nTo keep the model, and data to try the commands on: eyespot demo --output FOLDER")
