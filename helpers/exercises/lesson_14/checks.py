"""Each check calls the methods that Airflow would call, against a weather API of its own."""

import inspect
import json
import os
from numbers import Number
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from airflow.sdk import Connection, PokeReturnValue
from airflow.triggers.base import TriggerEvent
from jinja2 import TemplateError

from helpers.checker import NotAttempted, NotYet, exercise, is_blank, trying
from helpers.exercises._support import brief, require_type
from helpers.exercises.lesson_14._triggerer import at_each_event
from helpers.lab import current_lab
from helpers.services.weather_api import WeatherApi

CONN_ID = "check_weather"
CONTEXT = {"ds": "2013-02-01"}  # The run's own day is never the one that a check asks for.


def fresh_api() -> WeatherApi:
    return current_lab().weather_api(CONN_ID)


def rendered(operator_class: Any, templated: dict[str, str], **plain: Any) -> Any:
    """An operator that was given templates for the `templated` values, as it stands just before `execute`."""
    templates = {name: f"{{{{ params.{name} }}}}" for name in templated}
    with (
        trying("When the DAG file was parsed"),
        patch.object(Connection, "get", wraps=Connection.get) as lookup,
    ):
        operator = operator_class(task_id="task", retries=3, weather_conn_id=CONN_ID, **templates, **plain)
        if lookup.called:
            raise NotYet("`__init__` looked a connection up. Leave that to the method that does the work.")
        if operator.retries != 3:
            raise NotYet("`retries=3` was lost. Pass all of `**kwargs` to `super().__init__`.")
    try:
        operator.render_template_fields({"params": templated})
    except TemplateError:
        raise NotYet(
            "`__init__` changed a template, and Airflow could no longer render it. Store each argument as it is."
        ) from None
    for name, template in templates.items():
        if getattr(operator, name, None) == template:
            raise NotYet(f"`{name}` was not rendered. Airflow looks for its name in `template_fields`.")
    return operator


def require_asked(api: WeatherApi, day: str) -> None:
    if not api.requests:
        raise NotYet("the API that `weather_conn_id` names got no request. Give that id to the hook.")
    for query in (request.query for request in api.requests if request.path == "/weather"):
        if (query["start"], query["end"]) != (day, day):
            raise NotYet(
                f"the API was asked for `{query['start']}` to `{query['end']}`. Ask for `self.day` and no other day."
            )


@exercise(
    hints=[
        "Compare the class attribute's name with the lesson's, letter by letter.",
        "When `__init__` runs, `day` is still `{{ ds }}`. Keep the folder, and build the path in `execute`.",
        'What does the mode `"a"` do on a second run?',
    ],
    done="The day is rendered before the path is built, and a second run replaces the first.",
)
def mend_operator(operator_class: Any) -> None:
    api, day = fresh_api(), "2013-02-05"
    with TemporaryDirectory(dir=current_lab().home) as folder:
        file = Path(folder, f"{day}.jsonl")
        for run in ("one run", "a second run"):
            operator = rendered(operator_class, {"day": day}, folder=folder)
            with trying(f"After {run} for {day}"):
                operator.execute(CONTEXT)
                require_asked(api, day)
                require_day_file(operator, file)
        file.write_text("{}\n")
        with trying("Over a file that an earlier run left unfinished"):
            rendered(operator_class, {"day": day}, folder=folder).execute(CONTEXT)
            require_day_file(operator, file)


def require_day_file(operator: Any, file: Path) -> None:
    if (names := os.listdir(file.parent)) != [file.name]:
        listed_path = any(
            isinstance(value := getattr(operator, name), Path) and "{{" in str(value)
            for name in operator.template_fields
        )
        cause = "Airflow does not render a `Path`, even in `template_fields`. " if listed_path else ""
        raise NotYet(f"the folder held `{names}`. {cause}Build the path from the day once it is rendered.")
    if (lines := len(file.read_text().splitlines())) != 72:
        counted = "1 line" if lines == 1 else f"{lines} lines"
        raise NotYet(
            f"the file had {counted}, not 72. Each run should replace it, with one reading to a line."
        )


@exercise(
    hints=[
        "`__init__` takes the three arguments and `**kwargs`, and stores each under its own name.",
        "List `day` and `origin` in `template_fields`.",
        'In `execute`, keep the readings whose `"origin"` is yours, and return the `min` of their `"temp"`.',
    ],
    done="The constructor stores, the templates are rendered, and `execute` does the work.",
)
def lowest_temperature(operator_class: Any) -> None:
    if is_blank(inspect.unwrap(operator_class.execute)):
        raise NotAttempted
    for day, origin, expected in [("2013-02-10", "EWR", 15.98), ("2013-02-11", "JFK", 35.96)]:
        api = fresh_api()
        operator = rendered(operator_class, {"day": day, "origin": origin})
        with trying(f"For {origin} on {day}"):
            lowest = operator.execute(CONTEXT)
            require_asked(api, day)
            require_type(lowest, Number, "a number")
            if lowest != expected:
                advice = "Keep only that airport." if lowest < expected else "Take the `min` of its `temp`."
                raise NotYet(
                    f"the lowest temperature is {expected}, and yours is `{brief(lowest)}`. {advice}"
                )


@exercise(
    hints=[
        "Count what `hook.get_readings(self.day, self.day)` yields. It is a generator, so it has no `len`.",
        "`poke` looks once and returns. It needs no loop and no sleep.",
        "Return `PokeReturnValue(is_done=count >= self.minimum, xcom_value=count)`.",
    ],
    done="The base class loops, and passes the last poke's value on as the task's XCom.",
)
def enough_readings(sensor_class: Any) -> None:
    if is_blank(sensor_class.poke):
        raise NotAttempted
    for count, minimum in [(0, 1), (72, 72), (72, 10), (72, 73)]:
        require_poke(sensor_class, count, minimum)


