"""What a model has learned, as a picture. Each method's module here has `draw(model, image)`."""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

from eyespot.errors import ModelError
from eyespot.io.images import ImageLike, as_rgb

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _module_name(model: Any) -> str | None:
    name = str(getattr(model, "method", "")).replace("-", "_")
    return name if name in {module.name for module in pkgutil.iter_modules(__path__)} else None


def has_figure(model: Any) -> bool:
    return _module_name(model) is not None


def show(model: Any, image: ImageLike | None = None) -> "Figure":
    """What the model has learned and, given a picture, what it sees there."""
    if (name := _module_name(model)) is None:
        raise ModelError(f"There is no figure for the method {getattr(model, 'method', None)!r}.")
    draw = importlib.import_module(f"{__name__}.{name}").draw
    figure: Figure = draw(model, None if image is None else as_rgb(image))
    return figure
