"""OpenCV's cascade files, in the formats of opencv_traincascade and of opencv_haartraining."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from eyespot.errors import ModelError
from eyespot.io.documents import read_xml
from eyespot.methods.cascade.cascade import Cascade, HaarTests, LbpTests
from eyespot.storage import require

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

MAX_BYTES = 64 << 20


def read_cascade_xml(path: Path) -> Cascade:
    """The cascade in a file, or a `ModelError` that says what is wrong with it."""
    storage = read_xml(path, limit=MAX_BYTES, error=ModelError)
    if storage.tag != "opencv_storage" or not len(storage) or storage[0].find("stages") is None:
        raise ModelError(f"{path} is XML, but not an OpenCV cascade.")
    try:
        # A number too large for float32 becomes infinite, and the model refuses it.
        with np.errstate(over="ignore"):
            root = storage[0]
            return _old_format(root) if root.find("stageType") is None else _new_format(root)
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from None


def _child(parent: "Element", name: str) -> "Element":
    for child in parent:
        if child.tag == name:
            return child
    raise ModelError(f"The element at line {parent.sourceline} has no <{name}>.")


def _numbers(element: "Element", count: int | None = None) -> list[float]:
    text = "".join(element.itertext()) if len(element) else element.text or ""  # type: ignore[arg-type]
    try:
        numbers = list(map(float, text.split()))
    except ValueError:
        raise ModelError(f"Line {element.sourceline} should hold only numbers.") from None
    if count not in (None, len(numbers)):
        raise ModelError(f"Line {element.sourceline} holds {len(numbers)} numbers, not {count}.")
    return numbers


def _number(parent: "Element", name: str) -> float:
    return _numbers(_child(parent, name), 1)[0]


def _word(parent: "Element", name: str) -> str:
    return (_child(parent, name).text or "").strip().strip('"')


def _integers(values: object) -> np.ndarray:
    rounded = np.rint(np.asarray(values, float))
    require((abs(rounded) < 2**32).all(), "a whole number is out of range")
    return rounded.astype(np.int64).astype(np.int32)


def _haar_tests(features: Iterable["Element"], thresholds: object) -> HaarTests:
    rows, tilted = [], []
    for feature in features:
        own = [_numbers(each, 5) for each in _child(feature, "rects")]
        require(1 <= len(own) <= 3, "a feature must have 1 to 3 rectangles")
        rows.append(own + [[0.0] * 5] * (3 - len(own)))
        tilted.append(any(each.tag == "tilted" and _numbers(each, 1)[0] for each in feature))
    table = np.array(rows).reshape(-1, 3, 5)
    rectangles, weights = _integers(table[..., :4]), table[..., 4].astype(np.float32)
    return HaarTests(rectangles, weights, np.array(tilted, bool), np.array(thresholds, np.float32))


def _new_format(root: "Element") -> Cascade:
    kind = _word(root, "featureType")
    if kind not in ("HAAR", "LBP") or _word(root, "stageType") != "BOOST":
        raise ModelError(
            f"It is a {_word(root, 'stageType')} cascade of {kind} features. Only BOOST cascades "
            "of HAAR or LBP features can be run, here as in OpenCV since 3.0."
        )
    columns = 4 if kind == "HAAR" else 11
    stages = _child(root, "stages")
    trees = [tree for stage in stages for tree in _child(stage, "weakClassifiers")]
    numbers, values, sizes = [], [], []
    for tree in trees:
        nodes = _numbers(_child(tree, "internalNodes"))
        require(len(nodes) % columns == 0, f"the tree at line {tree.sourceline} is cut short")
        sizes.append(len(nodes) // columns)
        numbers += nodes
        values += _numbers(_child(tree, "leafValues"), sizes[-1] + 1)
    table, tree_sizes = np.array(numbers).reshape(-1, columns), _integers(sizes)
    features, chosen = list(_child(root, "features")), _integers(table[:, 2])
    require(((chosen >= 0) & (chosen < len(features))).all(), "a node names a missing feature")
    features = [features[index] for index in chosen]
    tests: HaarTests | LbpTests
    if kind == "HAAR":
        tests = _haar_tests(features, table[:, 3])
    else:
        cells = _integers([_numbers(_child(feature, "rect"), 4) for feature in features])
        tests = LbpTests(cells.reshape(-1, 4), _integers(table[:, 3:]))
    width, height = _integers([_number(root, "width"), _number(root, "height")]).tolist()
    return Cascade(
        width,
        height,
        tests,
        *_branches(_integers(table[:, :2]), np.array(values, np.float32), tree_sizes),
        tree_sizes,
        _integers([len(_child(stage, "weakClassifiers")) for stage in stages]),
        np.array([_number(stage, "stageThreshold") for stage in stages], np.float32),
    )


def _branches(
    links: np.ndarray, values: np.ndarray, tree_sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Children and leaves, from links that are a node if positive and else minus a leaf."""
    if (tree_sizes == 1).all():
        links[:] = 0, -1  # OpenCV does not read the links of a cascade of stumps.
    require((links >= -tree_sizes.repeat(tree_sizes)[:, None]).all(), "a node names a missing leaf")
    first = ((tree_sizes + 1).cumsum() - tree_sizes - 1).repeat(tree_sizes)
    leaves = values[first[:, None] - np.minimum(links, 0)]
    return np.maximum(links, 0), np.where(links > 0, np.float32(0), leaves)


def _old_format(root: "Element") -> Cascade:
    """Stages that form a tree are run as a chain, as OpenCV runs them."""
    stages = _child(root, "stages")
    trees = [tree for stage in stages for tree in _child(stage, "trees")]
    nodes = [node for tree in trees for node in tree]
    branches = np.array([_old_branches(node) for node in nodes]).reshape(-1, 2, 2)
    thresholds = [_number(node, "threshold") for node in nodes]
    width, height = _integers(_numbers(_child(root, "size"), 2)).tolist()
    return Cascade(
        width,
        height,
        _haar_tests((_child(node, "feature") for node in nodes), thresholds),
        _integers(branches[..., 0]),
        branches[..., 1].astype(np.float32),
        _integers([len(tree) for tree in trees]),
        _integers([len(_child(stage, "trees")) for stage in stages]),
        np.array([_number(stage, "stage_threshold") for stage in stages], np.float32),
    )


def _old_branches(node: "Element") -> list[tuple[float, float]]:
    names = {child.tag for child in node}
    return [
        (0, _number(node, f"{side}_val"))
        if f"{side}_val" in names
        else (_number(node, f"{side}_node"), 0)
        for side in ("left", "right")
    ]
