"""`eyespot teach`."""

import logging
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from eyespot.cli.options import names
from eyespot.errors import import_extra


def command(
    source: Annotated[Path, typer.Argument(help="A folder of pictures, a video or a data set.")],
    model: Annotated[
        str | None, typer.Option(help="Start from this model, where it disagrees with the labels.")
    ] = None,
    classes: Annotated[str, typer.Option(metavar="A,B", help="Class names to start with.")] = "",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Save the model here.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace that file.")] = False,
    labels: Annotated[Path | None, typer.Option(help="Keep the labels in this COCO file.")] = None,
    frames: Annotated[
        int, typer.Option(min=1, max=2000, help="Take at most so many frames of a video.")
    ] = 200,
    outside: Annotated[
        bool, typer.Option("--outside", help="Show pictures linked from outside the folder too.")
    ] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes the last one, or any.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
) -> None:
    """Label pictures and train a detector together, in the browser. Ctrl-C ends it."""
    for module in ("fastapi", "uvicorn"):
        import_extra(module, "teach")
    from eyespot import api
    from eyespot.apps.teach.model_file import ModelFile
    from eyespot.apps.teach.server import serve
    from eyespot.apps.teach.sources import open_store

    given = api.load(model) if model else None
    store = open_store(
        source,
        labels=labels,
        classes=names(classes) or (),
        usual_classes=given.class_names if given else ("object",),
        frames=frames,
        outside=outside,
    )
    target = ModelFile(store, output, [Path(model)] if model else [], overwrite)

    def ready(address: str) -> None:
        print(address, flush=True)
        logging.getLogger("eyespot").info(
            f"Every change is saved in {store.file.path}. Ctrl-C ends the server."
        )
        if labels:
            logging.getLogger("eyespot").info("To train or evaluate with them, name that file.")
        if browser:
            # A browser that runs in the terminal would not return until it is closed.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    with suppress(KeyboardInterrupt):
        serve(store, given, target, port=port, ready=ready)
