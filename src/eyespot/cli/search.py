"""`eyespot search`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from eyespot.apps.search.index import SearchIndex
from eyespot.apps.search.sheet import SHEET_FILE, contact_sheet, write_sheet
from eyespot.cli.options import Overwrite, numbers
from eyespot.errors import InputError
from eyespot.files import check_output
from eyespot.output.formats import printable

command = typer.Typer(no_args_is_help=True)

_Index = Annotated[Path, typer.Argument(metavar="INDEX", help="The index's own folder.")]


@command.command()
def index(
    folder: _Index,
    sources: Annotated[list[Path], typer.Argument(help="Folders of pictures, or pictures.")],
    scheduler: Annotated[str | None, typer.Option(help="A Dask scheduler's address.")] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="As for detect; indexing always resumes.")
    ] = False,
) -> None:
    """Create an index, or add new pictures to it and drop those that are gone."""
    pictures = SearchIndex(folder)
    added, removed, failed = pictures.update(*sources, scheduler=scheduler, processes=True)
    print(f"Added {added} and removed {removed}; the index holds {len(pictures)}.", file=sys.stderr)
    if failed:
        raise InputError(f"{len(failed)} could not be read.")


@command.command()
def query(
    folder: _Index,
    picture: Annotated[Path, typer.Argument(help="The picture to look for.")],
    by: Annotated[str, typer.Option(help="pattern, colour or shape.")] = "pattern",
    box: Annotated[
        str | None, typer.Option(metavar="LEFT,TOP,RIGHT,BOTTOM", help="Look for this part alone.")
    ] = None,
    count: Annotated[int, typer.Option(help="The most results.")] = 10,
    sheet: Annotated[Path | None, typer.Option(help="Write a contact sheet here.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object per result.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Print the score and path of the pictures most like one, best first."""
    edges = numbers(box, "--box")
    pictures = SearchIndex(folder)
    if sheet:
        check_output(sheet, SHEET_FILE, overwrite=overwrite, inputs=[picture, *pictures.paths])
    results = pictures.query(picture, by=by, box=edges, count=count)
    for result in results:
        path, score = str(result.path), round(result.score, 4)
        corners = None if result.corners is None else result.corners.round(1).tolist()
        record = {"path": path, "score": score, "corners": corners}
        print(json.dumps(record) if as_json else f"{score:.4f}  {printable(path)}")
    if sheet:
        write_sheet(sheet, contact_sheet(picture, results, box=edges), overwrite=overwrite)
