"""What the page asks and is told. Pictures go by number, so no request ever names a file."""

import threading
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from fastapi import FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from eyespot.apps.teach.active_learner import FEWEST_PICTURES, ActiveLearner
from eyespot.apps.teach.display import SCREEN, ZOOMED, render
from eyespot.apps.teach.label_file import ConflictError
from eyespot.apps.teach.label_store import MAX_CLASSES, LabelStore
from eyespot.apps.teach.model import Model
from eyespot.detections import Detections
from eyespot.errors import EyespotError
from eyespot.io.frames import FrameSample
from eyespot.io.sample import Sample

MAX_BOXES = 5000
_PAGE = Path(__file__).parent / "page"
# The system's own table of types is often wrong about scripts on Windows.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_TYPES[".svg"] = "image/svg+xml"

Edge = Annotated[float, Field(ge=-1e6, le=1e6)]
Edges = tuple[Edge, Edge, Edge, Edge]


class BoxBody(BaseModel):
    xyxy: Edges
    class_id: int = Field(ge=0, lt=MAX_CLASSES)
    ignore: bool = False


class Edit(BaseModel):
    revision: int
    boxes: list[BoxBody] = Field(max_length=MAX_BOXES)
    rejected: list[Edges] = Field(max_length=MAX_BOXES)
    done: bool


class Naming(BaseModel):
    name: str
    instead_of: str | None = None


def _text(name: object) -> str:
    """A file name that is not valid Unicode cannot go into JSON as it is."""
    return str(name).encode(errors="replace").decode()


def _title(sample: Sample, album: LabelStore) -> str:
    file = sample.file or album.source
    inside = file != album.source and file.is_relative_to(album.source)
    name = file.relative_to(album.source).as_posix() if inside else file.name
    return _text(f"{name}, frame {sample.frame}" if isinstance(sample, FrameSample) else name)


def _rows(boxes: Detections, *columns: str) -> list[dict[str, Any]]:
    values = zip(*(getattr(boxes, column).tolist() for column in columns), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in values]


def _figures(model: Model | None) -> dict[str, Any] | None:
    if model is None or (record := model.detector.training) is None:
        return None
    objects = sum(each.held_back for each in record.figures)
    notes = [_text(note) for note in record.notes]
    held = {"pictures": record.held_back_pictures, "objects": objects}
    return {"ap50": model.ap50, **held, "notes": notes}


def _status(coach: ActiveLearner) -> dict[str, Any]:
    album = coach.album
    ids = np.concatenate([[], *(sample.labels.class_id for sample in album.labelled.values())])
    return {
        "title": _text(album.source.name),
        "labels": _text(album.file.path),
        "pictures": len(album.pictures),
        "finished": len(album.finished()),
        "fewest": FEWEST_PICTURES,
        "classes": album.classes,
        "boxes": np.bincount(ids.astype(int), minlength=len(album.classes)).tolist(),
        "version": album.version,
        "learned": coach.learned,
        "training": coach.training,
        "can_train": coach.can_train,
        "given_proposes": coach.proposer is not coach.model,
        "disputed": len(coach.disputed()),
        "problem": _text(coach.problem),
        "rounds": coach.rounds,
        "figures": _figures(coach.model),
    }


def _refuse(_: Request, error: Exception) -> Response:
    status = 409 if isinstance(error, ConflictError) else 507 if isinstance(error, OSError) else 422
    malformed = isinstance(error, RequestValidationError)
    detail = "The request is malformed, or over a limit." if malformed else _text(error)
    return JSONResponse({"detail": detail}, status)


def _add_pictures(app: FastAPI, coach: ActiveLearner) -> None:
    album = coach.album

    def sample_at(index: int) -> Sample:
        if not 0 <= index < len(album.pictures):
            raise HTTPException(404, "There is no such picture.")
        return album.labelled.get(index, album.pictures[index])

    @app.get("/pictures/{index}")
    def picture(index: int) -> Response:
        size = sample_at(index).size
        with album.changed:
            sample, revision = sample_at(index), album.edited.get(index, 0)
            done = index in album.labelled and not sample.partial
        boxes = _rows(sample.labels, "xyxy", "class_id", "ignore")
        labels = {"boxes": boxes, "rejected": sample.rejected.tolist(), "done": done}
        about = {"index": index, "name": _title(sample, album), "size": size}
        return JSONResponse({**about, **labels, "revision": revision})

    @app.get("/pictures/{index}/image")
    def image(index: int, zoomed: bool = False) -> Response:
        jpeg = render(sample_at(index), ZOOMED if zoomed else SCREEN)
        return Response(jpeg, media_type="image/jpeg")

    @app.get("/pictures/{index}/proposals")
    def proposals(index: int) -> Response:
        sample_at(index)
        learned = coach.learned
        found, missed = coach.propose(index)
        rows = _rows(found, "xyxy", "class_id", "confidence")
        return JSONResponse({"proposals": rows, "missed": missed.tolist(), "learned": learned})

    @app.put("/pictures/{index}")
    def label(index: int, edit: Edit) -> Response:
        sample_at(index)
        edges, ids = [box.xyxy for box in edit.boxes], [box.class_id for box in edit.boxes]
        boxes = Detections(edges, class_id=ids, ignore=[box.ignore for box in edit.boxes])
        rejected = np.array(edit.rejected, np.float32).reshape(-1, 4)
        revision = album.label(index, boxes, rejected, done=edit.done, revision=edit.revision)
        return JSONResponse({"revision": revision})


def build_app(coach: ActiveLearner, output: Path) -> FastAPI:
    """The page and its calls. The model is saved at `output`."""
    app = FastAPI(openapi_url=None)
    for kind in (EyespotError, OSError, RequestValidationError):
        app.add_exception_handler(kind, _refuse)
    _add_pictures(app, coach)
    files, saving = {path.name: path for path in _PAGE.iterdir()}, threading.Lock()

    @app.get("/status")
    def status() -> Response:
        return JSONResponse(_status(coach))

    @app.post("/next")
    def upcoming(avoid: list[int], count: Annotated[int, Query(ge=1, le=10)] = 1) -> Response:
        """The best pictures to label next, and the reason for the first."""
        if coach.comparing:
            return JSONResponse({"indices": [], "why": "comparing"})
        chosen: dict[int, str] = {}
        for index, why in coach.upcoming(set(avoid)):
            chosen.setdefault(index, why)
            if len(chosen) == count:
                break
        return JSONResponse({"indices": [*chosen], "why": next(iter(chosen.values()), "finished")})

    @app.post("/classes")
    def name_class(naming: Naming) -> Response:
        return JSONResponse({"class_id": coach.album.name_class(naming.name, naming.instead_of)})

    @app.post("/model")
    def save_model() -> Response:
        with saving:
            model = coach.finish()
            model.detector.save(output, overwrite=True)  # The path was checked at the start.
        return JSONResponse({"path": _text(output), "figures": _figures(model)})

    @app.get("/")
    @app.get("/{name}")
    def page(name: str = "index.html") -> Response:
        if name not in files:
            raise HTTPException(404, "There is no such page.")
        return Response(files[name].read_bytes(), media_type=_TYPES[files[name].suffix])

    return app
