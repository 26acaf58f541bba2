"""An evaluation as plain values, ready for JSON."""

from typing import Any

from eyespot.evaluation.scores import ClassScore, Scores
from eyespot.report.results import ClassifierResults, DetectorResults
from eyespot.report.tables import RATES, class_rows

_FIGURES = (
    "ap50",
    "ap",
    "coco_ap50",
    "miss_rate",
    "precision",
    "recall",
    "turned_ap50",
    "axis_error",
)
_COUNTS = ("objects", "found", "false_alarms")


def _values(score: ClassScore | Scores, pictures: int) -> dict[str, Any]:
    recall_at = score.recall_at if isinstance(score, Scores) else score.curve.recall_at
    return {
        **{name: getattr(score, name) for name in (*_FIGURES, *_COUNTS)},
        "recall_by_false_alarms_a_picture": {f"{r:g}": recall_at(r * pictures) for r in RATES},
    }


def _score_values(scores: Scores) -> dict[str, Any]:
    return {
        **_values(scores, scores.pictures),
        "f1": scores.f1,
        "threshold": scores.threshold,
        "classes": {name: _values(each, scores.pictures) for name, each in scores.classes.items()},
    }


def _context(evaluation: DetectorResults | ClassifierResults) -> dict[str, Any]:
    return {
        "pictures": evaluation.pictures,
        "split": evaluation.dataset.split,
        "trained_on": evaluation.trained_on,
        "notes": list(evaluation.notes),
        "unread": list(evaluation.dataset.unread),
    }


def detector_values(evaluation: DetectorResults) -> dict[str, Any]:
    values = {**_context(evaluation), **_score_values(evaluation)}
    if comparison := evaluation.comparison:
        values["against"] = {
            **_score_values(comparison.rival),
            "gain": comparison.gain,
            "interval": list(comparison.interval),
            "gained": len(comparison.gained),
            "lost": len(comparison.lost),
            "compared_pictures": comparison.pictures,
            "is_clear": comparison.is_clear,
        }
    values["mistakes"] = [
        {
            "kind": mistake.kind,
            "file": evaluation.dataset[mistake.picture].name,
            "class": mistake.class_name,
            "xyxy": [round(edge, 2) for edge in mistake.xyxy],
            "confidence": mistake.confidence,
            "cause": mistake.cause,
        }
        for mistake in evaluation.mistakes
    ]
    return values


def classifier_values(evaluation: ClassifierResults) -> dict[str, Any]:
    values = {
        **_context(evaluation),
        "accuracy": evaluation.accuracy,
        "mean_recall": evaluation.mean_recall,
        "classes": {
            name: {"pictures": pictures, "recall": recall, "precision": precision}
            for name, pictures, recall, precision in class_rows(evaluation)
        },
        "mistakes": [
            {
                "file": evaluation.dataset[index].name,
                "class": evaluation.class_names[evaluation.truth[index]],
                "taken_for": evaluation.class_names[evaluation.answers[index]],
                "confidence": float(evaluation.confidence[index]),
            }
            for index in evaluation.wrong
        ],
    }
    return (
        {**values, "against": classifier_values(evaluation.rival)} if evaluation.rival else values
    )
