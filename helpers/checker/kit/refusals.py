"""Tells an answer that refuses something on purpose from one that merely has a bug."""

import dis
from collections.abc import Callable
from typing import Any

from airflow.sdk.exceptions import AirflowSkipException

from helpers.checker.exercise import NotYet, trying
from helpers.common.errors import is_learners_file

# Python raises these for a misspelt name or a wrong call.
SIGNS_OF_A_BUG = (NameError, ImportError, AttributeError, TypeError, SyntaxError, RecursionError)
SKIPS_OF_A_TEST = ("Skipped", "XFailed", "SkipTest")  # By name, which saves importing pytest.


def refusal_by(answer: Callable[..., Any], *arguments: Any) -> BaseException | None:
    """The error with which the call fails its task or its test, or None. One that shows a bug is raised."""
    try:
        answer(*arguments)
    except AirflowSkipException:
        raise NotYet("your code skipped its task, so the run would have passed. Let it fail.") from None
    except (NotYet, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # Neither pytest's failures nor some of Airflow's are an Exception.
        if is_a_bug(error):
            raise
        return error
    return None


def require_refusal(answer: Callable[..., Any], *arguments: Any, otherwise: str) -> BaseException:
    """The error that the call must raise on purpose. `otherwise` is the feedback if it raises none."""
    if (error := refusal_by(answer, *arguments)) is None:
        raise NotYet(otherwise)
    return error


def is_a_bug(error: BaseException) -> bool:
    """Whether Python itself raised this, as for `ValeuError(...)`. A `raise TypeError(...)` is meant."""
    last = error.__traceback__
    if not isinstance(error, SIGNS_OF_A_BUG) or last is None:
        return False
    while last.tb_next:
        last = last.tb_next
    code = last.tb_frame.f_code
    return not (
        is_learners_file(code.co_filename) and code.co_code[last.tb_lasti] == dis.opmap["RAISE_VARARGS"]
    )


def judge_test(
    test: Callable[..., Any], sound: Callable[[], tuple], faulty: dict[str, Callable[[], tuple]]
) -> None:
    """Judge a test that the learner wrote: it passes on sound code, and fails on each faulty version.

    Each function makes the test's arguments afresh. A key of `faulty` completes "Your test passed a version that".
    """
    with trying("On code with no bug"):
        test(*sound())
    for fault, arguments in faulty.items():
        _require_failure(test, arguments(), f"Your test passed a version that {fault}")


def _require_failure(test: Callable[..., Any], arguments: tuple, otherwise: str) -> None:
    returned = []
    try:
        error = refusal_by(lambda: returned.append(test(*arguments)))
    except (AttributeError, TypeError):
        return  # A fair way to fail, as `call_args.args` does on a mock that was never called.
    if returned and returned[0] is False:
        raise NotYet("Your test returned `False` for a bug, but a test fails only by raising. Use `assert`.")
    if type(error).__name__ in SKIPS_OF_A_TEST:
        raise NotYet("Your test skipped itself at a bug, so pytest would report no failure. Let it fail.")
    if error is None:
        raise NotYet(otherwise)
