"""A user of `eyespot teach` who answers from the true boxes."""

from collections import Counter

import numpy as np

from eyespot import Detections, Sample
from eyespot.apps.teach.active_learner import ActiveLearner
from eyespot.apps.teach.label_file import LabelFile
from eyespot.apps.teach.label_store import ClassList, LabelStore
from eyespot.evaluation.matching import assign

ACCEPTED, CORRECTED = 0.5, 0.2
"""The IoU from which a proposal is taken as it is, and from which it is worth dragging."""


def answer(proposals, truth):
    """The picture's boxes and rejected boxes, and a count of what the user did."""
    claims = assign(proposals, truth, [ACCEPTED])[0]
    wrong = proposals[claims < 0]
    unfound = truth[~np.isin(np.arange(len(truth)), claims)]
    dragged = int((assign(wrong, unfound, [CORRECTED])[0] >= 0).sum())
    work = Counter(drawn=len(unfound) - dragged, corrected=dragged, rejected=len(wrong) - dragged)
    boxes = Detections(np.concatenate([proposals.xyxy[claims >= 0], unfound.xyxy]))
    return boxes, wrong.xyxy, work


def teach(samples, folder, most):
    """Label until the next picture would take the work past `most` boxes.

    The user waits for a new model after each picture that took work, and after every fourth.
    """
    pictures = [Sample(sample.path) for sample in samples]
    file = LabelFile(folder / "eyespot-labels.json")
    store = LabelStore(folder, pictures, {}, ClassList(("object",)), file)
    learner, total = ActiveLearner(store), Counter()
    while upcoming := next(learner.upcoming(), None):
        index = upcoming[0]
        boxes, rejected, work = answer(learner.propose(index)[0], samples[index].labels)
        if total.total() + work.total() > most:
            break
        total += work
        store.label(index, boxes, rejected, done=True, revision=0)
        if work.total() or len(store.labelled) % 4 == 0:
            while learner.step():
                pass
    return learner, total
