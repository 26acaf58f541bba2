"""`eyespot models`: the models that load by name."""

from typing import Annotated

import typer

from eyespot.methods.cascade import stock
from eyespot.models import DETECTORS

command = typer.Typer(no_args_is_help=True)


@command.command("list")
def list_models() -> None:
    """Print each name that loads, and where the model is."""
    places = dict.fromkeys(DETECTORS, "built in")
    places |= {name: str(stock.find(name) or "not downloaded yet") for name in stock.checksums()}
    for name, place in places.items():
        print(f"{name:{max(map(len, places))}}  {place}")


@command.command()
def fetch(
    names: Annotated[list[str] | None, typer.Argument(help="All of them by default.")] = None,
) -> None:
    """Download the stock cascades that this machine lacks, and print their paths."""
    for name in names or stock.checksums():
        print(stock.fetch(name))
