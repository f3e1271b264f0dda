"""Which exercises there are. The lessons are the list: an exercise is a cell that ends in `check("name", ...)`."""

import json
import re
from difflib import get_close_matches
from functools import cache
from importlib import import_module

from helpers.checker.exercise import Exercise
from helpers.course_files import PACKAGE, lessons
from helpers.errors import LabError

CHECK_CALL = re.compile(r'^check\("(\w+)"', re.MULTILINE)


@cache
def by_lesson() -> dict[str, list[str]]:
    """The names of each lesson's exercises, in order."""
    found = {}
    for lesson in lessons():
        cells = json.loads(lesson.read_bytes())["cells"]
        code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
        found[lesson.stem] = list(dict.fromkeys(CHECK_CALL.findall(code)))
    return found


def find(name: str) -> Exercise:
    found: Exercise = getattr(import_module(f"helpers.exercises.{_package(name)}.checks"), name)
    return found


def solution_code(name: str) -> str:
    return (PACKAGE / "exercises" / _package(name) / f"{name}.py").read_text(encoding="utf-8").strip()


def _package(name: str) -> str:
    lesson_of = {exercise: lesson for lesson, names in by_lesson().items() for exercise in names}
    if not isinstance(name, str):
        raise LabError("The first argument is the exercise's name, in quotes.")
    if name not in lesson_of:
        near = "".join(f" Did you mean `{match}`?" for match in get_close_matches(name, lesson_of, 1))
        raise LabError(f"There is no exercise named `{name}`.{near}")
    return f"lesson_{lesson_of[name][:2]}"
