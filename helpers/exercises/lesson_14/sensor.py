"""The exercise on a sensor, which is tried in real runs while its day fills up between pokes."""

from typing import Any
from unittest.mock import patch

from airflow.sdk import BaseSensorOperator, PokeReturnValue
from airflow.sdk.exceptions import AirflowSensorTimeout

from helpers.checker.exercise import NotAttempted, NotYet, exercise, is_blank, trying
from helpers.checker.kit.pauses import pauses_skipped
from helpers.checker.kit.runs import attempted_run, report_task_error
from helpers.checker.kit.values import brief, require_type
from helpers.checker.kit.weather import at_most_requests, fresh_api
from helpers.exercises.lesson_14.tasks import (
    RUN_DAY,
    day_template,
    explaining_failure,
    parsed_task,
    require_subclass,
)

DAY = "2013-02-05"
# A minimum, and the number of readings that each poke in turn finds.
WAITS = [(50, [0, 30, 30, 49, 50]), (10, [9, 72]), (73, [72, 72])]
MOST_REQUESTS = 30
LOOK_ONCE = "Look once and return: the base class does the waiting."


@exercise(
    hints=[
        "Count what `hook.get_readings(self.day, self.day)` yields. It is a generator, so it has no `len`.",
        "`poke` looks once and returns. It needs no loop and no sleep.",
        "Return `PokeReturnValue(is_done=count >= self.minimum, xcom_value=count)`.",
    ],
    done="The base class loops, and passes the last poke's value on as the task's XCom.",
)
def enough_readings(sensor_class: Any) -> None:
    require_subclass(sensor_class, BaseSensorOperator)
    if is_blank(sensor_class.poke):
        raise NotAttempted
    for minimum, counts in WAITS:
        sensor = parsed_task(sensor_class, day=day_template(DAY), minimum=minimum)
        sensor.mode, sensor.poke_interval = "poke", 0
        with trying(f"With `minimum={minimum}`"):
            require_wait(sensor, minimum, counts)


def require_wait(sensor: Any, minimum: int, counts: list[int]) -> None:
    api, real_poke = fresh_api(), type(sensor).poke
    found: list[int] = []

    def judged_poke(running: Any, context: Any) -> Any:
        if len(found) < len(counts):
            found.append(counts[len(found)])
        elif found[-1] < minimum:
            raise AirflowSensorTimeout("The check has seen enough.")
        api.hold_back(DAY, all_but=found[-1])
        with at_most_requests(api, len(api.requests) + MOST_REQUESTS, LOOK_ONCE), pauses_skipped() as clock:
            result = real_poke(running, context)
        if clock.pauses:
            raise NotYet(f"`poke` itself paused. {LOOK_ONCE}")
        require_verdict(result, found, minimum)
        return result

    with explaining_failure(sensor, api, DAY):
        with patch.object(type(sensor), "poke", judged_poke):
            run = attempted_run(sensor.dag, RUN_DAY)
        error = run.errors.get("task")
        if isinstance(error, NotYet):
            raise error
        if isinstance(error, AirflowSensorTimeout) and counts[-1] < minimum:
            return
        report_task_error(run)
    if run.states["task"] != "success" or found != counts:
        raise NotYet(f"the task ended as `{run.states['task']}` before the day had enough readings.")
    if counts[-1] not in [run.xcom["task"], *run.pushed["task"].values()]:
        raise NotYet(
            f"later tasks would not get {counts[-1]}, the number of readings: the task's XCom was "
            f"`{brief(run.xcom['task'])}`. A `PokeReturnValue` hands on its `xcom_value`."
        )


def require_verdict(result: object, found: list[int], minimum: int) -> None:
    """Judge the latest poke's yes or no. `found` is how many readings there were at each poke so far."""
    if isinstance(result, PokeReturnValue) and not isinstance(result.is_done, bool):
        raise NotYet(f"`is_done` was `{brief(result.is_done)}`. It must be `True` or `False`.")
    if bool(result) == (found[-1] >= minimum):
        return
    with trying(f"when the day had {', then '.join(map(str, found))} readings"):
        require_type(result, (bool, PokeReturnValue), "a `PokeReturnValue`")
        raise NotYet(
            f"the sensor {'ended its wait' if result else 'went on waiting'}. "
            "Does each poke count afresh, and ask for at least `self.minimum`?"
        )
