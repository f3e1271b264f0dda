"""Tries a learner's DAG, operator or sensor in a real run, so that it gets the context that a run gives."""

from collections.abc import Callable
from typing import Any, Literal
from unittest.mock import patch

from airflow.sdk import DAG, BaseSensorOperator
from airflow.sdk.exceptions import AirflowSensorTimeout, AirflowSkipException

from helpers.checker.exercise import NotYet
from helpers.checker.kit.refusals import is_a_bug
from helpers.checker.kit.values import require_type
from helpers.common.errors import describe, learners_frames
from helpers.common.redaction import redact
from helpers.runner import Run, RunFailed, run_dag

Outcome = Literal["passed", "kept waiting", "failed", "was skipped"]
# With these, a sensor times out after its first false poke.
ONE_LOOK: dict[str, Any] = {"timeout": 0, "mode": "poke", "deferrable": False, "soft_fail": False}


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
    with DAG("check") as dag:
        task = make(*arguments, **options)
    require_type(task, kind, f"an instance of `{kind.__name__}`")
    if not task.has_dag():  # It was made before `make` was called.
        dag.add_task(task)
    return task


def ready_to_execute(task: Any, day: str) -> tuple[Any, Any]:
    """A run's own copy of the task, with its templates filled in, and its context. The task does nothing."""
    reached: list[tuple[Any, Any]] = []
    with patch.object(type(task), "execute", lambda running, context: reached.append((running, context))):
        successful_run(task.dag, day)
    if not reached:
        raise NotYet(f"the run ended without starting the task `{task.task_id}`.")
    return reached[0]


def rendered(task: Any, day: str) -> dict[str, Any]:
    """The task's template fields as a run for `day` fills them in. The task itself does nothing."""
    running, _ = ready_to_execute(task, day)
    return {name: getattr(running, name) for name in running.template_fields}


def poke_once(sensor: Any, day: str) -> tuple[Outcome, Run]:
    """What the sensor's first look comes to in a run for `day`. Its own settings are as before afterwards."""
    with patch.multiple(sensor, create=True, **ONE_LOOK):
        run = attempted_run(sensor.dag, day)
    if isinstance(run.errors.get(sensor.task_id), AirflowSensorTimeout):
        return "kept waiting", run
    outcomes: dict[str, Outcome] = {"success": "passed", "skipped": "was skipped"}
    return outcomes.get(run.states[sensor.task_id], "failed"), run


def look_once(sensor: Any, context: Any) -> tuple[Outcome, BaseException | None]:
    """As `poke_once`, with the error of a failure, but with no new run. Give it what `ready_to_execute` gave."""
    try:
        with patch.multiple(sensor, create=True, **ONE_LOOK):
            sensor.execute(context)
    except AirflowSensorTimeout:
        return "kept waiting", None
    except AirflowSkipException:
        return "was skipped", None
    except Exception as error:
        if is_a_bug(error) and learners_frames(error):
            raise
        return "failed", error
    return "passed", None


def require_outcome(sensor: Any, context: Any, expected: Outcome, advice: str = "") -> None:
    """Refuse a sensor whose next look, made with `look_once`, comes to anything else."""
    outcome, error = look_once(sensor, context)
    if outcome == expected:
        return
    if error and learners_frames(error):
        raise error
    cause = f" with `{redact(describe(error))}`" if error else ""
    raise NotYet(f"the sensor {outcome}{cause}, and should have {expected}. {advice}".strip())


def require_connection(task: Any, argument: str, conn_id: str) -> None:
    """Refuse an operator whose `argument`, such as "aws_conn_id", is not the id that the answer was given."""
    if (used := getattr(task, argument)) != conn_id:
        raise NotYet(f"the task uses the connection `{used}`. Pass it `{argument}=conn_id`.")


def require_a_long_wait(sensor: BaseSensorOperator, poke_interval: float = 300) -> None:
    """Refuse a sensor that does not look at this interval, and fail, rather than skip, after six hours."""
    if sensor.timeout != 6 * 3600:
        raise NotYet(f"`timeout` is {sensor.timeout:g} seconds, not six hours.")
    if sensor.poke_interval != poke_interval:
        raise NotYet(f"`poke_interval` is {sensor.poke_interval:g} seconds, not {poke_interval:g}.")
    if sensor.exponential_backoff:
        raise NotYet("With `exponential_backoff`, the pauses would grow past `poke_interval`.")
    if sensor.soft_fail:
        raise NotYet("After six hours the sensor would be skipped, and nobody told. Leave out `soft_fail`.")
    if sensor.never_fail:
        raise NotYet("After an error the sensor would be skipped, and nobody told. Leave out `never_fail`.")
    limit = sensor.execution_timeout
    if limit and limit.total_seconds() < sensor.timeout and not sensor.reschedule:
        raise NotYet(f"`execution_timeout` would end the wait after {limit}, not six hours.")
