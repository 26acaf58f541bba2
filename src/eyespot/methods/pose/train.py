"""Pictorial structures (Felzenszwalb and Huttenlocher 2005): a tree of parts for any skeleton.

In photographs the parts are mixtures of HOG filters (Yang and Ramanan 2011). For a fixed camera
they are rectangles on the foreground mask.
"""

import logging
from collections.abc import Iterable
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np

from eyespot._fields import Count, Positive, Range
from eyespot.detector import Detector
from eyespot.errors import InputError, TrainingError
from eyespot.features.background import Background
from eyespot.files import PathLike
from eyespot.io.images import ImageLike
from eyespot.io.sources import find_pictures, is_video
from eyespot.methods.pose.bodies import Body, cut_figures
from eyespot.methods.pose.limbs import Limbs
from eyespot.methods.pose.low_rank import LowRank
from eyespot.methods.pose.mask_pose import MaskPoseDetector, foreground, pieces
from eyespot.methods.pose.pose_apart import learn_apart
from eyespot.methods.pose.pose_detector import Consensus, PoseDetector
from eyespot.methods.pose.pose_joint import JointLearner, centred
from eyespot.methods.pose.pose_tree import MOST_TYPES, PoseTree
from eyespot.methods.pose.silhouette import SIDE
from eyespot.methods.pose.skeleton import Skeleton, extents, labelled_points, spanned
from eyespot.parts.cells import Fhog
from eyespot.scanning.scorer import Window
from eyespot.scanning.sizes import SizeRange
from eyespot.training.holdout import train_calibrated, untested_record
from eyespot.training.mining import mine, random_negatives
from eyespot.training.request import TrainRequest
from eyespot.training.training_set import TrainingSet

_FEATURES = Fhog()
_FIGURE_CELLS = 36
"""An upright figure's height: PARSE's 150 pixels, in cells of 4."""
_PART = Window(6, 6, 6, 6)
_USUAL_SLOPE = 10.0
"""Of the calibration of a tree that was learned jointly. Seeds on PARSE give about 7 to 10."""

# The counts and sizes of learning were set by trial on PARSE.
_FIRST_FIGURES = 600
"""The figures that the parts are first learned from, apart."""
_FIRST_BACKGROUND = 2000
"""The windows of background for that."""
_FIGURES = 40
"""In each round of joint learning, as are the next two."""
_MISSIZED = 16
_FALSE_ALARMS = 16
_WRONG_SIZES = 1.3, 0.7, 1.45, 1.2
"""The rounds take these in turn, as factors of a figure's right size."""
_BIAS_FIGURES = 40
"""The bias is set by the median score of about so many."""

_TRIAL_SIZE = 12
"""The root of a figure's area in the square mask, at the first look."""
_MASK_SHARE = 0.85
"""Of the square mask's side, which the longest figure then spans."""
_LONE_FIGURE = 0.65
"""Two figures in one piece of foreground seldom match a pose this well."""

log = logging.getLogger("eyespot")


@dataclass(frozen=True)
class Settings:
    """The options of `method="pose"`.

    Attributes:
        appearance: "hog" for photographs, or "rectangles" for a fixed camera.
        types: the filters that each part chooses from.
        joint: learn all parts and springs together. Apart is quicker and less accurate.
        rounds, cost: of joint learning.
        background: for rectangles, a video, folder or picture of the scene. Without it, the
            pictures are masks with bright figures.
    """

    appearance: Literal["hog", "rectangles"] = "hog"
    types: Annotated[int, Range(1, MOST_TYPES)] = 6
    joint: bool = True
    rounds: Count = 40
    cost: Positive = 0.002
    background: PathLike | None = None

    def __post_init__(self) -> None:
        if self.background and self.appearance == "hog":
            raise InputError("A background serves only appearance='rectangles'.")


def train(request: TrainRequest, settings: Settings) -> Detector:
    data = request.training_set(detail=8 * _FIGURE_CELLS)
    if len(data.class_names) > 1:
        raise InputError(f"A pose model has one class. Choose from: {', '.join(data.class_names)}.")
    skeleton = Skeleton.learn(data)
    if settings.appearance == "rectangles":
        return _train_rectangles(data, skeleton, settings.background)
    data = replace(data, pictures=tuple(replace(p, labels=spanned(p.labels)) for p in data))
    trainer = _HogTrainer(Body.on(skeleton), settings, np.random.default_rng(request.seed))
    return train_calibrated(data, trainer.fit)


