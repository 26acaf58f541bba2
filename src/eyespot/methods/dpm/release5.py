"""Read the mixture models that release 5 of Girshick, Felzenszwalb and McAllester's code saves."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from eyespot.errors import ModelError
from eyespot.features.fhog import STEPS, mirrored
from eyespot.methods.dpm.component import MOST_PARTS, Component
from eyespot.methods.dpm.matlab import read_mat
from eyespot.storage import require

MOST_COMPONENTS = 64


class Imported(NamedTuple):
    name: str
    components: tuple[Component, ...]


def read_release5(path: Path) -> Imported:
    variables = read_mat(path)
    try:
        with np.errstate(all="ignore"):
            return _Reader(variables["model"][0]).read()
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from None
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise ModelError(
            f"{path} is not a deformable part model of release 5, or is damaged ({error!r})."
        ) from error


def _pick(members: Any, number: Any) -> Any:
    """MATLAB counts from 1."""
    index = int(np.asarray(number).item()) - 1
    require(index >= 0, "an index is under 1")
    return members[index]


class _Reader:
    """The start symbol has a rule for each component, whose symbols each deform one filter."""

    def __init__(self, model: dict[str, Any]) -> None:
        self.model = model
        self.features = model["features"][0]

    def read(self) -> Imported:
        model = self.model
        require(model["type"] == "M", "it is a grammar, and only mixtures of stars can be read")
        require(model["sbin"].item() == 8, "its cells are not 8 pixels wide")
        require(isinstance(model["class"], str), "its class has no name")
        rules = _pick(model["rules"], model["start"])
        require(0 < len(rules) <= MOST_COMPONENTS, f"it has none or over {MOST_COMPONENTS} roots")
        predictors = model.get("bboxpred", [])
        if len(predictors) != len(rules):
            predictors = [[]] * len(rules)
        return Imported(model["class"], tuple(map(self._component, rules, predictors)))

    def _block(self, owner: dict[str, Any]) -> np.ndarray:
        block = _pick(self.model["blocks"], owner["blocklabel"])
        shape = block["shape"].ravel().astype(int)
        return np.asarray(block["w"].astype(float).reshape(shape, order="F"))

    def _offset(self, rule: dict[str, Any]) -> np.ndarray:
        """The rule's bias in the pyramid's first octave, its second, and the rest."""
        bias = self._block(rule["offset"][0]).item() * self.features["bias"].item()
        return np.asarray(bias + self._block(rule["loc"][0]).reshape(3))

    def _filter(self, deformation: dict[str, Any]) -> np.ndarray:
        symbol = _pick(self.model["symbols"], deformation["rhs"])
        entry = _pick(self.model["filters"], symbol["filter"])
        weights = self._block(entry)
        require(weights.shape[2:] == STEPS.shape, "a filter is not over 32 values of HOG")
        weights = (weights / STEPS).astype(np.float32)
        return mirrored(weights) if entry["flip"].item() else weights

    def _spring(self, deformation: dict[str, Any]) -> np.ndarray:
        # The file measures a displacement from the part to its anchor; a spring, the other way.
        owner = deformation["def"][0]
        return self._block(owner).reshape(4) * (1, 1 if owner["flip"].item() else -1, 1, -1)

    def _component(self, rule: dict[str, Any], predictor: Any) -> Component:
        require(rule["rhs"].size <= MOST_PARTS + 1, f"a root has over {MOST_PARTS} parts")
        root, *parts = (_pick(self.model["rules"], each)[0] for each in rule["rhs"].ravel())
        anchors = np.array([each.reshape(3) for each in rule["anchor"]], np.int64)
        star = (
            not anchors[0].any() and (anchors[1:, 2] == 1).all() and not rule["shiftwindow"].any()
        )
        require(star, "it is not a root with parts one octave finer")
        # A root never lies in the first octave, which is there for the parts.
        _, small, usual = self._offset(rule) + self._offset(root)
        finer = sum((self._offset(part) for part in parts), np.zeros(3))
        small, usual = small + finer[0], usual + finer[2]
        shapes: dict[str, Any] = {}
        if parts:
            shapes["parts"] = np.stack([self._filter(part) for part in parts])
            shapes["springs"] = np.array([self._spring(part) for part in parts], np.float32)
        if len(predictor):
            edges = [predictor[0][edge].ravel() for edge in ("x1", "y1", "x2", "y2")]
            shapes["edges"] = np.column_stack(edges).astype(np.float32)
        return Component(
            self._filter(root),
            float(usual),
            anchors=anchors[1:, :2].copy(),
            small_bias=float(small - usual),
            small_scale=1.0 if self.features["extra_octave"].item() else 0.5,
            **shapes,
        )
