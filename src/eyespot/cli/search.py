"""`eyespot search`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from eyespot.apps.search.index import WAYS, SearchIndex
from eyespot.apps.search.sheet import SHEET_FILE, contact_sheet, write_sheet
from eyespot.cli import options as shared
from eyespot.cli.help import Command
from eyespot.cli.options import numbers, option
from eyespot.errors import InputError
from eyespot.files import check_output
from eyespot.output.formats import printable

command = typer.Typer(no_args_is_help=True)

_Index = Annotated[Path, typer.Argument(metavar="INDEX", help="The index's own folder.")]


@command.command(cls=Command)
def index(
    folder: _Index,
    sources: Annotated[
        list[Path], typer.Argument(metavar="SOURCE", help="Folders of pictures, or pictures.")
    ],
    scheduler: shared.Scheduler = None,
    resume: Annotated[
        bool, option(None, "Changes nothing: indexing always resumes.", "Running", "--resume")
    ] = False,
    pretrained: Annotated[
        bool, option(None, "Do without the pretrained features, and so without content.", "Running")
    ] = True,
) -> None:
    """Create an index of pictures, or bring it up to date.

    Examples:
        eyespot search index photos.index photos/
    """
    pictures = SearchIndex(folder)
    added, removed, failed = pictures.update(
        *sources, scheduler=scheduler, processes=True, pretrained=pretrained
    )
    print(f"Added {added} and removed {removed}; the index holds {len(pictures)}.", file=sys.stderr)
    if failed:
        raise InputError(f"{len(failed)} could not be read.")


@command.command(cls=Command)
def query(
    folder: _Index,
    picture: Annotated[Path, typer.Argument(help="The picture to look for.")],
    by: Annotated[str, option("KIND", f"One of {', '.join(WAYS)}.", "Search")] = "likeness",
    box: Annotated[
        str | None, option("L,T,R,B", "Look for this part of the picture alone.", "Search")
    ] = None,
    count: Annotated[int, option("N", "The most results.", "Search")] = 10,
    sheet: Annotated[
        Path | None, option("FILE", "Write the results as a contact sheet.", "Output")
    ] = None,
    as_json: Annotated[
        bool, option(None, "Print a JSON object for each result.", "Output", "--json")
    ] = False,
    overwrite: shared.Overwrite = False,
) -> None:
    """Print the score and path of the pictures most like one, best first.

    Examples:
        eyespot search query photos.index query.jpg --sheet results.jpg
    """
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