def _train_rectangles(data: TrainingSet, skeleton: Skeleton, scene: PathLike | None) -> Detector:
    """Learn from the fully labelled figures that have a piece of foreground to themselves."""
    background = Background.learn(_frames(Path(scene))) if scene else None
    posed = data.where(lambda picture: picture.objects.keypoints is not None)

    def figures_at(size: float) -> tuple[np.ndarray, list[np.ndarray]]:
        points, masks = [], []
        for picture in posed[:: len(posed) // _FIRST_FIGURES + 1]:
            figures = labelled_points(np.asarray(picture.objects.keypoints)) * picture.factor
            for piece in pieces(foreground(picture.sample.image, background), size):
                if len(own := piece.figures_on(figures)) == 1:
                    points.append(own[0])
                    masks.append(piece.mask)
        if not points:
            raise TrainingError(
                "No fully labelled figure stands alone on the foreground. Give masks with bright "
                "figures, or set background to a video or pictures of the scene."
            )
        return np.array(points), masks

    # A first look, small enough for the thinnest figure, tells how large they may be drawn.
    longest = max(extents(figures_at(_TRIAL_SIZE)[0]).max(), _TRIAL_SIZE * 1.5)
    size = float(_TRIAL_SIZE * _MASK_SHARE * SIDE / longest)
    return MaskPoseDetector(
        method="pose",
        class_names=data.class_names,
        training=untested_record(data, "No picture was held back; the confidence is an overlap."),
        limbs=Limbs.fit(skeleton.edges, *figures_at(size)),
        size=size,
        threshold=_LONE_FIGURE,
        keypoint_names=skeleton.names,
        background=background,
    )


def _frames(path: Path) -> Iterable[ImageLike]:
    if is_video(path):
        from eyespot.io.video import read_video

        return read_video(path)
    return find_pictures(path) if path.is_dir() else [path]


@dataclass
class _HogTrainer:
    """Fits a part of the pictures, and then goes on with all of them from the same examples."""

    body: Body
    settings: Settings
    rng: np.random.Generator
    learner: JointLearner | None = None

    def fit(self, data: TrainingSet, earlier: PoseDetector | None) -> PoseDetector:
        body, settings, rng = self.body, self.settings, self.rng
        figures = cut_figures(data, body, _FIGURE_CELLS, _FIRST_FIGURES, rng)
        if earlier is None or not settings.joint:
            background = random_negatives(data, _FEATURES, _PART, _FIRST_BACKGROUND, rng=rng)
            tree = learn_apart(figures, background, body, settings.types, rng)
            self.learner = JointLearner(tree, settings.cost)
        else:
            tree = replace(earlier.trees[0], low_rank=None)
        if settings.joint:
            for number in range(settings.rounds):
                tree = self._joint_round(tree, data, number)
        some = figures[:: len(figures) // _BIAS_FIGURES + 1]
        low_rank = LowRank.fit(tree.filters, [figure.cells for figure in some])
        tree, mirror = replace(centred(tree, some), low_rank=low_rank), body.skeleton.mirror
        model = _assemble(data, body, [tree] if mirror is None else [tree, tree.mirrored(mirror)])
        return replace(model, least_slope=_USUAL_SLOPE) if settings.joint else model

    def _joint_round(self, tree: PoseTree, data: TrainingSet, number: int) -> PoseTree:
        assert self.learner is not None
        body, rng = self.body, self.rng
        if number % 10 == 0:
            log.info(
                "Learning the parts jointly, round %d of %d.", number + 1, self.settings.rounds
            )
        wrong_size = _FIGURE_CELLS * _WRONG_SIZES[number % len(_WRONG_SIZES)]
        missized = cut_figures(data, body, wrong_size, _MISSIZED, rng)
        # The SVM only ranks, so the best poses on background count whatever they score.
        miner = replace(_assemble(data, body, [replace(tree, floor=-1e6)]), levels_per_octave=2)
        (alarms,) = mine(miner, data, _FALSE_ALARMS, rng=rng, per_picture=_FALSE_ALARMS // 2)
        figures = cut_figures(data, body, _FIGURE_CELLS, _FIGURES, rng)
        return self.learner.improve(tree, figures, missized, alarms, rng)


def _assemble(data: TrainingSet, body: Body, trees: list[PoseTree]) -> PoseDetector:
    """It looks down to figures whose cells are 4 pixels, or to smaller ones that it has seen."""
    skeleton, usual = body.skeleton, trees[0].window.size
    sizes = skeleton.scales / _FIGURE_CELLS * usual
    floor = max(min(_FEATURES.cell / 2 * usual, np.nanquantile(sizes, 0.1)), 1)
    # The labelled boxes' range, scaled to the boxes that their figures have in the usual pose.
    gain = np.nanmedian(sizes) / np.median(data.objects.size)
    ends = [float(gain * end) for end in astuple(data.size_range())[:4]]
    return PoseDetector(
        method="pose",
        class_names=data.class_names,
        features=_FEATURES,
        scorers=tuple(trees),
        sizes=(replace(SizeRange(*ends), floor=float(floor)),),
        levels_per_octave=6,
        overhang=0.5,
        suppression=Consensus(overlap=0.4, inside=0.8),
        quick=True,
        keypoint_names=skeleton.names,
        skeleton=tuple(map(tuple, skeleton.edges.tolist())),
    )
