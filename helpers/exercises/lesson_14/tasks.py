"""Makes a task of the learner's operator or sensor as a DAG file would, with templates, and runs it."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from typing import Any

from airflow.sdk import BaseOperator
from airflow.sdk.exceptions import AirflowException

from helpers.checker.exercise import NotYet, trying
from helpers.checker.kit.lookups import watching_lookups
from helpers.checker.kit.runs import only_task
from helpers.checker.kit.weather import CONN_ID
from helpers.common.errors import describe, learners_frames
from helpers.services.weather_api import WeatherApi

RUN_DAY = "2013-02-01"  # Never the day that a task is given, which tells `self.day` from `context["ds"]`.
SETTINGS = {"retries": 3, "retry_delay": timedelta(seconds=7), "owner": "weather-team", "priority_weight": 4}


def require_subclass(answer: object, base: type) -> None:
    if not (isinstance(answer, type) and issubclass(answer, base)):
        raise NotYet(f"The answer should be a subclass of `{base.__name__}`.")


def day_template(day: str) -> str:
    """A template that a run for `RUN_DAY` renders as `day`."""
    days_later = (date.fromisoformat(day) - date.fromisoformat(RUN_DAY)).days
    return "{{ macros.ds_add(ds, " + str(days_later) + ") }}"


def parsed_task(operator_class: Any, **arguments: Any) -> Any:
    """The only task of a DAG, which must have kept its settings and looked nothing up."""
    with trying("when the DAG file was parsed"), watching_lookups() as lookups:
        try:
            task = only_task(
                BaseOperator, operator_class, task_id="task", weather_conn_id=CONN_ID, **SETTINGS, **arguments
            )
        except (TypeError, AttributeError, AirflowException) as error:
            if learners_frames(error):
                raise
            raise NotYet(
                f"Airflow could not make the task: {describe(error)}\n"
                "Does `__init__` take the exercise's arguments, and pass `**kwargs` to `super().__init__`?"
            ) from None
        if lookups:
            raise NotYet("`__init__` looked a connection up. Leave that to the method that does the work.")
        for name, value in SETTINGS.items():
            if getattr(task, name, None) != value:
                raise NotYet(f"`{name}={value!r}` was lost. Pass all of `**kwargs` to `super().__init__`.")
        for name in task.template_fields:
            if not hasattr(task, name):
                raise NotYet(f"`template_fields` lists `{name}`, and `__init__` stores nothing of that name.")
    return task


@contextmanager
def explaining_failure(task: Any, api: WeatherApi, day: str, **templates: str) -> Iterator[None]:
    """If the block fails, and a template or a request was plainly wrong, report that cause instead."""
    faults = [template_fault(task, *each) for each in ({"day": day_template(day)} | templates).items()]
    try:
        yield
    except Exception:
        asked = [(sent.query.get("start"), sent.query.get("end")) for sent in api.requests]
        if asked and not any(str(start) <= day <= str(end) for start, end in asked):
            start, end = asked[0]
            if start and end:
                faults.append(
                    f"the API was asked for `{start}` to `{end}`. Ask for `self.day`, which is {day}."
                )
        if fault := next(filter(None, faults), None):
            raise NotYet(fault) from None
        raise


def template_fault(task: Any, name: str, template: str) -> str | None:
    """Why Airflow cannot render the template that was given for an argument."""
    if any(template in str(getattr(task, field)) for field in task.template_fields):
        return None
    if name in task.template_fields:
        return (
            f"`__init__` changed a template: `{name}` was given `{template}`. Store each argument as it is."
        )
    return f"`{name}` was not rendered. Airflow looks for its name in `template_fields`."
