"""The exercises on operators, which are tried in real runs."""

import inspect
import json
import math
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import requests
from airflow.sdk import BaseOperator

from helpers.checker.exercise import NotAttempted, NotYet, exercise, is_blank, trying
from helpers.checker.kit.refusals import is_a_bug
from helpers.checker.kit.runs import attempted_run, report_task_error, successful_run
from helpers.checker.kit.values import brief, require_number
from helpers.checker.kit.weather import fresh_api
from helpers.exercises.lesson_14.tasks import (
    RUN_DAY,
    day_template,
    explaining_failure,
    parsed_task,
    require_subclass,
)
from helpers.lab import current_lab
from helpers.services.weather_api import WeatherApi

# The lowest reading is the day's first, its last and one between. JFK's is above freezing.
LOWEST = [("2013-02-06", "LGA", 30.02), ("2013-02-12", "JFK", 37.04), ("2013-02-10", "EWR", 15.98)]


def readings_of(day: str) -> list[dict[str, Any]]:
    api = fresh_api()
    url = f"http://{api.host}:{api.port}/weather?start={day}&end={day}&limit=100"
    return list(requests.get(url, auth=(api.login, api.password), timeout=30).json()["results"])


@exercise(
    hints=[
        "Compare the class attribute's name with the lesson's, letter by letter.",
        "When `__init__` runs, `day` is still `{{ ds }}`. Keep the folder, and build the path in `execute`.",
        'What does the mode `"a"` do on a second run?',
    ],
    done="The day is rendered before the path is built, and a second run replaces the first.",
)
def mend_operator(operator_class: Any) -> None:
    require_subclass(operator_class, BaseOperator)
    day = "2013-02-05"
    readings = readings_of(day)
    with TemporaryDirectory(dir=current_lab().home) as folder:
        file, neighbour = Path(folder, f"{day}.jsonl"), Path(folder, "2013-01-31.jsonl")
        neighbour.touch()
        for which, count in [("a first", len(readings)), ("a second", 30), ("a third", 0)]:
            api = fresh_api()
            api.hold_back(day, all_but=count)
            task = parsed_task(operator_class, day=day_template(day), folder=folder)
            with (
                trying(f"In {which} run for {day}, when the API had {count} readings"),
                explaining_failure(task, api, day),
            ):
                run = attempted_run(task.dag, RUN_DAY)
                wrote = run.states["task"] == "success" and file.exists()
                if not (count or wrote or any(map(is_a_bug, run.errors.values()))):
                    continue  # It is fair to refuse an empty day, or to leave no file for it.
                report_task_error(run)
                require_files(task, file, neighbour)
                require_lines(file, readings[:count])


def require_files(task: Any, file: Path, neighbour: Path) -> None:
    if not neighbour.exists():
        raise NotYet("another day's file was removed from the folder.")
    if file.is_file():
        return
    names = sorted(path.name for path in file.parent.iterdir() if path != neighbour)
    advice = ""
    if any("{{" in name for name in names):
        advice = " Build the path from the day once it is rendered."
        if any(isinstance(getattr(task, field), Path) for field in task.template_fields):
            advice = " Airflow does not render a `Path`, even in `template_fields`." + advice
    raise NotYet(f"the run wrote `{names}` to the folder, and not `{file.name}`.{advice}")


def require_lines(file: Path, readings: list[dict[str, Any]]) -> None:
    lines = file.read_text(encoding="utf-8", errors="replace").strip().splitlines()
    if len(lines) != len(readings):
        counted = "1 line" if len(lines) == 1 else f"{len(lines)} lines"
        raise NotYet(f"the file had {counted}. Each run should replace it, with one reading to a line.")
    unwritten = readings[:]
    for line in lines:
        try:
            unwritten.remove(json.loads(line))
        except json.JSONDecodeError:
            raise NotYet(f"the line `{brief(line)}` is not JSON.") from None
        except ValueError:
            raise NotYet(
                f"the line `{brief(line)}` is not one of the day's readings, or repeats one."
            ) from None


@exercise(
    hints=[
        "`__init__` takes the three arguments and `**kwargs`, and stores each under its own name.",
        "List `day` and `origin` in `template_fields`.",
        'In `execute`, keep the readings whose `"origin"` is yours, and return the `min` of their `"temp"`.',
    ],
    done="The constructor stores, the templates are rendered, and `execute` does the work.",
)
def lowest_temperature(operator_class: Any) -> None:
    require_subclass(operator_class, BaseOperator)
    if is_blank(inspect.unwrap(operator_class.execute)):
        raise NotAttempted
    for day, origin, expected in LOWEST:
        with trying(f"For {origin} on {day}"):
            require_lowest(operator_class, fresh_api(), day, origin, expected)
    api = fresh_api()
    api.change_reading = lambda reading: reading | {"temp": 0.0} if reading["hour"] == 5 else reading
    with trying(f"For {origin} on {day}, with one reading changed to exactly 0 degrees"):
        require_lowest(operator_class, api, day, origin, 0.0)


def require_lowest(operator_class: Any, api: WeatherApi, day: str, origin: str, expected: float) -> None:
    template = "{{ params.origin }}"
    task = parsed_task(operator_class, day=day_template(day), origin=template, params={"origin": origin})
    with explaining_failure(task, api, day, origin=template):
        lowest = successful_run(task.dag, RUN_DAY).xcom["task"]
        require_number(lowest)
        if not math.isclose(lowest, expected):
            advice = (
                what_it_is_instead(lowest, day, origin) if expected else " Is 0 taken for a missing value?"
            )
            raise NotYet(f"the lowest temperature is {expected}, and yours is `{brief(lowest)}`.{advice}")


def what_it_is_instead(temperature: float, day: str, origin: str) -> str:
    """A sentence on where a wrong temperature came from, or nothing."""
    readings = readings_of(day)
    if temperature == max(reading["temp"] for reading in readings if reading["origin"] == origin):
        return " That is the highest. Take the `min`."
    if temperature == min(reading["temp"] for reading in readings):
        return " That is the lowest at any of the airports. Do you keep only the readings of `self.origin`?"
    return ""
