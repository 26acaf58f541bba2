"""The loop: retrain on the labels as they stand, propose boxes, and choose the next picture."""

import itertools
import operator
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np

from eyespot.apps.teach import choice
from eyespot.apps.teach.label_store import ClassList, LabelStore
from eyespot.apps.teach.model import TaughtModel, train
from eyespot.apps.teach.pool_scorer import PoolScorer, Run
from eyespot.apps.teach.rounds import train_round
from eyespot.apps.teach.worker import WorkerStoppedError
from eyespot.detections import Detections
from eyespot.detector import Detector
from eyespot.errors import EyespotError, InputError, ModelError
from eyespot.evaluation.classes import listed
from eyespot.evaluation.scores import score
from eyespot.io.sample import Sample

FEWEST_PICTURES = 3
_ROUND_PICTURES = 150
_NESTING_EXAMPLES = 50
_POOL_FRESH, _POOL_KEPT = 200, 40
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
        review: the given model's disagreements with the labels; without one, those of the first
            model that is fully trained.
    """

    def __init__(
        self,
        store: LabelStore,
        given: Detector | None = None,
        run: Run = operator.call,
        seed: int = 0,
    ) -> None:
        self.store, self._run, self._seed = store, run, seed
        self._name = uuid4()
        self.model: TaughtModel | None = None
        self.proposer = self._given = None if given is None else _matched(given, store)
        self.rounds: list[Round] = []
        self.learned, self.training, self._improving = -1, False, False
        self._training_problem = self._scoring_problem = ""
        self._renumbered = store.renumbered
        self._order = choice.scattered(len(store.pictures)).tolist()
        self._unseen = itertools.cycle(self._order)
        self._given_found: dict[tuple[int, ClassList], Detections] = {}
        self.review = self._review(self._given) if self._given else None
        self._pool = self._look_again(self._given, []) if self._given else None
        self._earlier_ranks: list[int] = []

    def keep_going(self, stop: threading.Event) -> None:
        """Step until told to stop. A picture in the middle of being labelled gets a pause first."""
        while not stop.is_set():
            version = self.store.version
            if (
                self.learned != version
                and self.store.half_done
                and self.store.wait(version, _PAUSE)
            ):
                continue
            if not self.step():
                self.store.wait(version, _PAUSE)

    def step(self) -> bool:
        """Do the most pressing piece of work; False if there is none."""
        if self._renumbered != self.store.renumbered:
            self._renumbered = self.store.renumbered
            self.review = self._review(self.review.model) if self.review else None
        if self.review and self.comparing:
            self._advance(self.review)
        elif self.learned != self.store.version:
            self._retrain()
        elif scoring := self.scoring:
            self._advance(scoring)
        elif self._improving:
            self._retrain()
        else:
            return False
        return True

    @property
    def scoring(self) -> PoolScorer | None:
        """The scorer with pictures left to look at, if there is one."""
        return next((each for each in (self._pool, self.review) if each and each.waiting), None)

    def _advance(self, scorer: PoolScorer) -> None:
        try:
            scorer.advance(self.store, self._run_twice)
            self._scoring_problem = ""
        except (EyespotError, OSError) as error:
            self._scoring_problem = str(error)

    def _run_twice(self, job: Callable[[], Any]) -> Any:
        """A job whose process dies gets one more try."""
        try:
            return self._run(job)
        except WorkerStoppedError:
            return self._run(job)

    @property
    def problem(self) -> str:
        """Why the latest training or scoring failed, if it did."""
        return self._training_problem or self._scoring_problem

    @property
    def comparing(self) -> bool:
        """Whether too little of the given model's review is in to choose a first picture."""
        review = self.review
        return bool(self._given and review and review.waiting and len(review.worth) < _POOL_FRESH)

    @property
    def can_train(self) -> bool:
        finished = [sample for sample in self.store.labelled.values() if not sample.partial]
        return len(finished) >= FEWEST_PICTURES and any(
            not sample.labels.ignore.all() for sample in finished
        )

    def _retrain(self) -> None:
        with self.store.changed:
            version, labelled, classes = self.store.version, self.store.labelled, self.store.classes
        self._training_problem, self._improving = "", False
        try:
            if self.can_train:
                self.training = True
                job = partial(train_round, self._for_a_round(labelled), classes)
                model = self._run_twice(partial(job, learner=self._name, seed=self._seed))
                self._adopt(model, sum(not sample.partial for sample in labelled.values()))
        except (EyespotError, OSError) as error:
            self._training_problem = str(error)
        finally:
            self.learned, self.training = version, False

    def _latest_first(self, indices: Iterable[int]) -> list[int]:
        return sorted(indices, key=lambda index: -self.store.edited_at(index))

    def _for_a_round(self, labelled: dict[int, Sample]) -> list[Sample]:
        """Of many pictures: all with rejected boxes, the latest edited, and a spread of others."""
        known = [index for index in self._order if index in labelled]
        first = self._latest_first(known)[:_ROUND_PICTURES]
        chosen = {*first, *(index for index in known if len(labelled[index].rejected))}
        return [labelled[index] for index in sorted(chosen)]

    def _adopt(self, model: TaughtModel, pictures: int) -> None:
        self.model, self._improving = model, model.improving
        self.proposer = self._given if self._given and self._beats(self._given, model) else model
        self._earlier_ranks = self._ranked()
        self._pool = self._look_again(self.proposer, self._earlier_ranks)
        if not (self.review or model.improving):
            self.review = self._review(model)
        earlier = [each for each in self.rounds if each.pictures < pictures]
        self.rounds = [*earlier, Round(pictures, model.ap50)]

    def _beats(self, given: TaughtModel, model: TaughtModel) -> bool:
        """Whether it does better on pictures new to it than the new model on those held back."""
        record, store = given.detector.training, self.store
        seen = set(record.fingerprints.tolist() if record else ())
        with store.changed:
            labelled, classes = store.labelled, store.classes
        found, labels = [], []
        for index in self._latest_first(labelled)[:_POOL_KEPT]:
            sample, key = labelled[index], (index, classes)
            with suppress(InputError, OSError):
                if not (sample.partial or sample.fingerprint in seen):
                    if key not in self._given_found:
                        self._given_found[key] = given.find(sample, classes)
                    found.append(self._given_found[key])
                    labels.append(sample.labels)
        # A handful of held-back objects can score 1 by luck, so a tie keeps the given model.
        return bool(found) and score(found, labels, classes.names).ap50 >= (model.ap50 or 0.5)

    def _review(self, model: TaughtModel) -> PoolScorer:
        def rate(index: int, found: Detections) -> float:
            sample = self.store.sample(index)
            known = sample.labels[model.knows(sample.labels, self.store.classes)]
            return choice.disagreement(model.sure(found), sample.with_labels(known))

        return PoolScorer(model, filter(self._in_review, self._order), rate)

    def _in_review(self, index: int) -> bool:
        store = self.store
        unchecked = index in store.finished_at_start and not store.is_settled(index)
        return unchecked and store.is_finished(index)

    def _look_again(self, model: TaughtModel, ranked: list[int]) -> PoolScorer:
        """The best of the last pool, and then pictures that have waited longest for a look."""
        finished = set(self.store.finished())
        again = [index for index in ranked if index not in finished][:_POOL_KEPT]
        others = itertools.islice(self._unseen, len(self._order))
        fresh = itertools.islice((index for index in others if index not in finished), _POOL_FRESH)
        boxed = sum(len(sample.labels) > 0 for sample in self.store.labelled.values())
        usual, chosen = (
            (boxed + 1) / (len(self.store.labelled) + 1),
            dict.fromkeys([*again, *fresh]),
        )
        return PoolScorer(model, chosen, lambda _, found: choice.uncertainty(found, usual))

    def _ranked(self) -> list[int]:
        return (self._pool.ranked() if self._pool else []) or self._earlier_ranks

    def disputed(self) -> list[int]:
        """The pictures, finished before and not settled yet, that the reviewer disagrees with."""
        return [*filter(self._in_review, self.review.ranked() if self.review else ())]

    def upcoming(self, avoid: Collection[int] = ()) -> Iterator[tuple[int, str]]:
        """The pictures that still want a look, best first, each with the reason for it."""
        finished, disputed = set(self.store.finished()), self.disputed()
        not_compared = self.review.waiting if self.review else self._order
        queues = (
            ("disagrees", disputed if self._given else ()),
            ("unfinished", [index for index in self.store.labelled if index not in finished]),
            ("unsure", (index for index in self._ranked() if index not in finished)),
            ("new", (index for index in self._order if index not in finished)),
            ("disagrees", disputed),
            ("not compared", filter(self._in_review, not_compared)),
        )
        return ((index, why) for why, queue in queues for index in queue if index not in avoid)

    def propose(self, index: int) -> tuple[Detections, np.ndarray]:
        """Boxes that the picture's labels lack, and which of its labels the model does not find."""
        store = self.store
        with store.changed:
            sample, classes, labelled = store.sample(index), store.classes, store.labelled
            finished, in_review = store.is_finished(index), self._in_review(index)
        model = self.review.model if self.review and in_review else self.proposer
        if model is None:
            return Detections(), np.zeros(len(sample.labels), bool)
        found = model.sure(model.find(sample, classes))
        missed = choice.missed(found, sample.labels) & model.knows(sample.labels, classes)
        proposals = choice.unanswered(found, sample)
        if not in_review:  # The user has named these objects, whatever the model calls them.
            latest = self._latest_first(labelled)[:_NESTING_EXAMPLES]
            examples = (labelled[each].labels for each in latest)
            proposals = choice.unboxed(proposals, sample.labels, examples)
        return proposals, missed & finished

    def finish(self) -> TaughtModel:
        """The model that `eyespot train` makes of the saved labels."""
        if not self.can_train:
            raise InputError(f"A model needs {FEWEST_PICTURES} finished pictures, and an object.")
        store = self.store
        labels = store.file.path if store.file.path.exists() else store.source
        model: TaughtModel = self._run(partial(train, labels, store.classes, seed=self._seed))
        return model


def _matched(detector: Detector, store: LabelStore) -> TaughtModel:
    model = TaughtModel.of(detector, store.classes)
    if not model.names:
        raise ModelError(
            f"The model's classes ({listed(detector.class_names)}) and the labels' "
            f"({listed(store.classes.names)}) have no name in common."
        )
    return model
