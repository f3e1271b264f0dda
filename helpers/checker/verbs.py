"""The learner's four verbs: check, hint, solution and progress."""

import sys
from typing import TypeVar

from helpers.checker import catalogue
from helpers.checker.results import Hints, Progress, Solution, Verdict
from helpers.common.errors import LabError
from helpers.common.notebook import discards_the_result, show
from helpers.workspace import location, saved_progress

Result = TypeVar("Result")


def check(name: str, answer: object = ...) -> Verdict:
    """Try `answer`, and say whether it is not attempted, wrong (and why) or correct. Only an interrupt raises."""
    return _never_lost(_verdict(name, answer))


def hint(name: str) -> Hints:
    """The next hint, under those already shown."""
    from helpers.lab import current_lab

    shown = current_lab().hints_shown
    hints = catalogue.find(name).hints
    shown[name] = min(shown.get(name, 0) + 1, len(hints))
    return _never_lost(Hints(name, hints[: shown[name]], len(hints)))


def solution(name: str) -> Solution:
    """One right answer. The course's tests run this very code."""
    return _never_lost(Solution(catalogue.solution_code(name)))


def progress(lesson: str | int | None = None) -> Progress:
    """The exercises done: in every lesson, or in the one with this number."""
    exercises = catalogue.by_lesson()
    if lesson is not None:
        exercises = {stem: names for stem, names in exercises.items() if stem[:2] == str(lesson).zfill(2)}
    if not exercises:
        raise LabError(f"There is no lesson {lesson!r}. Give its number, such as 4.")
    return _never_lost(Progress(exercises, saved_progress.done(location.for_a_notebook())))


def _verdict(name: str, answer: object) -> Verdict:
    from helpers.lab import current_lab

    try:
        lab = current_lab()
        exercise = catalogue.find(name)
    except LabError as error:
        return Verdict(name, "wrong", str(error))

    from helpers.checker.judging import judge
    from helpers.checker.printed import Printed

    printed = Printed()
    status, message = judge(exercise, answer, lab, printed)
    if status == "not attempted":
        message = f'Write your answer and run this cell, or ask for `hint("{name}")`.'
    if status == "correct":
        try:
            saved_progress.record(name, location.for_a_notebook())
        except OSError as error:
            message += f" Your progress could not be saved: {error.strerror}."
    return Verdict(name, status, message, printed.text(), () if status == "correct" else exercise.hints)


def _never_lost(result: Result) -> Result:
    """A notebook shows only a cell's last value. Show a result that an earlier line would have dropped."""
    if discards_the_result(sys._getframe(2)):
        show(result)
    return result
