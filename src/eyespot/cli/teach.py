"""`eyespot teach`."""

import logging
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from eyespot.cli.options import names, option
from eyespot.errors import import_extra


def command(
    source: Annotated[Path, typer.Argument(help="A folder of pictures, a video or a data set.")],
    model: Annotated[
        str | None,
        option("MODEL", "Start where this model disagrees with the labels.", "Labelling"),
    ] = None,
    classes: Annotated[str, option("A,B,...", "Class names to start with.", "Labelling")] = "",
    frames: Annotated[
        int,
        typer.Option(
            min=1,
            max=2000,
            metavar="N",
            help="Take at most so many frames of a video.",
            rich_help_panel="Labelling",
        ),
    ] = 200,
    outside: Annotated[
        bool,
        option(None, "Show pictures linked from outside the folder.", "Labelling", "--outside"),
    ] = False,
    output: Annotated[
        Path | None, option("MODEL", "Save the model here.", "Output", "--output", "-o")
    ] = None,
    overwrite: Annotated[bool, option(None, "Replace that file.", "Output", "--overwrite")] = False,
    labels: Annotated[
        Path | None, option("FILE", "Keep the labels in this COCO file.", "Output")
    ] = None,
    port: Annotated[
        int,
        typer.Option(
            min=0,
            max=65535,
            metavar="N",
            help="0 takes the last one, or any.",
            rich_help_panel="Server",
        ),
    ] = 0,
    browser: Annotated[bool, option(None, "Only print the page's address.", "Server")] = True,
) -> None:
    """Label pictures and train a detector together, in the browser. Ctrl-C ends it.

    Examples:
        eyespot teach photos/ --classes cone,cube
        eyespot teach dataset/ --model cones.safetensors
    """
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
