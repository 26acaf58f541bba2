"""The job of `eyespot segment`."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from eyespot.io.images import as_rgb
from eyespot.methods.segmenter.model import Segmenter
from eyespot.output.formats import Format, Origin
from eyespot.output.pictures import write_image
from eyespot.runner.inputs import Item
from eyespot.runner.job import Emit, Job


@dataclass(frozen=True, kw_only=True)
class SegmentJob(Job):
    """A mask for each picture, and a row with the share of it that is marked.

    Attributes:
        probability: write probabilities from 0 to 255 in place of masks.
        field: use each pixel's neighbourhood, and not its colour alone.
    """

    formats = ("jsonl",)

    segmenter: Segmenter
    probability: bool = False
    field: bool = True

    @property
    def format(self) -> Format:
        return Format(_jsonl)

    def process_picture(self, item: Item, emit: Emit) -> None:
        for image, origin, _ in self.stills(item):
            if self.probability:
                result = self.segmenter.probability(as_rgb(image), context=self.field)
            else:
                result = self.segmenter.segment(as_rgb(image), field=self.field)
            row: dict[str, Any] = {"share": round(float(result.mean()), 5)}
            if self.outputs.masks:
                path = self.outputs.mask_path(item, origin.frame)
                levels = np.rint(result * 255) if self.probability else result.view(np.uint8) * 255
                write_image(path, levels.astype(np.uint8), overwrite=True)
                row["output"] = str(path)
            emit(self.outcome(row, origin))


def _jsonl(row: dict[str, Any], origin: Origin) -> str:
    return json.dumps(origin.place() | row) + "\n"
