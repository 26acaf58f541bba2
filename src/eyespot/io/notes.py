"""What was left out or changed while input was read, told once per cause."""

import warnings
from collections import defaultdict

from eyespot.errors import EyespotWarning

_EXAMPLES = 3


def counted(count: int, thing: str) -> str:
    """As in "1 picture" and "1,200 boxes"."""
    plural = thing + ("es" if thing.endswith(("x", "s")) else "s")
    return f"{count:,} {thing if count == 1 else plural}"


def warn(message: str) -> None:
    warnings.warn(message, EyespotWarning, stacklevel=3)


class Notes:
    """Gathers cases by cause, so that a thousand alike make one warning.

    Attributes:
        unread: a message for each labelled picture that had to be left out.
    """

    def __init__(self) -> None:
        self.unread: list[str] = []
        self._cases: dict[tuple[str, str], list[str]] = defaultdict(list)

    def add(self, summary: str, thing: str, case: str) -> None:
        """`summary` has {} where the count of such things goes."""
        self._cases[summary, thing].append(case)

    def lose(self, message: str) -> None:
        self.unread.append(message)
        self.add("Left out {} that cannot be used", "labelled picture", message.rstrip("."))

    def tell(self) -> None:
        for (summary, thing), cases in self._cases.items():
            more = f"; and {len(cases) - _EXAMPLES:,} more" if len(cases) > _EXAMPLES else ""
            examples = "; ".join(cases[:_EXAMPLES])
            warn(f"{summary.format(counted(len(cases), thing))}: {examples}{more}.")
