"""Checks for lesson 12."""

from typing import Any
from urllib.parse import urlsplit

from airflow.providers.http.hooks.http import HttpHook
from airflow.providers.http.sensors.http import HttpSensor
from airflow.sdk.exceptions import AirflowSensorTimeout
from requests import Response
from tenacity import RetryError

from helpers.checker import NotYet, exercise, trying
from helpers.common.dates import DAYS
from helpers.exercises._sensors import poke_once, require_production_times, sensor_in_a_dag
from helpers.exercises._slips import USE_THE_ID, error_from
from helpers.exercises._support import as_airflow_reads, brief, require_type
from helpers.exercises.lesson_12._traffic import watched
from helpers.lab import current_lab, register
from helpers.services.weather_api import WeatherApi

CONN_ID = "check_weather"
BASE_URLS = ("https://data.example.org", "https://data.example.org:8443/v2", "http://localhost:8080/api/")
ASKED_WAIT = 4


def _fresh_api() -> WeatherApi:
    return current_lab().weather_api(CONN_ID)


def _require_a_request(api: WeatherApi) -> None:
    if not api.requests:
        raise NotYet(f"no request reached the server that `conn_id` leads to. {USE_THE_ID}")


@exercise(
    hints=[
        "Return JSON: it needs no percent-encoding, and its type cannot be mistaken for a protocol.",
        "Look again at the four URLs above. Which field can hold a protocol and a path?",
        "Put the whole base URL in `host`, port included, and leave `port` out.",
    ],
    done="A whole base URL in `host`, with `port` left empty, is right for every address.",
)
def http_connection(answer: Any) -> None:
    login, password = "etl", "2024/tulip#"
    for base_url in BASE_URLS:
        with trying(f"For `{base_url}` and a password with `/` and `#` in it"):
            connection = as_airflow_reads(answer(base_url, login, password))
            if (connection.login, connection.password) != (login, password):
                raise NotYet("the `login` and `password` fields do not hold what was given.")
            hook = HttpHook(http_conn_id=connection.conn_id)
            _require_url(hook.url_from_endpoint("weather"), base_url, connection.port)
            if connection.conn_type != "http":
                raise NotYet(f"the type was `{connection.conn_type}`. `HttpOperator` needs it to be `http`.")


def _require_url(url: str, base_url: str, port: int | None) -> None:
    expected = base_url.rstrip("/") + "/weather"
    if url.replace(":443/", "/") == expected:
        return
    if url.startswith("http:") and expected.startswith("https:"):
        raise NotYet(f"the hook would call `{url}`, and send the password unencrypted.")
    misplaced = port and urlsplit(url).port != port
    cause = "It adds `port` after all that `host` holds." if misplaced else "Keep every part of the base URL."
    raise NotYet(f"the hook would call `{url}`, not `{expected}`. {cause}")


