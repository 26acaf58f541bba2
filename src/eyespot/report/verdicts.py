"""Which of two models is better, in sentences that start from the one that leads."""

from collections.abc import Sequence

from eyespot.evaluation.comparison import MIN_PICTURES, Comparison, fair_pictures
from eyespot.io.notes import counted
from eyespot.report.results import ClassifierResults


def _opening(leader: str, *, clear: bool, fair: bool, compared: int, pictures: int) -> str:
    if not fair:
        return "These pictures cannot show which is better: too few are new to both models."
    opening = (
        f"The better one is {leader}." if clear else "These pictures do not show which is better."
    )
    if compared == pictures:
        return opening
    return f"{opening} Only the {counted(compared, 'picture')} that neither was trained on count."


def of_detectors(comparison: Comparison, names: Sequence[str]) -> str:
    """`names` are those of the detector and its rival."""
    lead = int(comparison.gain < 0)
    leader, other = names[lead], names[1 - lead]
    only = len(comparison.gained), len(comparison.lost)
    low, high = sorted((-end if lead else end) + 0.0 for end in comparison.interval)
    margin = ""
    if comparison.is_fair and comparison.pictures >= MIN_PICTURES and (low or high):
        margin = (
            f", a difference of {abs(comparison.gain):.3f} (95% interval {low:.3f} to {high:.3f})"
        )
    opening = _opening(
        leader,
        clear=comparison.is_clear,
        fair=comparison.is_fair,
        compared=comparison.pictures,
        pictures=comparison.rival.pictures,
    )
    return (
        f"{opening} AP50 is {comparison.ap50[lead]:.3f} for {leader} and "
        f"{comparison.ap50[1 - lead]:.3f} for {other}{margin}. "
        f"Objects found by {leader} alone: {only[lead]:,}; by {other} alone: {only[1 - lead]:,}."
    )


def of_classifiers(ours: ClassifierResults, rival: ClassifierResults, names: Sequence[str]) -> str:
    """McNemar's exact test, on the pictures that only one of the two gets right."""
    from scipy.special import bdtr

    seen = ours.seen | rival.seen
    fair = fair_pictures(seen)
    only = [int((a.right & ~b.right & fair).sum()) for a, b in ((ours, rival), (rival, ours))]
    lead = int(only[0] < only[1])
    opening = _opening(
        names[lead],
        clear=only[0] != only[1] and 2 * bdtr(min(only), sum(only), 0.5) < 0.05,
        fair=not seen[fair].any(),
        compared=int(fair.sum()),
        pictures=len(fair),
    )
    return (
        f"{opening} Only {names[lead]} is right on {counted(only[lead], 'picture')}, "
        f"and only {names[1 - lead]} on {only[1 - lead]:,}."
    )
