"""`check`, `hint`, `solution` and `progress`. Checks are written with `kit`, and live in `helpers.exercises`."""

from helpers.checker.exercise import NotAttempted, NotYet, exercise, is_blank, trying
from helpers.checker.verbs import check, hint, progress, solution

__all__ = [
    "NotAttempted",
    "NotYet",
    "check",
    "exercise",
    "hint",
    "is_blank",
    "progress",
    "solution",
    "trying",
]
