"""Turn a checkpoint into the built-in model: round it to bytes, and calibrate its scores."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from torch.nn.utils import fuse_conv_bn_eval

import eyespot
from eyespot.convnet.floats import LINEAR, RELU, FloatLayer, run_floats
from eyespot.convnet.network import Convnet
from eyespot.convnet.quantise import Coding, quantise
from eyespot.detector import SearchOptions
from eyespot.learn.calibration import Calibration
from eyespot.methods.network.model import NetworkDetector
from eyespot.methods.network.scales import Scales
from eyespot.models import built_in
from eyespot.scanning.refine import Suppression

from . import boxes
from .checkpoint import load_averaged
from .network import INPUT, INPUT_MEAN, INPUT_SCALE, LAYERS, OUTPUTS, FaceNetwork
from .pictures import is_validation

# These three were chosen on the validation events.
SCALES = Scales(smallest=16, largest=90, span=1e6, slack=1.3)
SUPPRESSION = Suppression(overlap=0.35, inside=0.7, vote=0.5, sharpness=2.0)
FLOOR = -2.0

_MAP_NUMBERS = {name: n for n, name in enumerate([INPUT, *(layer.name for layer in LAYERS)])}
_RANGE_PICTURES, _RANGE_SIDE = 48, 320
_SMALLEST_CALIBRATED = 16


def float_layers(network: FaceNetwork) -> list[FloatLayer]:
    """The layers in running order, with batch normalisation folded in."""
    layers = []
    for layer in LAYERS:
        convolution = network.convolutions[layer.name]
        if layer.hidden:
            convolution = fuse_conv_bn_eval(convolution, network.norms[layer.name])
        layers.append(
            FloatLayer(
                weights=convolution.weight.detach().permute(0, 2, 3, 1).contiguous().numpy(),
                bias=convolution.bias.detach().numpy(),
                source=_MAP_NUMBERS[layer.source],
                stride=layer.stride,
                padding=layer.padding,
                limits=RELU if layer.hidden else LINEAR,
                added=_MAP_NUMBERS[layer.added] if layer.added else None,
            )
        )
    return layers


def in_bytes(network: FaceNetwork, images: Sequence[np.ndarray]) -> Convnet:
    """Each channel's range is what these RGB pictures make it take. The outputs stay floats."""
    layers = float_layers(network)
    inputs = ((image.astype(np.float32) - INPUT_MEAN) / INPUT_SCALE for image in images)
    runs = [run_floats(layers, [each])[1:] for each in inputs]
    codings = [Coding.of_picture(np.full(3, INPUT_MEAN), np.full(3, INPUT_SCALE))]
    for layer, maps in zip(LAYERS, zip(*runs, strict=True), strict=True):
        values = np.concatenate([each.reshape(-1, layer.width) for each in maps])
        codings.append(Coding.fit(values, RELU) if layer.hidden else None)
    return quantise(layers, codings, [_MAP_NUMBERS[name] for name in OUTPUTS])


def around_a_face(sample: eyespot.Sample) -> np.ndarray:
    """A part of the picture with its largest face, reduced until the network finds that."""
    largest = sample.labels[int(sample.labels.size.argmax())]
    step = int(largest.size[0] // SCALES.largest) + 1
    middle = boxes.centres(largest.xyxy)[0] / step
    left, top = np.maximum(middle - _RANGE_SIDE / 2, 0).astype(int)
    return sample.image[::step, ::step][top : top + _RANGE_SIDE, left : left + _RANGE_SIDE]


def calibrate(detector: NetworkDetector, samples: Sequence[eyespot.Sample]) -> Calibration:
    """Platt scaling, by whether each detection overlaps a labelled face by half."""
    scores, right = [], []
    for sample in samples:
        found = detector.search(detector.planes(sample.image), SearchOptions())
        found = found[found.size >= _SMALLEST_CALIBRATED]
        scores.append(found.confidence)
        right.append(boxes.overlap(found.xyxy, sample.labels.xyxy).max(1, initial=0) >= 0.5)
    return Calibration.fit(np.concatenate(scores), np.concatenate(right))


def make_detector(
    checkpoints: Sequence[Path], validation: Sequence[eyespot.Sample]
) -> NetworkDetector:
    with_faces = [sample for sample in validation if len(sample.labels)]
    chosen = with_faces[:: max(len(with_faces) // _RANGE_PICTURES, 1)]
    detector = NetworkDetector(
        method="network",
        class_names=("face",),
        backbone=in_bytes(load_averaged(checkpoints), [around_a_face(each) for each in chosen]),
        log_distances=False,
        scales=SCALES,
        suppression=SUPPRESSION,
        floor=FLOOR,
    )
    return replace(detector, calibration=calibrate(detector, validation))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoints", type=Path, nargs="+", help="several are averaged")
    parser.add_argument("labels", type=Path, help="the COCO file with the validation events")
    parser.add_argument("--output", type=Path, default=built_in("face"))
    args = parser.parse_args()
    validation = [each for each in eyespot.read_dataset(args.labels) if is_validation(each.name)]
    make_detector(args.checkpoints, validation).save(args.output)


if __name__ == "__main__":
    main()