def require_poke(sensor_class: Any, count: int, minimum: int) -> None:
    api = fresh_api()
    api.hold_back("2013-02-05", requests=0 if count else 5)
    sensor = rendered(sensor_class, {"day": "2013-02-05"}, minimum=minimum)
    with trying(f"With {count} readings and `minimum={minimum}`"):
        result = sensor.poke(CONTEXT)
        require_asked(api, "2013-02-05")
        if len(api.requests) > 5:
            raise NotYet(
                "one poke kept asking the API. Look once and return: the base class does the waiting."
            )
        require_verdict(result, is_due=count >= minimum)
        if bool(result) != (count >= minimum):
            raise NotYet(
                f"the sensor {'ended its wait' if result else 'went on waiting'}. Compare with `>=`."
            )
        if result and (not isinstance(result, PokeReturnValue) or result.xcom_value != count):
            raise NotYet(
                f"later tasks would not get {count}. Make it the `xcom_value` of a `PokeReturnValue`."
            )
        if not result and sensor.poke(CONTEXT):
            raise NotYet("a second poke ended the wait, though nothing had changed. Count afresh each time.")


def require_verdict(result: object, is_due: bool) -> None:
    """Refuse what is not a poke's yes or no. Airflow takes `None` for no."""
    if isinstance(result, PokeReturnValue):
        if not isinstance(result.is_done, bool):
            raise NotYet(f"`is_done` was `{brief(result.is_done)}`. It must be `True` or `False`.")
    elif result or (is_due and result is None):
        require_type(result, (bool, PokeReturnValue), "a `PokeReturnValue`")


def rebuilt(trigger_class: Any, **arguments: Any) -> Any:
    """The triggerer's copy of a trigger."""
    _, serialized = trigger_class(**arguments).serialize()
    if lost := [name for name, value in arguments.items() if serialized.get(name) != value]:
        raise NotYet(f"The triggerer's copy would not get your `{'` or `'.join(lost)}`. Look at `serialize`.")
    return trigger_class(**serialized)


@exercise(
    hints=[
        "The triggerer's copy gets only the arguments that `serialize` returns.",
        "Two calls block: the hook's and the sleep. `WeatherTrigger` shows what to await in their place.",
        "Look the connection up before the first thread, with `await hook.aget_connection`.",
        "The task resumes at the first event. Yield it after the `for` loop, not inside it.",
    ],
    done="It survives being rebuilt, takes turns with other triggers, and fires once.",
)
def all_days_trigger(trigger_class: Any) -> None:
    days = ["2013-02-04", "2013-02-05", "2013-02-06"]
    api = fresh_api()
    api.hold_back(days[1], requests=2)
    trigger = rebuilt(trigger_class, days=days, weather_conn_id=CONN_ID, poke_interval=0.01)
    if not inspect.isasyncgenfunction(trigger.run):
        raise NotYet("`run` must be an `async def` that hands its event over with `yield`, not `return`.")

    def is_due(event: object) -> bool:
        if not isinstance(event, TriggerEvent):
            raise NotYet(f"The trigger yielded `{brief(event)}`. Wrap it in a `TriggerEvent`.")
        if not api.requests:
            raise NotYet(
                "The trigger fired without asking the API that `weather_conn_id` names. "
                "Without `await`, `asyncio.to_thread` calls nothing."
            )
        asked = [
            sum(sent.query["start"] <= day <= sent.query["end"] for sent in api.requests) for day in days
        ]
        return min(asked) > 0 and asked[1] > 2

    due = at_each_event(trigger, is_due)
    if not all(due):
        raise NotYet("The trigger fired before it had seen every day published. The task resumes at once.")
    if len(due) != 1:
        raise NotYet(f"The trigger fired {len(due)} times. It should yield one event and end.")

    api.reset()
    api.hold_back(days[0], seconds=0.9)
    at_each_event(rebuilt(trigger_class, days=days[:1], weather_conn_id=CONN_ID, poke_interval=0.5), bool)
    if len(api.requests) > 4:
        raise NotYet("The trigger asked again without a pause. Await `asyncio.sleep(self.poke_interval)`.")


def passes(test: Any, sensor_class: type) -> bool:
    """Whether the test's asserts hold, with the connection `weather` pointing at a fresh API."""
    api = fresh_api()
    os.environ["AIRFLOW_CONN_WEATHER"] = json.dumps(api.connection())
    try:
        test(sensor_class, api)
    except AssertionError:
        return False
    return True


@exercise(
    hints=[
        'Make one with `sensor_class(task_id="wait", day=..., weather_conn_id="weather")`, and call `poke({})`.',
        "A sensor can be wrong in both directions, so test a day that is there and a day that is not.",
        "After `api.hold_back(day, requests=1)`, one sensor should say no and then yes.",
    ],
    done="Your test passes the sound sensor and catches all four faulty ones.",
)
def sensor_test(test: Any) -> None:
    # Imported late, because only the lesson's first cell puts the provider on the path.
    from helpers.exercises.lesson_14._sensors import FAULTY, Sound

    if not passes(test, Sound):
        raise NotYet("Your test fails a sound sensor. Its `poke` is false only while its day is unpublished.")
    missed = [fault for sensor_class, fault in FAULTY.items() if passes(test, sensor_class)]
    if len(missed) == len(FAULTY):
        raise NotYet(
            "Your test passes every faulty sensor. Make a `sensor_class`, and `assert` on its `poke`."
        )
    if missed:
        raise NotYet(f"Your test passes a sensor that {missed[0]}")
