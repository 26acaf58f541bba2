"""The parts in their usual pose; given a picture, the poses, and the messages to the root."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from eyespot.detections import Detections
from eyespot.features.fhog import TEXTURE
from eyespot.methods.pose.limbs import CELL, Limbs
from eyespot.methods.pose.mask_pose import MaskPoseDetector, foreground, pieces
from eyespot.methods.pose.max_product import REACH
from eyespot.methods.pose.pose_detector import PoseDetector
from eyespot.methods.pose.pose_tree import PoseTree
from eyespot.ops.distance_transform import spread
from eyespot.output.plots import label, stacked
from eyespot.parts import plots
from eyespot.parts.plots import ScoreMap

_SAMPLES = 30
_WIDTH = 12
_SHOWN_NATS = 6


class _Branch(NamedTuple):
    """A child of the root, with all that hang from it.

    Attributes:
        name, tip: its farthest part, and that part's own response.
        belief: the score of the whole branch, at each place of the child.
        message: what it adds to each place of the root.
        lines: (N, 2, 2) its links in the best pose.
    """

    name: str
    tip: ScoreMap
    belief: ScoreMap
    message: np.ndarray
    lines: np.ndarray


class _Messages(NamedTuple):
    """`transform` names what a spring does to a map."""

    image: np.ndarray
    root: ScoreMap
    branches: list[_Branch]
    total: np.ndarray
    transform: str


def draw(model: Any, image: np.ndarray | None) -> Figure:
    on_masks = isinstance(model, MaskPoseDetector)
    messages, heights = None, [4.0]
    if image is not None:
        found = model.detect(image, min_confidence=0)
        messages = _on_mask(model, image) if on_masks else _on_photo(model, image, found)
    if messages is not None:
        heights += [plots.row_height(messages.image, len(messages.branches) + 2, _WIDTH)] * 3
    figure, rows = stacked(4 if image is None else _WIDTH, heights)
    panels = rows[0].subplots(1, 1 if image is None else 3, squeeze=False)[0]
    if on_masks:
        _draw_limbs(panels[0], model.limbs)
    else:
        _draw_tree(panels[0], model.trees[0])
    if image is not None:
        plots.draw_detections(panels[1], model, image, found)
        lines = model.sample(image, _SAMPLES)[:, np.array(model.skeleton)].reshape(-1, 2, 2)
        plots.draw_picture(panels[2], image, "samples from the posterior")
        panels[2].add_collection(LineCollection(list(lines), colors="C1", alpha=0.25))
    if messages is not None:
        _draw_messages(rows[1:], messages)
    return figure


def _draw_messages(rows: np.ndarray, messages: _Messages) -> None:
    image, branches = messages.image, messages.branches
    heading = "Alone, a part responds in many places; a ring marks where the best pose has it"
    first = plots.draw_row(rows[0], heading, image, [(each.name, each.tip) for each in branches])
    plots.draw_picture(first, image, "the root and its branches")
    for number, branch in enumerate(branches):
        first.add_collection(LineCollection(list(branch.lines), colors=plots.colour(number), lw=3))
    first.plot(*messages.root.mark, "o", color="cyan")
    heading = "From the tips inward, each part adds its children's transformed maps to its own"
    plots.draw_row(rows[1], heading, image, [("whole branch", each.belief) for each in branches])
    transformed = [each.message for each in branches]
    plots.draw_sum(rows[2], image, messages.root, transformed, messages.total, messages.transform)


def _branches(parents: np.ndarray) -> list[list[int]]:
    """The parts under each child of the root, nearest first. `parents` are of parts 1 and up."""
    depths, branches = [0], list[list[int]]()
    for part, parent in enumerate(parents.tolist(), 1):
        depths.append(depths[parent] + 1)
        if parent == 0:
            branches.append([part])
        else:
            next(branch for branch in branches if parent in branch).append(part)
    return [sorted(branch, key=depths.__getitem__) for branch in branches[: plots.MOST_COLUMNS]]


def _on_photo(model: PoseDetector, image: np.ndarray, found: Detections) -> _Messages | None:
    """The root has the type that it has in the best pose. Any other part shows its best type."""
    close = plots.close_up(model, image, found)
    if close is None:
        return None
    assert close.hit.payload is not None
    tree, placed = close.scorer, close.hit.payload[0]
    cells, first = tree.seen(close.pyramid[close.level])
    responses, beliefs = tree.part_scores(cells), tree.messages(cells).beliefs.copy()
    names = dict(zip(tree.joints.tolist(), model.keypoint_names, strict=True))
    middles, kind = placed[:, 1:] + tree.side / 2, placed[0, 0]
    points = close.pyramid.to_pixels(close.hit.level, middles[None])[0]

    def at(part: int, scores: np.ndarray) -> ScoreMap:
        return close.on_level(scores, first + tree.side / 2, middles[part])

    branches = []
    for parts in _branches(tree.parents):
        child, tip = parts[0], parts[-1]
        moved = spread(beliefs[child], tree.springs[child - 1], reach=REACH)
        message = (moved + tree.affinity[child - 1, kind, :, None, None]).max(0)
        lines = np.stack([points[parts], points[tree.parents[np.subtract(parts, 1)]]], 1)
        maps = at(tip, responses[tip].max(0)), at(child, beliefs[child].max(0))
        branches.append(_Branch(names.get(tip, "tip"), *maps, message, lines))
    root = at(0, responses[0, kind])
    return _Messages(close.image, root, branches, beliefs[0, kind], "distance transform")


def _on_mask(model: MaskPoseDetector, image: np.ndarray) -> _Messages | None:
    """For the largest piece of foreground. The best pose is the sample that matches it best."""
    piece = next(pieces(foreground(image, model.background), model.size), None)
    if piece is None:
        return None
    limbs = model.limbs
    responses, corner = limbs.scores(piece.mask)
    posterior = limbs.posterior([each.copy() for each in responses], np.random.default_rng(0))
    samples = posterior.sample(10 * _SAMPLES)
    if not len(samples):
        return None
    poses = limbs.keypoints(samples, corner)
    best = limbs.match(piece.mask, poses).argmax()
    placed, ends = samples[best], poses[best][limbs.edges]
    state = placed[0, 0]

    def at(limb: int, scores: np.ndarray) -> ScoreMap:
        mark = (placed[limb, 1:] + corner) * CELL
        return ScoreMap(_likely(scores), corner * CELL, np.full(2, CELL), mark)

    branches = []
    for own in _branches(limbs.parents[1:]):
        child, tip = own[0], own[-1]
        maps = at(tip, responses[tip].max(0)), at(child, posterior.beliefs[child].max(0))
        name = f"limb to {model.keypoint_names[limbs.edges[tip, 1]]}"
        branches.append(_Branch(name, *maps, _likely(posterior.message(child)[state]), ends[own]))
    picture = np.dstack([(piece.mask * 160).astype(np.uint8)] * 3)
    root, total = at(0, responses[0][state]), _likely(posterior.root[state])
    return _Messages(picture, root, branches, total, "Gaussian blur of the odds")


def _likely(log_odds: np.ndarray) -> np.ndarray:
    """The colours go to the places that a sample might take."""
    return np.asarray(np.maximum(log_odds, log_odds.max() - _SHOWN_NATS))


def _draw_tree(axes: Axes, tree: PoseTree) -> None:
    """Each part takes the type with the strongest filter."""
    kinds = tree.filters[..., :TEXTURE].clip(0).sum((2, 3, 4)).argmax(1)
    corners = np.zeros((len(kinds), 2), int)
    for part, parent in enumerate(tree.parents, 1):
        corners[part] = corners[parent] + tree.springs[part - 1, kinds[part], 4:]
    corners -= corners.min(0)
    filters = tree.filters[np.arange(len(kinds)), kinds]
    plots.draw_filter(axes, plots.paste(filters, corners, 0), "parts")
    springs = np.stack([corners[1:], corners[tree.parents]], 1) + tree.side / 2
    axes.add_collection(LineCollection(list(springs), colors="C1"))


def _draw_limbs(axes: Axes, limbs: Limbs) -> None:
    points = np.zeros((len(limbs.edges) + 1, 2))
    angles = limbs.directions.argmax(1) * 2 * np.pi / limbs.directions.shape[1]
    for (start, end), angle, length, width in zip(
        limbs.edges, angles, limbs.lengths[:, 0], limbs.widths, strict=True
    ):
        cos, sin = np.cos(angle), np.sin(angle)
        points[end] = points[start] + length * np.array([cos, sin])
        corner = points[start] + width / 2 * np.array([sin, -cos])
        axes.add_patch(Rectangle(corner, length, width, angle=np.degrees(angle), alpha=0.4))
    axes.plot(*points.T, "o", color="C1")
    axes.set_aspect("equal")
    axes.invert_yaxis()
    label(axes, "limbs")
