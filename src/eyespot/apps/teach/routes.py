"""What the page asks and is told. Pictures go by number, so no request ever names a file."""

import threading
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from fastapi import FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from eyespot.apps.teach.active_learner import FEWEST_PICTURES, ActiveLearner
from eyespot.apps.teach.bodies import Edge, LabelsBody, box_bodies, detections_of, rows, text, title
from eyespot.apps.teach.display import SCREEN, THUMBNAIL, ZOOMED, render, render_crop
from eyespot.apps.teach.label_file import ConflictError
from eyespot.apps.teach.label_store import LabelStore
from eyespot.apps.teach.model import TaughtModel
from eyespot.apps.teach.model_file import ModelFile
from eyespot.apps.teach.overview import add_overview
from eyespot.errors import EyespotError
from eyespot.io.sample import Sample

_PAGE = Path(__file__).parent / "page"
# The system's own table of types is often wrong about scripts on Windows.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_TYPES[".svg"] = "image/svg+xml"


class ClassBody(BaseModel):
    """A class, and the name that it gets or the class that gets its boxes."""

    name: str
    to: str | None = None


def _figures(model: TaughtModel | None) -> dict[str, Any] | None:
    if model is None or (record := model.detector.training) is None:
        return None
    objects = sum(each.held_back for each in record.figures)
    notes = [text(note) for note in record.notes]
    held = {"pictures": record.held_back_pictures, "objects": objects}
    return {"ap50": model.ap50, **held, "notes": notes}


def _status(learner: ActiveLearner) -> dict[str, Any]:
    store = learner.store
    with store.changed:
        labelled, classes = store.labelled, store.classes.names
    ids = np.concatenate([[], *(sample.labels.class_id for sample in labelled.values())])
    return {
        "title": text(store.source.name),
        "labels": text(store.file.path),
        "pictures": len(store.pictures),
        "finished": len(store.finished()),
        "fewest": FEWEST_PICTURES,
        "classes": classes,
        "renumbered": store.renumbered,
        "boxes": np.bincount(ids.astype(int), minlength=len(classes)).tolist(),
        "version": store.version,
        "learned": learner.learned,
        "training": learner.training,
        "can_train": learner.can_train,
        "given_proposes": learner.proposer is not learner.model,
        "disputed": len(learner.disputed()),
        "problem": text(learner.problem),
        "rounds": learner.rounds,
        "figures": _figures(learner.model),
    }


def _refuse(_: Request, error: Exception) -> Response:
    status = 409 if isinstance(error, ConflictError) else 507 if isinstance(error, OSError) else 422
    malformed = isinstance(error, RequestValidationError)
    detail = "The request is malformed, or over a limit." if malformed else text(error)
    if isinstance(error, OSError) and error.filename:
        detail = text(f"{error.filename}: {error.strerror}.")
    return JSONResponse({"detail": detail}, status)


def _add_pictures(app: FastAPI, learner: ActiveLearner) -> None:
    store = learner.store

    def sample_at(index: int) -> Sample:
        if not 0 <= index < len(store.pictures):
            raise HTTPException(404, "There is no such picture.")
        return store.sample(index)

    @app.get("/pictures/{index}")
    def picture(index: int) -> Response:
        size = sample_at(index).size
        with store.changed:
            sample, revision = store.sample(index), store.revision(index)
            state = {"done": store.is_finished(index), "settled": store.is_settled(index)}
        labels = {"boxes": box_bodies(sample.labels), "rejected": sample.rejected.tolist()}
        about = {"index": index, "name": title(store, index), "size": size}
        return JSONResponse({**about, **labels, **state, "revision": revision})

    @app.get("/pictures/{index}/thumbnail")
    def thumbnail(index: int) -> Response:
        return Response(render(sample_at(index), THUMBNAIL), media_type="image/jpeg")

    @app.get("/pictures/{index}/crop")
    def crop(
        index: int, edge: Annotated[list[Edge], Query(min_length=4, max_length=4)]
    ) -> Response:
        return Response(render_crop(sample_at(index), edge), media_type="image/jpeg")

    @app.get("/pictures/{index}/image")
    def image(index: int, zoomed: bool = False) -> Response:
        jpeg = render(sample_at(index), ZOOMED if zoomed else SCREEN)
        return Response(jpeg, media_type="image/jpeg")

    @app.get("/pictures/{index}/proposals")
    def proposals(index: int) -> Response:
        sample_at(index)
        learned = learner.learned
        found, missed = learner.propose(index)
        boxes = rows(found, "xyxy", "class_id", "confidence")
        return JSONResponse({"proposals": boxes, "missed": missed.tolist(), "learned": learned})

    @app.put("/pictures/{index}")
    def label(index: int, body: LabelsBody) -> Response:
        sample_at(index)
        if body.name not in (None, title(store, index)):
            raise ConflictError("The pictures have changed since the page was opened.")
        revision = store.label(
            index,
            detections_of(body.boxes),
            np.array(body.rejected, np.float32).reshape(-1, 4),
            done=body.done,
            settled=body.settled,
            revision=body.revision,
        )
        return JSONResponse({"revision": revision})


def _add_classes(app: FastAPI, store: LabelStore) -> None:
    @app.post("/classes")
    def add(body: ClassBody) -> Response:
        return JSONResponse({"class_id": store.add_class(body.name)})

    @app.post("/classes/rename")
    def rename(body: ClassBody) -> None:
        store.rename_class(body.name, body.to or "")

    @app.post("/classes/remove")
    def remove(body: ClassBody) -> None:
        store.remove_class(body.name, body.to)


def build_app(learner: ActiveLearner, output: ModelFile, key: str) -> FastAPI:
    """The page and its calls. With `key`, the page can work out a later run's token."""
    app = FastAPI(openapi_url=None)
    for kind in (EyespotError, OSError, RequestValidationError):
        app.add_exception_handler(kind, _refuse)
    _add_pictures(app, learner)
    _add_classes(app, learner.store)
    add_overview(app, learner)
    files, saving = {path.name: path for path in _PAGE.iterdir()}, threading.Lock()

    @app.get("/status")
    def status() -> Response:
        return JSONResponse({**_status(learner), "key": key})

    @app.post("/next")
    def upcoming(avoid: list[int], count: Annotated[int, Query(ge=1, le=10)] = 1) -> Response:
        """The best pictures to label next, and the reason for the first."""
        if learner.comparing:
            return JSONResponse({"indices": [], "why": "comparing"})
        chosen: dict[int, str] = {}
        for index, why in learner.upcoming(set(avoid)):
            chosen.setdefault(index, why)
            if len(chosen) == count:
                break
        return JSONResponse({"indices": [*chosen], "why": next(iter(chosen.values()), "finished")})

    @app.post("/model")
    def save_model() -> Response:
        with saving:
            output.next_path()  # Fail before the training, if that can be known.
            model = learner.finish()
            model.detector.save(path := output.next_path(), overwrite=True)
        return JSONResponse({"path": text(path), "figures": _figures(model)})

    @app.get("/")
    @app.get("/{name}")
    def page(name: str = "index.html") -> Response:
        if name not in files:
            raise HTTPException(404, "There is no such page.")
        return Response(files[name].read_bytes(), media_type=_TYPES[files[name].suffix])

    return app
