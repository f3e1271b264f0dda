"""The learner's four verbs: check, hint, solution and progress. The content is in `helpers.exercises`."""

from helpers.checker import catalogue
from helpers.checker.exercise import NotAttempted, NotYet, is_blank
from helpers.checker.results import Hints, Progress, Solution, Verdict
from helpers.common.errors import LabError, describe, learners_line
from helpers.common.redaction import hide_credentials, redact
from helpers.workspace import location, saved_progress

LONGEST_ERROR = 400


def check(name: str, answer: object = ...) -> Verdict:
    """Try `answer`, and say whether it is not attempted, wrong (and why) or correct. Never raises."""
    from IPython.utils.capture import capture_output

    from helpers.lab import current_lab
    from helpers.sandbox.isolation import environment_kept

    try:
        current_lab()
        task = catalogue.find(name)
    except LabError as error:
        return Verdict(name, "wrong", str(error))
    try:
        if is_blank(answer):
            raise NotAttempted
        with environment_kept(), capture_output():
            task.judge(answer)
    except NotAttempted:
        return Verdict(
            name, "not attempted", f'Write your answer and run this cell, or ask for `hint("{name}")`.'
        )
    except NotYet as feedback:
        message = hide_credentials(str(feedback))  # Not `redact`: feedback names its example passwords.
        return Verdict(name, "wrong", message[:1].upper() + message[1:])
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # Some of Airflow's exceptions are not an Exception.
        return Verdict(name, "wrong", _report(error))
    try:
        saved_progress.record(name, location.for_a_notebook())
    except OSError as error:
        return Verdict(name, "correct", f"{task.done} Your progress could not be saved: {error.strerror}.")
    return Verdict(name, "correct", task.done)


def _report(error: BaseException) -> str:
    situation = getattr(error, "situation", "")
    opening = f"{situation}, your answer raised" if situation else "Your answer raised"
    line = learners_line(error)
    what = redact(describe(error))[:LONGEST_ERROR]
    return f"{opening} {what}" + (f"\nThe line was `{redact(line)}`." if line else "")


def hint(name: str) -> Hints:
    """The next hint, under those already shown."""
    from helpers.lab import current_lab

    shown = current_lab().hints_shown
    hints = catalogue.find(name).hints
    shown[name] = min(shown.get(name, 0) + 1, len(hints))
    return Hints(name, hints[: shown[name]], len(hints))


def solution(name: str) -> Solution:
    """One right answer. The course's tests run this very code."""
    return Solution(catalogue.solution_code(name))


def progress() -> Progress:
    """The exercises done, by lesson."""
    return Progress(catalogue.by_lesson(), saved_progress.done(location.for_a_notebook()))
