"""Each check calls the methods that Airflow would call, against a weather API of its own."""

import inspect
import json
import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from airflow.sdk import Connection, PokeReturnValue
from airflow.triggers.base import TriggerEvent

from helpers.checker import NotAttempted, NotYet, exercise, is_blank, trying
from helpers.exercises._support import brief
from helpers.exercises.lesson_14._triggerer import at_each_event
from helpers.lab import current_lab
from helpers.services.weather_api import WeatherApi

CONN_ID = "check_weather"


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
    operator.render_template_fields({"params": templated})
    for name, template in templates.items():
        if getattr(operator, name, None) == template:
            raise NotYet(f"`{name}` was not rendered. Airflow looks for its name in `template_fields`.")
    return operator


def require_asked(api: WeatherApi) -> None:
    if not api.requests:
        raise NotYet("the API that `weather_conn_id` names got no request. Give that id to the hook.")


@exercise(
    hints=[
        "Compare the class attribute's name with the lesson's, letter by letter.",
        "When `__init__` runs, `day` is still `{{ ds }}`. Keep the folder, and build the path in `execute`.",
        'What does the mode `"a"` do on a second run?',
    ],
    done="The day is rendered before the path is built, and a second run replaces the first.",
)
def mend_operator(operator_class: Any) -> None:
    api = fresh_api()
    with TemporaryDirectory(dir=current_lab().home) as folder:
        for run in ("one run", "a second run"):
            operator = rendered(operator_class, {"day": "2013-02-05"}, folder=folder)
            with trying(f"After {run} for 2013-02-05"):
                operator.execute({})
                require_asked(api)
                if (names := os.listdir(folder)) != ["2013-02-05.jsonl"]:
                    raise NotYet(
                        f"the folder held `{names}`. Build the path from the day once it is rendered."
                    )
                if (lines := len(Path(folder, names[0]).read_text().splitlines())) != 72:
                    raise NotYet(f"the file had {lines} lines, not 72. Each run should replace it.")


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
            lowest = operator.execute({})
            require_asked(api)
            if lowest != expected:
                advice = "Return it from `execute`." if lowest is None else "Keep only that airport and day."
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
        result = sensor.poke({})
        require_asked(api)
        if len(api.requests) > 5:
            raise NotYet(
                "one poke kept asking the API. Look once and return: the base class does the waiting."
            )
        if bool(result) != (count >= minimum):
            raise NotYet(
                f"the sensor {'ended its wait' if result else 'went on waiting'}. Compare with `>=`."
            )
        if result and (not isinstance(result, PokeReturnValue) or result.xcom_value != count):
            raise NotYet(
                f"later tasks would not get {count}. Make it the `xcom_value` of a `PokeReturnValue`."
            )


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
        "The task resumes at the first event. Yield it after the `for` loop, not inside it.",
    ],
    done="It survives being rebuilt, takes turns with other triggers, and fires once.",
)
def all_days_trigger(trigger_class: Any) -> None:
    days = ["2013-02-04", "2013-02-05", "2013-02-06"]
    api = fresh_api()
    api.hold_back(days[1], requests=2)
    trigger = rebuilt(trigger_class, days=days, weather_conn_id=CONN_ID, poke_interval=0.01)

    def is_due(event: object) -> bool:
        if not isinstance(event, TriggerEvent):
            raise NotYet(f"The trigger yielded `{brief(event)}`. Wrap it in a `TriggerEvent`.")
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
    for sensor_class, fault in FAULTY.items():
        if passes(test, sensor_class):
            raise NotYet(f"Your test passes a sensor that {fault}")
