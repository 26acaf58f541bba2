"""The `eyespot` command. Each subcommand is the `command` of the module with its name."""

import atexit
import gc
import importlib
import io
import logging
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer

import eyespot
from eyespot.cli.help import Command
from eyespot.errors import EyespotError

# Only the module of the command that runs is imported, which keeps start-up short.
COMMANDS = {
    "train": "Train a detector, classifier or segmenter from labelled pictures.",
    "detect": "Find objects in pictures, folders, video or a camera.",
    "count": "Count objects in pictures or video, within zones and across lines.",
    "evaluate": "Score a model on labelled pictures.",
    "show": "Draw what a model has learned.",
    "export": "Write a model as ONNX, or in a form that OpenCV loads.",
    "classify": "Name whole pictures, or the faces in them.",
    "segment": "Mark the pixels of a colour class, such as skin.",
    "track": "Follow an object through video by its colours.",
    "search": "Index a folder, and find pictures like a given one.",
    "name": "Name the faces in a video or in captioned photos.",
    "teach": "Label pictures and train a detector together, in the browser.",
    "models": "List the built-in models, and fetch the backbone and stock cascades.",
    "compile": "Compile every kernel for this processor ahead of time.",
    "demo": "Find a face, then train and score a detector. Needs no data.",
}


def build(chosen: str | None = None) -> typer.Typer:
    """The application, with the chosen command complete and the others only listed."""
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 100},
    )
    app.callback(help=eyespot.__doc__)(_options)
    for name, summary in COMMANDS.items():
        if name != chosen:
            app.command(name, help=summary, short_help=summary)(lambda: None)
            continue
        module = importlib.import_module(f"eyespot.cli.{name}")
        command = module.command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, help=summary)
        else:
            app.command(name, cls=getattr(module, "COMMAND_CLASS", Command))(command)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"eyespot {eyespot.__version__}")
        raise typer.Exit


def _options(
    version: bool = typer.Option(
        False, "--version", help="Print the version.", callback=_print_version, is_eager=True
    ),
) -> None:
    pass


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"Warning: {message}", file=sys.stderr)


def _explained(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory. Fewer --threads need less."
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}."
    return str(error)


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """Python's default is to die at once, which would leave scratch files behind."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def run(arguments: list[str] | None = None) -> None:
    """Run the command line and exit. Progress, warnings and errors go to standard error."""
    # The work is spread by eyespot's own pool; a second one would only slow the start.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    # Touching fresh pages costs more than most kernels do. Once glibc has freed a block this large,
    # it keeps and reuses smaller ones instead of returning them to the system (see mallopt(3)).
    bytes(31 << 20)
    # Collecting Numba's many objects at exit takes longer than finding a face.
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        # On Windows a redirected stream has the local code page, which lacks most letters.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    arguments = sys.argv[1:] if arguments is None else arguments
    logger, handler = logging.getLogger("eyespot"), logging.StreamHandler(sys.stderr)
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings(), _unwinding_on_sigterm():
            warnings.showwarning = _show_warning
            # Pillow warns of pictures well within eyespot's own limit.
            warnings.filterwarnings("ignore", "Image size .* exceeds limit")
            chosen = next((word for word in arguments if word in COMMANDS), None)
            build(chosen)(arguments, prog_name="eyespot")
    except (EyespotError, OSError, MemoryError) as error:
        print(f"Error: {_explained(error)}", file=sys.stderr)
        sys.exit(1)
    finally:
        logger.removeHandler(handler)
