"""Runs one check within its limits, and turns however it ends into a verdict."""

import os
import re

from helpers.checker.exercise import Exercise, NotAttempted, NotYet, is_blank, trial_in_progress
from helpers.checker.leftovers import kernel_left_as_it_was
from helpers.checker.lesson_guard import lesson_guarded
from helpers.checker.printed import Printed, kept_in
from helpers.checker.results import Status
from helpers.common.errors import LabError, describe, learners_line
from helpers.common.redaction import hide_credentials, redact
from helpers.lab import Lab
from helpers.runner.stopping import Stopper

TIME_LIMIT = 15
LONGEST_ERROR = 400
# How Python words a call that does not fit, as in "f() takes 1 positional argument but 2 were given".
WRONG_CALL = re.compile(r"object is not callable|\(\) (takes|missing|got) ")


def judge(exercise: Exercise, answer: object, lab: Lab, printed: Printed) -> tuple[Status, str]:
    """The verdict's status and message. Only the learner's own interrupt is raised."""
    if is_blank(answer):
        return "not attempted", ""
    stopper = Stopper(TIME_LIMIT)
    failure: BaseException | None = None
    with (
        trial_in_progress(stopper.stop) as trial,
        kept_in(printed),
        kernel_left_as_it_was(),
        lesson_guarded(lab),
    ):
        try:
            with stopper.armed():
                exercise.judge(answer)
        except BaseException as error:  # Some of Airflow's exceptions are not an Exception.
            failure = error
    situations = getattr(failure, "situations", [])
    if trial.objection:
        return "wrong", _sentence(str(trial.objection))
    if stopper.out_of_time:
        return _out_of_time(situations, stopper.stuck_at)
    if stopper.stopping or isinstance(failure, KeyboardInterrupt):
        raise KeyboardInterrupt("The check was stopped.")
    return _ended_with(failure, situations) if failure else ("correct", exercise.done)


def _ended_with(error: BaseException, situations: list[str]) -> tuple[Status, str]:
    if isinstance(error, NotAttempted):
        return "not attempted", ""
    if isinstance(error, NotYet):
        return "wrong", _sentence(str(error))
    what = redact(describe(error))[:LONGEST_ERROR]
    if line := learners_line(error):
        return "wrong", _sentence(*situations, f"your answer raised {what}\nThe line was `{redact(line)}`.")
    if isinstance(error, TypeError) and WRONG_CALL.search(what):
        return "wrong", f"The check could not call your answer as the exercise describes it: {what}"
    if isinstance(error, LabError):
        return "not judged", hide_credentials(str(error))
    return (
        "not judged",
        f"The check itself failed, with {what}\nThe fault is the course's, so please report it.",
    )


def _out_of_time(situations: list[str], line: str | None) -> tuple[Status, str]:
    is_busy = os.getloadavg()[0] > 2 * (os.cpu_count() or 1)
    busy = " This machine is very busy just now, so try again before you change anything." if is_busy else ""
    if not line:
        return "not judged", _sentence(
            *situations,
            f"the check was stopped after {TIME_LIMIT} seconds, outside your code. "
            f"Does a query or a wait that you gave it never end?{busy}",
        )
    return "wrong", _sentence(
        *situations,
        f"your code was still running after {TIME_LIMIT} seconds, and was stopped at `{redact(line)}`.{busy}",
    )


def _sentence(*parts: str) -> str:
    """The parts joined by commas, with a capital letter. Not redacted: feedback names its example passwords."""
    text = hide_credentials(", ".join(parts))
    return text[:1].upper() + text[1:]
