"""What a model has learned, as a picture. Each method draws its own."""

from typing import TYPE_CHECKING, Any

from eyespot.errors import ModelError
from eyespot.io.images import ImageLike, as_rgb
from eyespot.methods import BY_NAME

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def has_figure(model: Any) -> bool:
    return getattr(model, "method", None) in BY_NAME


def show(model: Any, image: ImageLike | None = None) -> "Figure":
    """What the model has learned and, given a picture, what it sees there."""
    if not has_figure(model):
        raise ModelError(f"There is no figure for the method {getattr(model, 'method', None)!r}.")
    pixels = None if image is None else as_rgb(image)
    return BY_NAME[model.method].figure_maker().draw(model, pixels)