@exercise(
    hints=[
        "Ask in a loop, and add each page's `results` to one list.",
        "The number of rows that you have so far is the next `offset`.",
        "Stop when you have `total` rows, or when a page comes back empty.",
    ],
    done="Count what you were sent, not what you asked for: a server may send a shorter page.",
)
def fetch_all_weather(answer: Any) -> None:
    for start, end in [("2013-02-03", "2013-02-03"), (DAYS[0], DAYS[-1]), ("2013-03-01", "2013-03-02")]:
        api = _fresh_api()
        days = [day for day in DAYS if start <= day <= end]
        expected = [(day, hour, at) for day in days for hour in range(24) for at in ("EWR", "JFK", "LGA")]
        with trying(f"From {start} to {end}"):
            with watched(len(expected) // 5 + 10, "Does `offset` grow by a page, and does the loop end?"):
                rows = answer(CONN_ID, start, end)
            _require_a_request(api)
            _require_rows(rows, expected)


def _require_rows(rows: Any, expected: list[tuple[str, int, str]]) -> None:
    require_type(rows, list, "a list of rows")
    if not all(isinstance(row, dict) and "origin" in row for row in rows):
        raise NotYet("the list holds pages, not rows. Extend it with each page's `results`.")
    found = [(row.get("weather_date"), row.get("hour"), row["origin"]) for row in rows]
    if len(set(found)) < len(found):
        raise NotYet("some rows came twice. Move `offset` on by the number of rows in the page.")
    if len(found) != len(expected):
        raise NotYet(
            f"you returned {len(found)} rows of {len(expected)}. Is a page missed, perhaps the last?"
        )
    if found != expected:
        raise NotYet(f"the rows are not the API's, in its order. The first was `{brief(found[0])}`.")


@exercise(
    hints=[
        "Catch `HttpErrorException`. Its `http_status_code` says whether to go on, and `retry_after` when.",
        "`retry_after` is `None` when the server named no time, so have a pause of your own for that.",
        "Loop three times: return on success, `raise` unless it is 429 or 500 and up, else sleep. Then try once more.",
    ],
    done="It retries only what waiting can cure, as slowly as the server asks, and not for ever.",
)
def get_patiently(answer: Any) -> None:
    with trying("When the server answers 500, 502 and 503, and then recovers"):
        api = _fresh_api()
        for status in (500, 502, 503):
            api.fail(status=status)
        _require_success(answer)
        _require_a_request(api)
    with trying(f"After a 429 that asks for a wait of {ASKED_WAIT} seconds"):
        _fresh_api().rate_limit(retry_after=ASKED_WAIT)
        first, second, *_ = _require_success(answer)
        if second - first < ASKED_WAIT:
            raise NotYet("you tried again sooner than that. The wait is in the error's `retry_after`.")
    with trying("When the server keeps answering 503"):
        _fresh_api().fail(times=10)
        _require_error(answer, 4, "Four attempts are the most.")
    for status in (401, 404):
        with trying(f"When the server answers {status}"):
            _fresh_api().fail(times=10, status=status)
            _require_error(answer, 1, "Another attempt cannot cure that, so raise it at once.")


def _require_success(answer: Any) -> list[float]:
    with watched(4, "Return as soon as one succeeds.") as times:
        response = answer(CONN_ID, "health")
    require_type(response, Response, "the response")
    if not response.ok:
        raise NotYet(f"you returned a response with the status {response.status_code}. Try again instead.")
    return times


def _require_error(answer: Any, attempts: int, advice: str) -> None:
    with watched(10, advice) as times:
        error = error_from(answer, CONN_ID, "health")
    if len(times) > attempts:
        raise NotYet(f"you made {len(times)} attempts. {advice}")
    if isinstance(error, RetryError):
        raise NotYet("tenacity's `RetryError` came out in place of the server's error. Set `reraise`.")
    if error is None:
        raise NotYet(
            "no error was raised, so the task would go on without its data. Let the last one through."
        )


@exercise(
    hints=[
        "Start from the sensor in `daily_weather`. It already tells an empty page from a full one.",
        "Your list of allowed codes replaces the default one. And which mode gives its slot back?",
        'Add `response_error_codes_allowlist=["404", "429", "503"]` and `mode="reschedule"`, and lengthen both times.',
    ],
    done='Name the errors that mean "not yet". Any other should still stop the run and tell someone.',
)
def steady_weather_sensor(answer: Any) -> None:
    _fresh_api()
    sensor = sensor_in_a_dag(HttpSensor, answer, CONN_ID)
    if not all(isinstance(code, str) for code in sensor.response_error_codes_allowlist):
        raise NotYet(
            'The allowed codes must be texts, such as `"503"`: the sensor compares them with a message.'
        )
    with trying("For a day that has rows"):
        _require_outcome(answer, CONN_ID, "passed", "")
    with trying("For a day that has no rows yet, when other days have"):
        _fresh_api().hold_back("2013-02-03")
        _require_outcome(
            answer, CONN_ID, "kept waiting", "Ask for `{{ ds }}`, and check the response's `total`."
        )
    for status in (503, 429, 404):
        with trying(f"When the server answers {status}"):
            _fresh_api().fail(status=status)
            _require_outcome(answer, CONN_ID, "kept waiting", "List that code among the allowed ones.")
    with trying("With a wrong password"):
        wrong = register(
            "check_wrong_password", {**_fresh_api().connection(), "password": "not-the-password"}
        )
        _require_outcome(answer, wrong, "failed", "Allow only the three codes, and hide no other error.")
    _require_a_long_wait(sensor)


def _require_a_long_wait(sensor: HttpSensor) -> None:
    require_production_times(sensor)
    if sensor.soft_fail:
        raise NotYet("After six hours the sensor would be skipped, and nobody told. Leave out `soft_fail`.")
    if sensor.mode != "reschedule":
        cause = (
            "With a `response_check`, `deferrable` is ignored."
            if sensor.deferrable
            else "Look at its `mode`."
        )
        raise NotYet(f"The sensor would hold a slot for the whole wait. {cause}")


def _require_outcome(answer: Any, conn_id: str, expected: str, advice: str) -> None:
    sensor = sensor_in_a_dag(HttpSensor, answer, conn_id)
    sensor.soft_fail = False  # A skip would hide whether it had timed out.
    run = poke_once(sensor, "2013-02-03")
    if run.states[sensor.task_id] == "success":
        outcome = "passed"
    else:
        timed_out = isinstance(run.errors.get(sensor.task_id), AirflowSensorTimeout)
        outcome = "kept waiting" if timed_out else "failed"
    if outcome != expected:
        cause = advice or (
            run.why_failed() if outcome == "failed" else "Look at its query and `response_check`."
        )
        raise NotYet(f"the sensor {outcome}, and should have {expected}. {cause}")
