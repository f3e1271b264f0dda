"""Which exercises there are, and where each one's check and solution are."""

import tomllib
from difflib import get_close_matches
from functools import cache
from importlib import import_module

from helpers.checker.exercise import Exercise
from helpers.common.course_files import PACKAGE
from helpers.common.errors import LabError

EXERCISES = PACKAGE / "exercises"


@cache
def by_lesson() -> dict[str, list[str]]:
    """The names of each lesson's exercises, in order."""
    return tomllib.loads((EXERCISES / "exercises.toml").read_text(encoding="utf-8"))


def find(name: str) -> Exercise:
    found: Exercise = getattr(import_module(f"helpers.exercises.{_package(name)}.checks"), name)
    return found


def solution_code(name: str) -> str:
    return (EXERCISES / _package(name) / "solutions" / f"{name}.py").read_text(encoding="utf-8").strip()


def _package(name: str) -> str:
    lesson_of = {exercise: lesson for lesson, names in by_lesson().items() for exercise in names}
    if not isinstance(name, str):
        raise LabError("The first argument is the exercise's name, in quotes.")
    if name not in lesson_of:
        near = "".join(f" Did you mean `{match}`?" for match in get_close_matches(name, lesson_of, 1))
        raise LabError(f"There is no exercise named `{name}`.{near}")
    return f"lesson_{lesson_of[name][:2]}"
