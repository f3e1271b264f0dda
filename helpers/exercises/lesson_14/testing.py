"""The exercise in which the learner writes a test, which is run on a sound sensor and on faulty ones."""

import asyncio
import inspect
from typing import Any

from helpers.checker.exercise import NotYet, exercise, trying
from helpers.checker.kit.pauses import pauses_skipped
from helpers.checker.kit.refusals import refusal_by
from helpers.checker.kit.weather import fresh_api
from helpers.common.errors import learners_line
from helpers.exercises.lesson_14.sensors_to_test import FAULTY, Sound
from helpers.internals.kernel import event_loop_hidden


@exercise(
    hints=[
        'Make one with `sensor_class(task_id="wait", day=..., weather_conn_id="weather")`, and call `poke({})`.',
        "A sensor can be wrong in both directions, so test a day that is there and a day that is not.",
        "After `api.hold_back(day, requests=1)`, one sensor should say no and then yes.",
    ],
    done="Your test passes the sound sensor and catches all four faulty ones.",
)
def sensor_test(test: Any) -> None:
    with trying("On the sound sensor"):
        failure = failed_assert(test, Sound)
    if failure:
        raise NotYet(
            f"Your test fails a sound sensor, at `{learners_line(failure)}`. "
            "That sensor's `poke` sends one request, and is false only while its day is unpublished."
        )
    with trying("On a faulty sensor, which should fail an `assert`"):
        missed = [fault for sensor_class, fault in FAULTY.items() if not failed_assert(test, sensor_class)]
    if len(missed) == len(FAULTY):
        raise NotYet(
            "Your test passes every faulty sensor. Make a `sensor_class`, and `assert` on its `poke`."
        )
    if missed:
        raise NotYet(f"Your test passes a sensor that {missed[0]}")


def failed_assert(test: Any, sensor_class: type) -> BaseException | None:
    """The failure of one of the test's asserts, or None. Any other error is raised."""

    def run_test() -> None:
        api = fresh_api(also_as="weather")
        api.clock = clock.now  # So that skipped pauses count towards `hold_back(seconds=...)`.
        if inspect.iscoroutine(result := test(sensor_class, api)):
            with event_loop_hidden():
                asyncio.run(result)

    with pauses_skipped() as clock:
        error = refusal_by(run_test)
    if error is None or isinstance(error, AssertionError) or type(error).__name__ == "Failed":  # pytest's.
        return error
    raise error
