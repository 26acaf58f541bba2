"""The frozen ImageNet network: getting its published weights, and rounding them to bytes."""

import hashlib
import logging
import os
import warnings
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load

from eyespot import storage
from eyespot._native.cache import cache_folder
from eyespot.convnet.floats import FloatLayer
from eyespot.convnet.network import Convnet
from eyespot.convnet.quantise import Coding, quantise
from eyespot.errors import EyespotWarning, ModelError
from eyespot.features.mobilenet import DEVIATION, MEAN, read_layers
from eyespot.files import PathLike, expanded, replacing
from eyespot.models import built_in

REPOSITORY = "timm/mobilenetv2_100.ra_in1k"
FILE = "model.safetensors"
SHA256 = "55ea4fb3a96010b933710ebf44fc965b070d5cd054d3f35e44f2d1320b4a714e"
CREDIT = (
    "Holds MobileNetV2 (Sandler et al. 2018) as trained on ImageNet by Ross Wightman, rounded to "
    f"bytes: https://huggingface.co/{REPOSITORY}, under the Apache License 2.0."
)
DETECTION_STAGES = (0, 1, 2, 3, 4)


@dataclass(frozen=True, eq=False)
class Ranges(storage.Stored, kind="backbone-ranges"):
    """For each of the backbone's layers, (3, channels) the fields of a `Coding`; no weights."""

    codings: tuple[np.ndarray, ...]


def kept_weights() -> Path:
    return cache_folder().with_name("backbones") / f"{REPOSITORY.split('/')[1]}.safetensors"


def _is_published(path: Path) -> bool:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == SHA256


def _download() -> Path:
    from huggingface_hub import hf_hub_download

    logging.getLogger("eyespot").info(f"Downloading {REPOSITORY} (14 MB), once.")
    try:
        return Path(hf_hub_download(REPOSITORY, FILE))
    except Exception as error:  # Its errors derive from those of whichever HTTP library it uses.
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise ModelError(
            f"The pretrained weights could not be downloaded ({cause.rstrip('.')}). Run `eyespot "
            f"models fetch backbone` when online, or put {FILE} of "
            f"https://huggingface.co/{REPOSITORY} in a folder, and name that in EYESPOT_BACKBONE."
        ) from error


def find_weights(folder: PathLike | None = None) -> Path:
    """The checked file in `folder` or in EYESPOT_BACKBONE; otherwise it is downloaded once."""
    if named := folder or os.environ.get("EYESPOT_BACKBONE"):
        path = expanded(named) / FILE if expanded(named).is_dir() else expanded(named)
        if not path.is_file():
            raise ModelError(f"There is no {path}, which should hold the weights of {REPOSITORY}.")
    elif kept_weights().is_file() and _is_published(kept_weights()):
        return kept_weights()
    else:
        path = _download()
    if not _is_published(path):
        raise ModelError(f"{path} is not the published file of {REPOSITORY}: its checksum differs.")
    if not named:
        with suppress(OSError), replacing(kept_weights()) as scratch:
            scratch.write_bytes(path.read_bytes())
    return path


def weights_or_warning(consequence: str) -> Path | None:
    """`find_weights`; if they cannot be had, None and a warning that starts with `consequence`."""
    try:
        return find_weights()
    except ModelError as error:
        warnings.warn(f"{consequence} {error}", EyespotWarning, stacklevel=3)
        return None


def published_layers(weights: Path) -> tuple[list[FloatLayer], list[int]]:
    return read_layers(load(weights.read_bytes()))


@cache
def map_codings() -> tuple[Coding, ...]:
    """That of each layer's result."""
    ranges = storage.load(built_in("backbone-ranges"), Ranges)
    return tuple(Coding(*own.astype(float)) for own in ranges.codings)


@cache
def load_backbone(weights: Path, stages: tuple[int, ...] = DETECTION_STAGES) -> Convnet:
    """In bytes, as far as the last of `stages`, whose maps it gives.

    Stages 0 to 6 have strides of 4, 8, 16, 16, 32, 32 and 32.
    """
    layers, ends = published_layers(weights)
    outputs = [ends[stage] for stage in stages]
    codings = Coding.of_picture(MEAN, DEVIATION), *map_codings()[: max(outputs)]
    return quantise(layers[: max(outputs)], codings, outputs)
