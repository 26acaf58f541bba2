"""The default method: `channels` or `network`, whichever does better on held-back pictures.

A small `channels` model shows in a few seconds whether the objects are of the steady kind that
it suits. Only then is a whole one tried, and then the network needs less effort too.
"""

import logging
from dataclasses import replace

from eyespot.detector import Detector
from eyespot.features.backbone import weights_or_warning
from eyespot.features.channels import Channels
from eyespot.methods.channels import train as channels
from eyespot.methods.network import train as network
from eyespot.training.holdout import Trial
from eyespot.training.request import TrainRequest
from eyespot.training.split import validation_split
from eyespot.training.training_set import TrainingSet

# Chosen on the hard sets and the user tasks.
_PROBE_EFFORT = 0.15
_PROBE_SMALLEST = 20
"""The small model looks for nothing under this many pixels, unless all objects are."""
_STEADY, _STEADY_EFFORT = 0.85, 0.55
"""From this AP50 of the small model the objects are steady, and the network gets this effort."""
_FLAWLESS, _ENOUGH_OBJECTS = (0.99, 0.8), 20
"""An AP50 and an AP that the network is not expected to beat, on so many held-back objects."""
_LEVEL = 0.01
_FEWEST_OBJECTS = 6
"""Fewer held-back objects cannot tell two methods apart."""
_WITHOUT_WEIGHTS = (
    "Trained 'channels' without trying 'network', which is far more accurate on objects that bend "
    "or vary, such as animals."
)

log = logging.getLogger("eyespot")


def _scores(trial: Trial) -> str:
    return f"AP50 {trial.ap50:.2f} and AP {trial.ap:.2f}"


def probe(data: TrainingSet, settings: channels.Settings) -> Trial:
    """A small `channels` model, which hardly enlarges the pictures."""
    small = 0.7 * float(data.objects.size.min())
    least = settings.min_size or min(max(small, _PROBE_SMALLEST), data.objects.size.max())
    effort = max(_PROBE_EFFORT * min(settings.effort, 1), 0.05)
    least = min(least, settings.max_size or least)
    return channels.try_out(data, Channels(), replace(settings, effort=effort, min_size=least))


def train_best(request: TrainRequest, fast: channels.Settings, rich: network.Settings) -> Detector:
    if not (weights := weights_or_warning(_WITHOUT_WEIGHTS)):
        note = f"{_WITHOUT_WEIGHTS} `eyespot models fetch backbone` gets its weights."
        return channels.train(request, fast).with_note(note)
    data = request.training_set(detail=network.DETAIL, least_size=network.LEAST_PICTURE)
    if len(validation_split(data)[1].objects) < _FEWEST_OBJECTS:
        detector = Trial(data, network.prepare(data, rich, weights).fit).finish()
        note = "Chose 'network': there are too few objects to compare the two, and it needs fewer."
        return detector.with_note(note)
    log.info("Trying 'channels'.")
    first = probe(data, fast)
    if steady := first.ap50 >= _STEADY:
        first = channels.try_out(data, Channels(), fast)
        flawless = first.ap50 >= _FLAWLESS[0] and first.ap >= _FLAWLESS[1]
        if flawless and len(first.held.objects) >= _ENOUGH_OBJECTS:
            note = f"Chose 'channels', the faster: it has {_scores(first)} on held-back pictures."
            return first.finish().with_note(note)
        rich = replace(rich, effort=max(rich.effort * _STEADY_EFFORT, 0.05))
    log.info("Trying 'network'.")
    second = Trial(data, network.prepare(data, rich, weights).fit)
    if first.ap50 >= second.ap50 - _LEVEL and first.ap >= second.ap - _LEVEL:
        note = (
            f"Chose 'channels', the faster: on held-back pictures it has {_scores(first)}, and "
            f"'network' {_scores(second)}."
        )
        whole = first if steady else channels.try_out(data, Channels(), fast)
        return whole.finish().with_note(note)
    rival = "'channels'" if steady else "a small 'channels' model"
    note = (
        f"Chose 'network': on held-back pictures it has {_scores(second)}, and {rival} "
        f"{_scores(first)}."
    )
    return second.finish(balance=True).with_note(note)
