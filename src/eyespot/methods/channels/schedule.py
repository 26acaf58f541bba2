"""How many examples to learn from, and how large a model to make."""

from dataclasses import dataclass
from typing import Self

_ORDINARY_OBJECTS = 120
_LARGEST_SCALE = 30


@dataclass(frozen=True)
class Schedule:
    """Augmented `copies` of objects serve the scan and the refiner; `steps` are batches."""

    copies: int
    negatives: int
    scan_trees: tuple[int, ...]
    scan_depth: int
    box_examples: int
    hidden: int
    steps: int
    trees: int
    depth: int
    sample: int
    class_copies: int
    class_steps: int
    verifier_steps: int

    @classmethod
    def for_objects(cls, count: int, classes: int, effort: float) -> Self:
        """More objects bear a larger model, up to a limit that bounds time and memory.

        The bases and powers were chosen by cross-validation on the user tasks' training splits.
        """
        scale = min(max(count / _ORDINARY_OBJECTS, 1), _LARGEST_SCALE) * effort

        def grown(base: float, power: float, multiple: int = 8) -> int:
            return max(round(base * scale**power / multiple), 1) * multiple

        naming = min(classes, 40) ** 0.5
        return cls(
            copies=grown(2000, 0.6),
            negatives=grown(2500, 0.5),
            scan_trees=(16, 32, grown(64, 0.2), grown(128, 0.2)),
            scan_depth=2 if scale < 4 else 3,
            box_examples=grown(3000, 0.6),
            hidden=grown(32, 0.2, 16),
            steps=grown(440, 0.5),
            trees=grown(512, 0.25),
            depth=2 if scale < 3 else 3 if scale < 10 else 4,
            sample=grown(1024, 0.3),
            class_copies=grown(600 * naming, 0.4),
            class_steps=grown(120 * naming, 0.4),
            verifier_steps=grown(400, 0.7),
        )
