"""The errors and the warning that eyespot raises on purpose."""

import importlib
from types import ModuleType


class EyespotError(Exception):
    """A problem that the user can mend. The command prints its message without a traceback."""


class InputError(EyespotError, ValueError):
    """A picture, video, array or option cannot be used."""


class OutputError(InputError):
    """One file cannot be written where or as it was asked for. Others may be."""


class LabelError(InputError):
    """A data set or label file cannot be understood."""


class NoLabelsError(LabelError):
    """A folder holds no labels at all."""


class ModelError(EyespotError, ValueError):
    """A model is missing, damaged or of the wrong kind."""


class TrainingError(EyespotError):
    """The data cannot give a model."""


class MissingExtraError(EyespotError, ImportError):
    """An optional dependency is not installed."""


class EyespotWarning(UserWarning):
    """Work goes on, but part of the input was left out or deserves less trust."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"This needs {module}, from eyespot's '{extra}' extra. In eyespot's source folder, "
            f'run: pip install ".[{extra}]"'
        ) from error
