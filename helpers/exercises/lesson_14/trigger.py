"""The exercise on a trigger, which is rebuilt and run as a triggerer would, with each of its days late in turn."""

import inspect
from typing import Any

from airflow.sdk import serde
from airflow.triggers.base import BaseTrigger, TriggerEvent

from helpers.checker.exercise import NotYet, exercise, stop_the_answer, trying
from helpers.checker.kit.event_loop import Triggerer
from helpers.checker.kit.lookups import watching_lookups
from helpers.checker.kit.values import brief
from helpers.checker.kit.weather import CONN_ID, fresh_api
from helpers.common.errors import describe
from helpers.exercises.lesson_14.tasks import require_subclass

DAYS = ("2013-02-04", "2013-02-11", "2013-02-06")
# The late day, the poke interval, and the seconds of pausing after which the day appears.
WAITS = [(DAYS[1], 2, 5), (DAYS[0], 600, 7000), (DAYS[2], 45, 100)]
MOST_REQUESTS = 100
PAUSE = "Await `asyncio.sleep(self.poke_interval)` between looks."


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
    require_subclass(trigger_class, BaseTrigger)
    if missing := sorted(trigger_class.__abstractmethods__):
        raise NotYet(f"The trigger needs the method `{missing[0]}`.")
    for late_day, interval, late_by in WAITS:
        wait = Wait(late_day, late_by)
        trigger = rebuilt(trigger_class, days=list(DAYS), weather_conn_id=CONN_ID, poke_interval=interval)
        if not inspect.isasyncgenfunction(trigger.run):
            raise NotYet("`run` must be an `async def` that hands its event over with `yield`, not `return`.")
        with trying(f"With `poke_interval={interval}`, and one of three days {late_by} seconds late"):
            wait.triggerer.run(trigger, wait.judge_event)
            if not wait.has_fired:
                raise NotYet("the trigger ended without firing. It should yield one event.")
            if wait.paused() > 2 * late_by + 5 * interval:
                raise NotYet(f"the trigger paused for {wait.paused():g} seconds before it fired. {PAUSE}")


def rebuilt(trigger_class: Any, **arguments: Any) -> Any:
    """The triggerer's copy of a trigger."""
    with watching_lookups() as lookups:
        trigger = trigger_class(**arguments)
    if lookups:
        raise NotYet(
            "`__init__` looked a connection up, which would block the triggerer. Leave that to `run`."
        )
    match trigger.serialize():
        case (str(), dict(serialized)):
            pass
        case other:
            raise NotYet(f"`serialize` returned `{brief(other)}`, not a path and a dict of arguments.")
    # Only text and numbers are compared: the days may come back in another order or container.
    lost = [
        name
        for name, value in arguments.items()
        if name not in serialized
        or (isinstance(serialized[name], str | int | float) and serialized[name] != value)
    ]
    if lost:
        raise NotYet(f"The triggerer's copy would not get your `{'` or `'.join(lost)}`. Look at `serialize`.")
    try:
        serde.serialize(serialized)
    except TypeError as error:
        raise NotYet(f"Airflow could not store what `serialize` returned: {describe(error)}") from None
    return trigger_class(**serialized)


class Wait:
    """An API that publishes one day only when the trigger has paused for `late_by` seconds."""

    def __init__(self, late_day: str, late_by: float) -> None:
        self.late_day, self.late_by = late_day, late_by
        self.api = fresh_api()
        self.api.hold_back(late_day)
        self.api.before_each_request = self.publish_when_due
        self.triggerer = Triggerer(self.api)
        self.requests_too_early = 0
        self.has_fired = False

    def paused(self) -> float:
        return sum(self.triggerer.pauses)

    def publish_when_due(self) -> None:
        if self.paused() >= self.late_by:
            self.api.hold_back(self.late_day, requests=0)
        else:
            self.requests_too_early += 1
        if len(self.api.requests) < MOST_REQUESTS:
            return
        if self.paused() >= self.late_by:
            what = "and went on asking when every day was there. Does its loop end?"
        elif self.paused():
            what = f"with only {self.paused():g} seconds of pauses in all. {PAUSE}"
        else:
            what = f"without a pause. {PAUSE}"
        stop_the_answer(NotYet(f"the trigger sent {MOST_REQUESTS} requests {what}"))

    def judge_event(self, event: object) -> None:
        if not isinstance(event, TriggerEvent):
            raise NotYet(f"the trigger yielded `{brief(event)}`. Wrap it in a `TriggerEvent`.")
        if self.has_fired:
            raise NotYet("the trigger fired a second time. It should yield one event and end.")
        queries = [request.query for request in self.api.requests[self.requests_too_early :]]
        if not any(query.get("start", "") <= self.late_day <= query.get("end", "") for query in queries):
            raise NotYet(
                f"the trigger fired before it had seen every day published: {self.late_day} was the late one. "
                "The task resumes at the first event."
            )
        named = event.payload.get("days") if isinstance(event.payload, dict) else None
        if isinstance(named, list | tuple) and len(named) != len(DAYS):  # Any other payload will do.
            raise NotYet(f"the event's `days` was `{brief(named)}`, and the trigger was given {list(DAYS)}.")
        self.has_fired = True
