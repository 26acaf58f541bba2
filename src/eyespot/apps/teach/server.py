"""Serving the page on this machine alone, with the loop running behind it."""

import socket
import threading
from collections.abc import Callable

import uvicorn

from eyespot.apps.teach.active_learner import ActiveLearner
from eyespot.apps.teach.address import Address, listen
from eyespot.apps.teach.guard import Guard
from eyespot.apps.teach.label_store import LabelStore
from eyespot.apps.teach.model_file import ModelFile
from eyespot.apps.teach.routes import build_app
from eyespot.apps.teach.worker import Worker
from eyespot.detector import Detector


class Server(uvicorn.Server):
    """Calls `stopping` before it waits for the open requests, which may be waiting for a model."""

    def __init__(
        self,
        learner: ActiveLearner,
        output: ModelFile,
        address: Address,
        stopping: Callable[[], None],
    ) -> None:
        app = Guard(build_app(learner, output, address.key), address)
        config = uvicorn.Config(
            app, lifespan="off", ws="none", log_level="error", timeout_graceful_shutdown=5
        )
        super().__init__(config)
        self._stopping = stopping

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._stopping()
        await super().shutdown(sockets)


def serve(
    store: LabelStore,
    given: Detector | None,
    output: ModelFile,
    *,
    port: int,
    ready: Callable[[str], None],
) -> None:
    """Serve until interrupted. `ready` is given the address once it takes connections."""
    listener, address = listen(store.file.path, port)
    with listener:
        worker, stop = Worker(), threading.Event()

        def stopping() -> None:
            stop.set()
            worker.close()

        try:
            learner = ActiveLearner(store, given, worker.run)
            server = Server(learner, output, address, stopping)
            threading.Thread(target=learner.keep_going, args=[stop], daemon=True).start()
            ready(address.url)
            server.run([listener])
        finally:
            stopping()
