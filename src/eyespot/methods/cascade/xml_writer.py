"""Write a cascade in the format of opencv_traincascade."""

import numpy as np
from lxml import etree
from lxml.builder import E
from lxml.etree import _Element as Element

from eyespot.files import FileKind, PathLike, write_file
from eyespot.methods.cascade.cascade import Cascade, HaarTests

# OpenCV's trainer and its stock files do not indent this element.
CASCADE_FILE = FileKind(
    "a cascade",
    (".xml",),
    rb'\A[^\n]*\n<opencv_storage>\n  <cascade type_id="opencv-cascade-classifier">\n',
)


def _text(*numbers: float) -> str:
    """Ten digits restore any float32, and OpenCV tells a real number by its point."""
    return " ".join(f"{n:.9e}" if isinstance(n, float) else str(n) for n in numbers)


def _tree(cascade: Cascade, nodes: np.ndarray) -> Element:
    tests, links, leaves = cascade.tests, [], list[float]()
    for node in nodes.tolist():
        for child, leaf in zip(
            *(a[node].tolist() for a in (cascade.children, cascade.leaves)), strict=True
        ):
            links.append(child or -len(leaves))
            leaves += [] if child else [leaf]
        split = (
            tests.thresholds[node, None] if isinstance(tests, HaarTests) else tests.subsets[node]
        )
        links += [node, *split.tolist()]
    return E._(E.internalNodes(_text(*links)), E.leafValues(_text(*leaves)))


def _features(cascade: Cascade) -> list[Element]:
    tests = cascade.tests
    if not isinstance(tests, HaarTests):
        return [E._(E.rect(_text(*cell))) for cell in tests.cells.tolist()]
    features = []
    for rectangles, weights, tilted in zip(
        tests.rectangles, tests.weights, tests.tilted, strict=True
    ):
        parts = range(3 if weights[2] else 2)
        rows = (E._(_text(*rectangles[n].tolist(), weights[n].item())) for n in parts)
        features.append(E._(E.rects(*rows), E.tilted(_text(int(tilted)))))
    return features


def write_cascade_xml(cascade: Cascade, path: PathLike, *, overwrite: bool = False) -> None:
    haar, sizes = isinstance(cascade.tests, HaarTests), cascade.stage_sizes.tolist()
    nodes = np.split(np.arange(len(cascade.tests)), cascade.tree_sizes.cumsum()[:-1])
    trees = (_tree(cascade, own) for own in nodes)
    stages = [
        E._(
            E.maxWeakCount(_text(size)),
            E.stageThreshold(_text(threshold)),
            E.weakClassifiers(*(next(trees) for _ in range(size))),
        )
        for size, threshold in zip(sizes, cascade.thresholds.tolist(), strict=True)
    ]
    root = E.cascade(
        E.stageType("BOOST"),
        E.featureType("HAAR" if haar else "LBP"),
        E.height(_text(cascade.height)),
        E.width(_text(cascade.width)),
        E.stageParams(E.maxWeakCount(_text(max(sizes)))),
        E.featureParams(E.maxCatCount("0" if haar else "256")),
        E.stageNum(_text(len(cascade))),
        E.stages(*stages),
        E.features(*_features(cascade)),
        type_id="opencv-cascade-classifier",
    )
    body = etree.tostring(E.opencv_storage(root), pretty_print=True)
    write_file(path, b'<?xml version="1.0"?>\n' + body, CASCADE_FILE, overwrite=overwrite)
