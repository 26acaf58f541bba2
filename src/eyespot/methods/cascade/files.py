"""OpenCV's cascade files as detectors, and trained cascades as such files."""

import re
from pathlib import Path

from eyespot.errors import InputError
from eyespot.files import PathLike
from eyespot.methods.cascade import stock
from eyespot.methods.cascade.cascade import HaarTests
from eyespot.methods.cascade.loading import open_cascade
from eyespot.methods.cascade.model import CascadeDetector
from eyespot.methods.cascade.scorer import CascadeScorer
from eyespot.scanning.sizes import SizeRange

_ANY_SIZE = 1e9


def load_cascade(model: PathLike) -> CascadeDetector:
    """From a file or a stock cascade's name. The class is named after the file."""
    path = Path(model) if Path(model).is_file() else stock.fetch(str(model))
    scorer = CascadeScorer.of(open_cascade(path))
    return CascadeDetector(
        method="haar" if isinstance(scorer.cascade.tests, HaarTests) else "lbp",
        class_names=(re.sub(r"^(haar|lbp)cascade_(?=.)", "", path.stem),),
        scorers=(scorer,),
        sizes=(SizeRange(scorer.window.size, _ANY_SIZE),),
    )


def export_cascade(
    detector: CascadeDetector,
    path: PathLike,
    class_name: str | None = None,
    *,
    overwrite: bool = False,
) -> str:
    """Write one class's cascade for OpenCV; returns advice on running it there."""
    from eyespot.methods.cascade.xml_writer import write_cascade_xml

    names = detector.class_names
    own = [s for s in detector.scorers if class_name in (None, names[s.class_id])]
    if len(own) != 1:
        raise InputError(f"A cascade file holds one class. Choose one of: {', '.join(names)}.")
    write_cascade_xml(own[0].cascade, path, overwrite=overwrite)
    window = own[0].window
    advice = f"Run it with detectMultiScale(image, {detector.scale_factor:g}, 3)."
    if (window.width, window.height) != (window.columns, window.rows):
        advice += (
            f" The object is the middle {window.width / window.columns:.0%} of each box's width "
            f"and {window.height / window.rows:.0%} of its height."
        )
    return advice + " Scan the mirrored picture too." * detector.mirrored
