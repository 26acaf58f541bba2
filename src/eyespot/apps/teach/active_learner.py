"""The loop: retrain on the labels as they stand, propose boxes, and choose the next picture."""

import itertools
import operator
import threading
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from eyespot.apps.teach import choice
from eyespot.apps.teach.label_store import LabelStore
from eyespot.apps.teach.model import Model, train
from eyespot.apps.teach.pool_scorer import PoolScorer, Run
from eyespot.detections import Detections
from eyespot.detector import Detector
from eyespot.errors import EyespotError, InputError, ModelError
from eyespot.evaluation.classes import listed
from eyespot.evaluation.scores import score
from eyespot.io.sample import Sample

FEWEST_PICTURES = 3
_EFFORT, _EFFORT_OBJECTS = 0.4, 120
_ROUND_PICTURES = 150
_SURVEYED, _SURVEYED_AGAIN = 200, 40
_PAUSE = 1.0
"""Seconds without an edit, after which a half-labelled picture is learned too."""


class Round(NamedTuple):
    """A training: how many finished pictures there were, and the AP50 on those held back."""

    pictures: int
    ap50: float | None


class ActiveLearner:
    """`step` does the slow work, on one thread. Any thread may call the rest meanwhile.

    Attributes:
        model: the latest one trained here.
        proposer: that, or the model given at the start for as long as it does better.
        review: the given model's disagreements with the labels; without one, the first model's.
        problem: why the last step failed, if it did.
    """

    def __init__(
        self,
        album: LabelStore,
        given: Detector | None = None,
        run: Run = operator.call,
        seed: int = 0,
    ) -> None:
        self.album, self._run, self._seed = album, run, seed
        self.model: Model | None = None
        self.proposer = self._given = None if given is None else _matched(given, album)
        self.rounds: list[Round] = []
        self.learned, self.training, self.problem = -1, False, ""
        self._order = choice.scattered(len(album.pictures)).tolist()
        self._unseen = itertools.cycle(self._order)
        self._given_found: dict[tuple[int, tuple[str, ...]], Detections] = {}
        self.review = self._review(self._given) if self._given else None
        self._survey = self._look_again(self._given, []) if self._given else None
        self._earlier_ranks: list[int] = []

    def keep_going(self, stop: threading.Event) -> None:
        """Step until told to stop. A picture in the middle of being labelled gets a pause first."""
        while not stop.is_set():
            version = self.album.version
            if (
                self.learned != version
                and self.album.half_done
                and self.album.wait(version, _PAUSE)
            ):
                continue
            if not self.step():
                self.album.wait(version, _PAUSE)

    def step(self) -> bool:
        """Do the most pressing piece of work; False if there is none."""
        try:
            if self.review and self.comparing:
                self.review.advance(self.album, self._run)
            elif self.learned != self.album.version:
                self._retrain()
            elif surveys := [each for each in (self._survey, self.review) if each and each.waiting]:
                surveys[0].advance(self.album, self._run)
            else:
                return False
        except (EyespotError, OSError) as error:
            self.problem = str(error)
        return True

    @property
    def comparing(self) -> bool:
        """Whether too little of the given model's review is in to choose a first picture."""
        review = self.review
        return bool(self._given and review and review.waiting and len(review.worth) < _SURVEYED)

    @property
    def can_train(self) -> bool:
        finished = [sample for sample in self.album.labelled.values() if not sample.partial]
        return len(finished) >= FEWEST_PICTURES and any(
            not sample.labels.ignore.all() for sample in finished
        )

    def _retrain(self) -> None:
        with self.album.changed:
            version, labelled, classes = self.album.version, self.album.labelled, self.album.classes
        try:
            if self.can_train:
                self.training, self.problem = True, ""
                samples = self._for_a_round(labelled)
                objects = sum(len(sample.labels) for sample in samples)
                effort = max(_EFFORT * min(_EFFORT_OBJECTS / max(objects, 1), 1) ** 0.5, 0.05)
                model = self._run(partial(train, samples, classes, effort, self._seed))
                self._adopt(model, sum(not sample.partial for sample in labelled.values()))
        finally:
            self.learned, self.training = version, False

    def _for_a_round(self, labelled: dict[int, Sample]) -> list[Sample]:
        """Of many pictures: all with rejected boxes, the latest edited, and a spread of others."""
        edited, known = self.album.edited, [index for index in self._order if index in labelled]
        first = sorted(known, key=lambda index: -edited.get(index, 0))[:_ROUND_PICTURES]
        chosen = {*first, *(index for index in known if len(labelled[index].rejected))}
        return [labelled[index] for index in sorted(chosen)]

    def _adopt(self, model: Model, pictures: int) -> None:
        self.model = model
        self.proposer = self._given if self._given and self._beats(self._given, model) else model
        self._earlier_ranks = self._ranked()
        self._survey = self._look_again(self.proposer, self._earlier_ranks)
        self.review = self.review or self._review(model)
        earlier = [each for each in self.rounds if each.pictures < pictures]
        self.rounds = [*earlier, Round(pictures, model.ap50)]

    def _beats(self, given: Model, model: Model) -> bool:
        """Whether it does better on pictures new to it than the new model on those held back."""
        record, album = given.detector.training, self.album
        seen = set(record.fingerprints.tolist() if record else ())
        labelled, edited, classes = album.labelled, album.edited, album.classes
        found, labels = [], []
        for index in sorted(labelled, key=lambda index: -edited.get(index, 0))[:_SURVEYED_AGAIN]:
            sample, key = labelled[index], (index, classes)
            with suppress(InputError, OSError):
                if not (sample.partial or sample.fingerprint in seen):
                    if key not in self._given_found:
                        self._given_found[key] = given.find(sample, classes)
                    found.append(self._given_found[key])
                    labels.append(sample.labels)
        # A handful of held-back objects can score 1 by luck, so a tie keeps the given model.
        return bool(found) and score(found, labels, classes).ap50 >= (model.ap50 or 0.5)

    def _review(self, model: Model) -> PoolScorer:
        def rate(index: int, found: Detections) -> float:
            sure = found[found.confidence >= model.detector.threshold]
            return choice.disagreement(sure, model.known(self.album.at_start[index]))

        known = self.album.at_start
        return PoolScorer(
            model, (i for i in self._order if i in known and not known[i].partial), rate
        )

    def _look_again(self, model: Model, ranked: list[int]) -> PoolScorer:
        """The best of the last survey, and then pictures that have waited longest for a look."""
        finished = set(self.album.finished())
        again = [index for index in ranked if index not in finished][:_SURVEYED_AGAIN]
        others = itertools.islice(self._unseen, len(self._order))
        fresh = itertools.islice((index for index in others if index not in finished), _SURVEYED)
        boxed = sum(len(sample.labels) > 0 for sample in self.album.labelled.values())
        usual, chosen = (
            (boxed + 1) / (len(self.album.labelled) + 1),
            dict.fromkeys([*again, *fresh]),
        )
        return PoolScorer(model, chosen, lambda _, found: choice.uncertainty(found, usual))

    def _ranked(self) -> list[int]:
        return (self._survey.ranked() if self._survey else []) or self._earlier_ranks

    def disputed(self) -> list[int]:
        """The pictures, labelled before and not touched since, that the reviewer disagrees with."""
        edited = self.album.edited
        return [i for i in (self.review.ranked() if self.review else ()) if i not in edited]

    def upcoming(self, avoid: Collection[int] = ()) -> Iterator[tuple[int, str]]:
        """The pictures that still want a look, best first, each with the reason for it."""
        finished, disputed = set(self.album.finished()), self.disputed()
        queues = (
            ("disagrees", disputed if self._given else ()),
            ("unfinished", [index for index in self.album.labelled if index not in finished]),
            ("unsure", (index for index in self._ranked() if index not in finished)),
            ("new", (index for index in self._order if index not in finished)),
            ("disagrees", disputed),
        )
        return ((index, why) for why, queue in queues for index in queue if index not in avoid)

    def propose(self, index: int) -> tuple[Detections, np.ndarray]:
        """Boxes that the picture's labels lack, and which of its labels the model does not find."""
        album = self.album
        sample = album.labelled.get(index, album.pictures[index])
        in_review = self.review and index in self.album.at_start and index not in album.edited
        model = self.review.model if self.review and in_review else self.proposer
        if model is None:
            return Detections(), np.zeros(len(sample.labels), bool)
        found = model.find(sample, album.classes)
        done = index in album.labelled and not sample.partial
        found = found[found.confidence >= model.detector.threshold]
        if (
            index in album.edited
        ):  # The user has named these objects, whatever the model calls them.
            found = found[choice.clear_of(found, sample.labels.xyxy)]
        knows = np.isin(sample.labels.class_id, list(model.ids.values()))
        return choice.unanswered(found, sample), choice.missed(found, sample.labels) & knows & done

    def finish(self) -> Model:
        """The model that `eyespot train` would make of all the labels."""
        if not self.can_train:
            raise InputError(f"A model needs {FEWEST_PICTURES} finished pictures, and an object.")
        with self.album.changed:
            labelled, classes = self.album.labelled, self.album.classes
        samples = [labelled[index] for index in sorted(labelled)]
        model: Model = self._run(partial(train, samples, classes, 1.0, self._seed))
        return model


def _matched(detector: Detector, album: LabelStore) -> Model:
    model = Model.of(detector, album.classes)
    if not model.ids:
        raise ModelError(
            f"The model's classes ({listed(detector.class_names)}) and the labels' "
            f"({listed(album.classes)}) have no name in common."
        )
    return model
