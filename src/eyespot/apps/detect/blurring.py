"""How to search when the aim is to hide objects, and the calls that do so from Python."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from eyespot import api
from eyespot.apps.detect.face_search import IN_PHOTOS, IN_VIDEO, FaceSearch
from eyespot.combined import CombinedDetector, combine
from eyespot.detector import Detector
from eyespot.errors import InputError
from eyespot.files import PathLike
from eyespot.io.images import ImageLike, as_pixels
from eyespot.io.pages import check_single
from eyespot.methods.faces.named import NamedFaces
from eyespot.methods.network.model import NetworkDetector
from eyespot.output.redaction import Look, redact

# docs/benchmarks.md names the test clips that had a say in these.
_THRESHOLD = 0.1
_TILTS = (0.0, -35.0, 35.0)
_QUARTER_TURNS = (0.0, 90.0, 180.0, -90.0)
_LEANING = (0.0, -60.0, 60.0)
"""For video, which is seldom upside down, but where people fall, lean and lie."""
_ANY_SIZE = 1e6


class BlurSearch(NamedTuple):
    """A detector, and the options of its `detect`."""

    detector: Detector
    options: dict[str, Any]


def for_blurring(detector: Detector, given: Mapping[str, Any], *, video: bool) -> BlurSearch:
    """The search that misses as little as is bearable. The options that are `given` prevail."""
    given = {name: value for name, value in given.items() if value is not None}
    lenient, angles = _lenient(detector, video, given.get("min_confidence"))
    return BlurSearch(lenient, {"max_size": _ANY_SIZE, "angles": angles} | given)


def _lenient(
    detector: Detector, video: bool, threshold: float | None
) -> tuple[Detector, tuple[float, ...] | None]:
    """The detector with a low threshold, and the angles at which it should search."""
    if isinstance(detector, CombinedDetector):
        models, angles = zip(*(_lenient(m, video, threshold) for m in detector.models), strict=True)
        return replace(combine(*models), model_angles=angles), None
    if isinstance(detector, NamedFaces):  # A given threshold is one for the names.
        faces, turns = _lenient(detector.faces, video, None)
        return replace(detector, faces=faces, weighted=threshold is None), turns
    if isinstance(detector, NetworkDetector) and detector.class_names == ("face",):
        grading = IN_VIDEO if video else IN_PHOTOS
        search = FaceSearch(
            method=detector.method,
            class_names=detector.class_names,
            threshold=min(grading.least, detector.threshold),
            needs_colour=detector.needs_colour,
            network=detector,
            grading=grading if threshold is None else None,
            video=video,
        )
        return search, detector.angles or (_LEANING if video else _QUARTER_TURNS)
    lowered = replace(detector, threshold=min(_THRESHOLD, detector.threshold))
    return lowered, getattr(detector, "angles", None) or _TILTS


def blur(
    image: ImageLike,
    model: Detector | PathLike = "face",
    *,
    look: Look = "box",
    bgr: bool = False,
    bit_depth: int | None = None,
    **options: Any,
) -> np.ndarray:
    """A copy of the picture, RGB, with the objects hidden as `eyespot detect --blur` hides them.

    Args:
        model: a detector, or what `load` takes.
        look: "box" or "oval".
        bgr, bit_depth, options: those of `Detector.detect`.
    """
    detector, options = for_blurring(_loaded(model), options, video=False)
    check_single(image)
    pixels = as_pixels(image, bgr=bgr, bit_depth=bit_depth)
    return redact(pixels, detector.detect(pixels, **options), look=look)


def blur_video(
    source: PathLike,
    output: PathLike,
    model: Detector | PathLike = "face",
    *,
    look: Look = "box",
    overwrite: bool = False,
    bit_depth: int | None = None,
    **options: Any,
) -> None:
    """Write a copy of a video file, with its sound, as `eyespot detect --blur` does.

    The arguments are those of `blur`, and `overwrite` is that of `VideoWriter`.
    """
    from eyespot.io.sources import is_live
    from eyespot.io.video import Video, read_video
    from eyespot.output.carrying import carried
    from eyespot.output.video import VideoWriter

    if is_live(source):
        raise InputError("blur_video takes a file. For a camera, use eyespot detect --blur.")
    detector, options = for_blurring(_loaded(model), options, video=True)
    with (
        Video(source, bit_depth=bit_depth) as video,
        VideoWriter(output, like=source, overwrite=overwrite) as writer,
    ):
        # The search reads seconds ahead, so it decodes the file for itself.
        stream = detector.stream(track=False, **options)
        found = stream.search(read_video(source, bit_depth=bit_depth))
        hidden = carried(found, rate=float(video.rate))
        for frame, boxes in zip(video.frames(), hidden, strict=True):
            writer.write(redact(frame.image, boxes, look=look), frame.time)


def _loaded(model: Detector | PathLike) -> Detector:
    return model if isinstance(model, Detector) else api.load(model)
