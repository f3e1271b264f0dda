"""Calls a learner's stage, and names the slips whose own errors would mislead."""

import dis
import inspect
from collections.abc import Callable

from airflow.sdk import BaseHook
from airflow.sdk.exceptions import AirflowSkipException
from psycopg.errors import LockNotAvailable

from helpers.checker import NotYet

Stage = Callable[[str], object]


def require_own_hooks(stage: Stage) -> None:
    """Refuse a stage that uses a hook of the notebook's, which still leads to the lesson's servers."""
    if not inspect.isfunction(stage):
        return
    for step in dis.get_instructions(stage):
        if step.opname == "LOAD_GLOBAL" and isinstance(stage.__globals__.get(step.argval), BaseHook):
            raise NotYet(
                f"The hook `{step.argval}` was made outside the function, so it does not lead to the "
                "check's servers. Make a new hook inside the function."
            )


def call(stage: Stage, day: str) -> None:
    try:
        stage(day)
    except AirflowSkipException:
        raise NotYet("the function skipped its task, so the run would have passed. Let it fail.") from None
    except Exception as error:
        if isinstance(getattr(error, "orig", error), LockNotAvailable):  # SQLAlchemy wraps it as `orig`.
            raise NotYet(
                "one connection waited for rows that another had changed and not committed. A hook's "
                "methods open connections of their own, so delete and insert on the same one."
            ) from None
        raise


def raised_by(stage: Stage, day: str) -> Exception | None:
    try:
        call(stage, day)
    except NotYet:
        raise
    except Exception as error:
        return error
    return None
