"""Lines, zones and running totals on a picture."""

from collections.abc import Sequence

import numpy as np

from eyespot.apps.count.places import Line, Place
from eyespot.apps.count.rows import summary
from eyespot.apps.count.tally import Counts
from eyespot.detections import Detections
from eyespot.output.drawing import annotate, draw_path, draw_text, line_width

_YELLOW, _WHITE = (255, 220, 0), (255, 255, 255)


def draw_counts(
    image: np.ndarray, found: Detections, places: Sequence[Place], counts: Counts
) -> np.ndarray:
    """A copy with the counted objects outlined. An arrow on each line points in."""
    labels = False if found.track_id is None else [f"#{each}" for each in found.track_id]
    pixels = annotate(image, found, labels=labels)
    for place in places:
        draw_path(pixels, np.r_[place.points, place.points[:1]], _YELLOW)
        if isinstance(place, Line):
            middle, step = place.points.mean(0), 4 * line_width(pixels) * place.inward
            tip, aside = middle + 3 * step, step[::-1] * (1, -1)
            arrow = middle, tip, tip - step + aside, tip, tip - step - aside
            draw_path(pixels, np.array(arrow), _YELLOW)
        x, y = (place.points[0] + place.points.mean(0)) / 2
        draw_text(pixels, [place.name], x, y, _YELLOW)
    draw_text(pixels, summary(counts, places), 0, 0, _WHITE)
    return pixels
