"""`eyespot demo`."""

import time
from pathlib import Path
from typing import Annotated

import typer
from PIL import Image

import eyespot
from eyespot.errors import InputError
from eyespot.report import tables
from eyespot.scenes import make_scene


def _best_time(detector: "eyespot.Detector", image: object) -> float:
    times = []
    for _ in range(5):
        started = time.perf_counter()
        detector.detect(image)  # type: ignore[arg-type]
        times.append(time.perf_counter() - started)
    return 1000 * min(times)


def command(
    output: Annotated[
        Path | None, typer.Option(help="A new folder for the marked pictures and the model.")
    ] = None,
) -> None:
    """Find a face, then train and score a detector. Needs no data."""
    from matplotlib.cbook import get_sample_data

    if output and output.exists() and any(output.iterdir()):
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
    detector = eyespot.train(scenes[:40])
    print(f"   Trained in {time.perf_counter() - started:.1f} s, with any first compilation.")
    print(f"   A picture takes {_best_time(detector, scenes[-1].image):.1f} ms.\n")
    print(tables.as_text(tables.of_detector(eyespot.evaluate(detector, scenes[40:]))))
    if output:
        detector.save(output / "lawn.safetensors")
        lawn = scenes[-1].image
        Image.fromarray(eyespot.annotate(photo, found)).save(output / "face.jpg")
        Image.fromarray(eyespot.annotate(lawn, detector.detect(lawn))).save(output / "lawn.jpg")
        print(f"\nThe marked pictures and the model are in {output}.")
