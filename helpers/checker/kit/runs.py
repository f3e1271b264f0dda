"""Tries a learner's DAG, operator or sensor in a real run, so that it gets the context that a run gives."""

from collections.abc import Callable
from typing import Any, Literal
from unittest.mock import patch

from airflow.sdk import DAG, BaseSensorOperator
from airflow.sdk.exceptions import AirflowSensorTimeout

from helpers.checker.exercise import NotYet
from helpers.checker.kit.values import require_type
from helpers.common.errors import describe, learners_frames
from helpers.common.redaction import redact
from helpers.runner import Run, RunFailed, run_dag

Outcome = Literal["passed", "kept waiting", "failed", "was skipped"]


def attempted_run(dag: Any, day: str | None) -> Run:
    """A run that may fail, with no retries to sit through. What its tasks print is shown to the learner."""
    require_type(dag, DAG, "a DAG")
    retries = {task: task.retries for task in dag.tasks if task.retries}
    try:
        for task in retries:
            task.retries = 0
        run = run_dag(dag, day, expect_failure=True)
    except RunFailed as nothing_ran:
        raise NotYet(str(nothing_ran)[:1].lower() + str(nothing_ran)[1:]) from None
    finally:
        for task, number in retries.items():
            task.retries = number
    print(run.printed, end="")
    return run


def successful_run(dag: Any, day: str | None) -> Run:
    """A run that must succeed. A task's error is reported with the learner's line."""
    run = attempted_run(dag, day)
    report_task_error(run)
    return run


def report_task_error(run: Run) -> None:
    """Raise the first error of a failed run, as feedback."""
    for task_id, error in run.errors.items():
        if learners_frames(error):
            raise error
        raise NotYet(f"the task `{task_id}` failed with {redact(describe(error))}")
    if run.state != "success":
        raise NotYet("the run failed.")


def only_task(kind: type, make: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """The operator that `make` builds, as the only task of a DAG."""
    with DAG("check"):
        task = make(*arguments, **options)
    require_type(task, kind, f"an instance of `{kind.__name__}`")
    return task


def rendered(task: Any, day: str) -> dict[str, Any]:
    """The task's template fields as a run for `day` fills them in. The task itself does nothing."""
    fields: dict[str, Any] = {}

    def note_fields(running: Any, context: Any) -> None:
        fields.update({name: getattr(running, name) for name in running.template_fields})

    with patch.object(type(task), "execute", note_fields):
        successful_run(task.dag, day)
    return fields


def poke_once(sensor: Any, day: str) -> tuple[Outcome, Run]:
    """What the sensor's first look comes to in a run for `day`. Its own settings are as before afterwards."""
    at_once: dict[str, Any] = {"timeout": 0, "mode": "poke", "deferrable": False, "soft_fail": False}
    with patch.multiple(sensor, create=True, **at_once):
        run = attempted_run(sensor.dag, day)
    if isinstance(run.errors.get(sensor.task_id), AirflowSensorTimeout):
        return "kept waiting", run
    outcomes: dict[str, Outcome] = {"success": "passed", "skipped": "was skipped"}
    return outcomes.get(run.states[sensor.task_id], "failed"), run


def require_a_long_wait(sensor: BaseSensorOperator, poke_interval: float = 300) -> None:
    """Refuse a sensor that does not look at this interval, and fail, rather than skip, after six hours."""
    if sensor.timeout != 6 * 3600:
        raise NotYet(f"`timeout` is {sensor.timeout:g} seconds, not six hours.")
    if sensor.poke_interval != poke_interval:
        raise NotYet(f"`poke_interval` is {sensor.poke_interval:g} seconds, not {poke_interval:g}.")
    if sensor.exponential_backoff:
        raise NotYet("With `exponential_backoff`, the pauses would grow past `poke_interval`.")
    for option in ("soft_fail", "never_fail"):
        if getattr(sensor, option):
            raise NotYet(
                f"After six hours the sensor would be skipped, and nobody told. Leave out `{option}`."
            )
