"""Serving the page on this machine alone, with the loop running behind it."""

import os
import secrets
import socket
import threading
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path

import uvicorn

from eyespot.apps.teach.active_learner import ActiveLearner
from eyespot.apps.teach.guard import Guard
from eyespot.apps.teach.label_store import LabelStore
from eyespot.apps.teach.routes import build_app
from eyespot.apps.teach.sources import beside
from eyespot.apps.teach.worker import Worker
from eyespot.detector import Detector
from eyespot.errors import InputError
from eyespot.files import refuse_inputs


def model_path(
    album: LabelStore, wanted: Path | None, inputs: Sequence[Path], overwrite: bool
) -> Path:
    """Where to save the model: by default under a new name beside the labels."""
    if wanted is None:
        names = (f"detector{f'-{n}' if n > 1 else ''}.safetensors" for n in count(1))
        paths = (album.file.path.with_name(beside(album.source, name).name) for name in names)
        return next(path for path in paths if not path.exists())
    if wanted.suffix.lower() != ".safetensors":
        raise InputError(f"A model's name ends in .safetensors, unlike {wanted}.")
    refuse_inputs([wanted], inputs)
    if wanted.exists() and not overwrite:
        raise InputError(f"{wanted} exists. Add --overwrite to replace it.")
    return wanted.absolute()


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise InputError(f"Port {port} cannot be used: {cause}. Leave out --port.") from None
    # Else a short reply waits some 40 ms for its header to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(
    album: LabelStore,
    given: Detector | None,
    output: Path,
    *,
    port: int,
    ready: Callable[[str], None],
) -> None:
    """Serve until interrupted. `ready` is given the address once it takes connections."""
    with _listen(port) as listener:
        token, port = secrets.token_urlsafe(24), listener.getsockname()[1]
        worker, stop = Worker(), threading.Event()
        try:
            coach = ActiveLearner(album, given, worker.run)
            app = Guard(build_app(coach, output), token, port)
            threading.Thread(target=coach.keep_going, args=[stop], daemon=True).start()
            config = uvicorn.Config(
                app, lifespan="off", ws="none", log_level="error", timeout_graceful_shutdown=2
            )
            ready(f"http://127.0.0.1:{port}/{token}/")
            uvicorn.Server(config).run([listener])
        finally:
            stop.set()
            worker.close()
