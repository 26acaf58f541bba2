"""The calls behind the overview: all pictures with their states, and all boxes of one class."""

from typing import Annotated, Literal

import numpy as np
from fastapi import FastAPI, Query, Response
from fastapi.responses import JSONResponse

from eyespot.apps.teach.active_learner import ActiveLearner
from eyespot.apps.teach.bodies import rows, title
from eyespot.apps.teach.label_store import LabelStore
from eyespot.errors import InputError
from eyespot.ops.boxes import sides

PAGE = 60
_LEAST_SPREAD = 0.05
"""Of a logarithm of size: boxes that are all alike must not make a slight difference look odd."""

State = Literal["unlabelled", "unfinished", "finished", "disputed"]
Start = Annotated[int, Query(ge=0)]


def odd_boxes_first(store: LabelStore, class_id: int) -> list[tuple[int, list[float]]]:
    """Each box of a class with its picture, by its distance from the usual size and shape."""
    pictures, boxes, shares = [], [], []
    for index, sample in sorted(store.labelled.items()):
        own = sample.labels.xyxy[(sample.labels.class_id == class_id) & ~sample.labels.ignore]
        pictures += [index] * len(own)
        boxes += own.tolist()
        shares.append(np.maximum(sides(own), 1) / max(sample.size))
    if not boxes:
        return []
    width, height = np.log(np.concatenate(shares)).T
    measures = np.column_stack([(width + height) / 2, width - height])
    distances = abs(measures - np.median(measures, 0))
    oddness = (distances / (np.median(distances, 0) + _LEAST_SPREAD)).max(1)
    return [(pictures[row], boxes[row]) for row in np.argsort(-oddness, kind="stable")]


def add_overview(app: FastAPI, learner: ActiveLearner) -> None:
    store = learner.store

    def card(index: int, state: State) -> dict[str, object]:
        sample = store.sample(index)
        try:
            size = sample.size
        except InputError:
            size = None
        boxes = rows(sample.labels, "xyxy", "class_id")
        about = {"index": index, "name": title(store, index), "size": size}
        return {**about, "state": state, "boxes": boxes}

    @app.get("/overview/pictures")
    def pictures(
        state: State | None = None, class_id: int | None = None, start: Start = 0
    ) -> Response:
        labelled, disputed = store.labelled, learner.disputed()
        states: dict[int, State] = dict.fromkeys(range(len(store.pictures)), "unlabelled")
        states.update({i: "unfinished" if s.partial else "finished" for i, s in labelled.items()})
        states.update(dict.fromkeys(disputed, "disputed"))
        chosen = list(disputed if state == "disputed" else states)
        if state:
            alike = ("finished", "disputed") if state == "finished" else (state,)
            chosen = [index for index in chosen if states[index] in alike]
        if class_id is not None:
            chosen = [i for i in chosen if class_id in store.sample(i).labels.class_id]
        cards = [card(index, states[index]) for index in chosen[start : start + PAGE]]
        return JSONResponse({"total": len(chosen), "cards": cards})

    @app.get("/overview/boxes")
    def boxes(class_id: int, start: Start = 0) -> Response:
        found = odd_boxes_first(store, class_id)
        cards = [
            {"index": index, "name": title(store, index), "xyxy": xyxy}
            for index, xyxy in found[start : start + PAGE]
        ]
        return JSONResponse({"total": len(found), "cards": cards})
