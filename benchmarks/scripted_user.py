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
_BETWEEN_MODELS = 0.1


def answer(proposals, truth):
    """The picture's boxes and rejected boxes, and a count of what the user did."""
    claims = assign(proposals, truth, [ACCEPTED])[0]
    wrong = proposals[claims < 0]
    unfound = truth[~np.isin(np.arange(len(truth)), claims) & ~truth.ignore]
    dragged = int((assign(wrong, unfound, [CORRECTED])[0] >= 0).sum())
    work = Counter(drawn=len(unfound) - dragged, corrected=dragged, rejected=len(wrong) - dragged)
    kept = [proposals[claims >= 0], unfound]
    boxes = Detections.concatenate([Detections(own.xyxy, class_id=own.class_id) for own in kept])
    return boxes, wrong.xyxy, work


def teach(samples, folder, most, seed=0):
    """Label until the next picture would take the work past `most` boxes.

    The user waits for a new model after a tenth of that work, or of the pictures.
    """
    samples = [samples[row] for row in np.random.default_rng(seed).permutation(len(samples))]
    names = sorted({str(name) for sample in samples for name in sample.labels.class_name})
    pictures = [Sample(sample.path) for sample in samples]
    file = LabelFile(folder / "eyespot-labels.json")
    store = LabelStore(folder, pictures, {}, ClassList(tuple(names)), file)
    learner, total, waited = ActiveLearner(store, seed=seed), Counter(), 0
    while upcoming := next(learner.upcoming(), None):
        index = upcoming[0]
        truth = samples[index].labels
        truth = truth.replace(class_id=[names.index(name) for name in truth.class_name])
        boxes, rejected, work = answer(learner.propose(index)[0], truth)
        if total.total() + work.total() > most:
            break
        total += work
        store.label(index, boxes, rejected, done=True, revision=0)
        waited += max(work.total() / most, 1 / len(samples))
        if waited >= _BETWEEN_MODELS and learner.can_train:
            waited = 0
            learner.step()
            while learner.scoring:
                learner.step()
    return learner, total
