"""`eyespot models`: the models that load by name."""

from typing import Annotated

import typer

from eyespot.cli.help import Command
from eyespot.features import backbone
from eyespot.methods.cascade import stock
from eyespot.models import DETECTORS

command = typer.Typer(no_args_is_help=True)


@command.command("list", cls=Command)
def list_models() -> None:
    """Print each name that loads, and where the model is.

    Examples:
        eyespot models list
    """
    places = dict.fromkeys(DETECTORS, "built in")
    places |= {name: str(stock.find(name) or "not downloaded yet") for name in stock.checksums()}
    kept = backbone.kept_weights()
    places["backbone"] = f"{kept if kept.is_file() else 'not downloaded yet'} (for training)"
    for name, place in places.items():
        print(f"{name:{max(map(len, places))}}  {place}")


@command.command(cls=Command)
def fetch(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="NAME", help="By default, all.")
    ] = None,
) -> None:
    """Download the pretrained backbone and the stock cascades, and print their paths.

    Examples:
        eyespot models fetch backbone
    """
    for name in names or [*stock.checksums(), "backbone"]:
        print(backbone.find_weights() if name == "backbone" else stock.fetch(name))
