"""What pictures without objects are good for, in methods that learn from one picture each."""

import logging
from dataclasses import replace
from typing import TypeVar

from eyespot._native.threads import parallel_map
from eyespot.detector import Detector
from eyespot.errors import TrainingError
from eyespot.io.datasets import Data, read_negatives

_MARGIN, _SUREST = 0.05, 0.995
"""The threshold passes the surest false alarm by this share of the way to 1, up to a limit."""

D = TypeVar("D", bound=Detector)


def above_false_alarms(detector: D, negatives: Data | None) -> D:
    """A copy whose threshold is raised, if need be, until it finds nothing in the negatives."""
    if negatives is None:
        return detector
    samples = list(read_negatives(negatives))
    found = parallel_map(lambda sample: detector.detect(sample.source), samples)
    alarms = [(own.confidence[0], n) for n, own in enumerate(found) if len(own)]
    if not alarms:
        logging.getLogger("eyespot").info("Nothing is found in the negatives.")
        return detector
    surest, row = max(alarms)
    if surest > _SUREST:
        raise TrainingError(
            f"{samples[row].name} is among the negatives, but it seems to show an enrolled object."
        )
    threshold = float(surest + _MARGIN * (1 - surest))
    logging.getLogger("eyespot").info(
        f"Raised the threshold to {threshold:.3f}, above a false alarm in {samples[row].name}."
    )
    return replace(detector, threshold=threshold)
