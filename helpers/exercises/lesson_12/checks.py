"""Checks for lesson 12."""

from functools import cache
from typing import Any
from urllib.parse import urlsplit

from airflow.providers.http.hooks.http import HttpHook
from airflow.providers.http.sensors.http import HttpSensor

from helpers.checker import NotYet, exercise, trying
from helpers.checker.kit import runs, weather
from helpers.checker.kit.pauses import pauses_skipped
from helpers.checker.kit.refusals import refusal_by
from helpers.checker.kit.trials import AWKWARD_TEXTS
from helpers.checker.kit.values import as_airflow_reads, brief, require_type
from helpers.common.dates import DAYS
from helpers.exercises.lesson_12.retries import get_patiently
from helpers.lab import register

__all__ = ["fetch_all_weather", "get_patiently", "http_connection", "steady_weather_sensor"]

BASE_URLS = (
    "https://data.example.org",
    "https://data.example.org:8443/v2",
    "http://localhost:8080/api/",
    "https://partners.example.com/Feeds/V2",
    "https://shop.example.net:8443",
    "http://tides.example.net/",
)
LOGINS = ("reports", "ops/east#1@example.org", 'CORP\\o"neil 5%')
# A range, and how many rows of its last day are published. With 28 and 29, a page ends at or just before the end.
RANGES = (
    ("2013-02-03", "2013-02-03", 72),
    (DAYS[0], DAYS[-1], 72),
    ("2013-03-01", "2013-03-02", 72),
    ("2013-02-05", "2013-02-06", 28),
    ("2013-02-10", "2013-02-11", 29),
    ("2013-01-30", "2013-02-02", 72),
)
ROWS_A_DAY = 72


@exercise(
    hints=[
        "Return JSON: it needs no percent-encoding, and its type cannot be mistaken for a protocol.",
        "Look again at the four URLs above. Which field can hold a protocol and a path?",
        "Put the whole base URL in `host`, port included, and leave `port` out.",
    ],
    done="The hook keeps the vendor's protocol, port and path, and Airflow can mask the password.",
)
def http_connection(answer: Any) -> None:
    for base_url in BASE_URLS:
        with trying(f"For `{base_url}`"):
            _require_connection(answer, base_url, "etl", "tulip-2024")
    for login, password in [
        *(("etl", text) for text in AWKWARD_TEXTS),
        *((name, " padded ") for name in LOGINS),
    ]:
        with trying(f"For the login `{login}` and the password `{password!r}`"):
            _require_connection(answer, BASE_URLS[1], login, password)


def _require_connection(answer: Any, base_url: str, login: str, password: str) -> None:
    connection = as_airflow_reads(answer(base_url, login, password))
    for field, given in [("login", login), ("password", password)]:
        if (found := getattr(connection, field)) != given:
            raise NotYet(f"the field `{field}` holds `{brief(found)}`, not what was given.")
    try:
        url = HttpHook(http_conn_id=connection.conn_id).url_from_endpoint("weather")
        _require_url(url, base_url, connection.port)
    except (ValueError, TypeError, AttributeError) as error:
        raise NotYet(f"the hook could not make a URL of your connection: {error}") from None
    if connection.conn_type != "http":
        raise NotYet(f"the type was `{connection.conn_type}`. `HttpOperator` needs it to be `http`.")


def _require_url(url: str, base_url: str, port: int | None) -> None:
    expected = base_url.rstrip("/") + "/weather"
    usual_port = ":443/" if expected.startswith("https:") else ":80/"
    if expected in (url, url.replace(usual_port, "/")):
        return
    if url.startswith("http:") and expected.startswith("https:"):
        raise NotYet(f"the hook would call `{url}`, and send the password unencrypted.")
    misplaced = port and f":{port}" in urlsplit(url).path
    cause = "It adds `port` after all that `host` holds." if misplaced else "Keep every part of the base URL."
    raise NotYet(f"the hook would call `{url}`, not `{expected}`. {cause}")


@exercise(
    hints=[
        "Ask in a loop, and add each page's `results` to one list.",
        "The number of rows that you have so far is the next `offset`.",
        "Stop when you have `total` rows, or when a page comes back empty.",
    ],
    done="A first page looks just like a whole answer, so always ask whether there is more.",
)
def fetch_all_weather(answer: Any) -> None:
    api, by_day = weather.fresh_api(), _rows_by_day()
    advice = "Does `offset` grow by a page, and does the loop end?"
    with pauses_skipped():
        for start, end, published in RANGES:
            api.reset()
            expected = [row for day in DAYS if start <= day <= end for row in by_day[day]]
            if published < ROWS_A_DAY:
                api.hold_back(end, all_but=published)
                del expected[published - ROWS_A_DAY :]
            with trying(f"From {start} to {end}"), weather.at_most_requests(api, len(expected) + 20, advice):
                _require_rows(answer(weather.CONN_ID, start, end), expected)
        with trying("When the server fails once, on the second request"):
            _require_all_rows_or_an_error(answer, [row for day in DAYS[:3] for row in by_day[day]])


@cache
def _rows_by_day() -> dict[str, list[dict[str, Any]]]:
    """What the API sends, when it is fresh."""
    hook = HttpHook(method="GET", http_conn_id=weather.CONN_ID)
    queries = {day: {"start": day, "end": day, "limit": ROWS_A_DAY} for day in DAYS}
    return {day: hook.run("weather", data=query).json()["results"] for day, query in queries.items()}


def _require_rows(rows: Any, expected: list[dict[str, Any]]) -> None:
    require_type(rows, list, "a list of rows")
    for row in rows:
        if isinstance(row, list) or (isinstance(row, dict) and "results" in row):
            raise NotYet("the list holds pages, not rows. Extend it with each page's `results`.")
        if not isinstance(row, dict):
            raise NotYet(f"the list holds `{brief(row)}`, which is not a row as the API sends it.")
    if len(rows) < len(expected):
        raise NotYet(f"you returned {len(rows)} rows of {len(expected)}. Is a page missed, perhaps the last?")
    if len(rows) > len(expected):
        twice = " Some came twice." if len(set(map(repr, rows))) < len(rows) else ""
        raise NotYet(f"you returned {len(rows)} rows, and the range has {len(expected)}.{twice}")
    for index, (row, wanted) in enumerate(zip(rows, expected, strict=True)):
        for field in {**wanted, **row}:
            if field not in row or field not in wanted:
                raise NotYet(f"your rows and the API's differ in having the field `{field}`.")
            if row[field] != wanted[field]:
                raise NotYet(
                    f"the row at index {index} has `{brief(row[field])}` for `{field}`, and the API's has "
                    f"`{wanted[field]!r}`. Keep the rows as they come, in their order."
                )


def _require_all_rows_or_an_error(answer: Any, expected: list[dict[str, Any]]) -> None:
    api, results = weather.fresh_api(), []

    def fail_the_second() -> None:
        if len(api.requests) == 1:
            api.fail()

    with weather.before_each_request(api, fail_the_second):
        refusal_by(lambda: results.append(answer(weather.CONN_ID, DAYS[0], DAYS[2])))
    if results and results[0] != expected:
        raise NotYet("you returned without all the rows, and raised no error to say so. Let it through.")


@exercise(
    hints=[
        "Start from the sensor in `daily_weather`. It already tells an empty page from a full one.",
        "Your list of allowed codes replaces the default one. And which mode gives its slot back?",
        'Add `response_error_codes_allowlist=["404", "429", "503"]` and `mode="reschedule"`, and lengthen both times.',
    ],
    done='Name the errors that mean "not yet". Any other should still stop the run and tell someone.',
)
def steady_weather_sensor(answer: Any) -> None:
    weather.fresh_api()
    sensor = runs.only_task(HttpSensor, answer, weather.CONN_ID)
    if not all(isinstance(code, str) for code in sensor.response_error_codes_allowlist):
        raise NotYet(
            'The allowed codes must be texts, such as `"503"`: the sensor compares them with a message.'
        )
    for day in ("2013-02-03", "2013-02-12"):
        with trying(f"In the run for {day}"):
            running, context = runs.ready_to_execute(sensor, day)
            runs.require_connection(running, "http_conn_id", weather.CONN_ID)
            _require_waiting_for_rows(running, context, day)
    for status in (503, 429, 404):
        with trying(f"When the server answers {status}"):
            weather.fresh_api().fail(times=20, status=status)
            runs.require_outcome(running, context, "kept waiting", "Is that code among the allowed ones?")
    with trying("With a wrong password"):
        register(weather.CONN_ID, weather.fresh_api().connection() | {"password": "not-the-password"})
        runs.require_outcome(
            running, context, "failed", "The server answered 401, which waiting will not cure."
        )
    runs.require_a_long_wait(sensor)
    if sensor.mode != "reschedule":
        cause = (
            "With a `response_check`, `deferrable` is ignored."
            if sensor.deferrable
            else "Look at its `mode`."
        )
        raise NotYet(f"The sensor would hold a slot for the whole wait. {cause}")


def _require_waiting_for_rows(sensor: HttpSensor, context: Any, day: str) -> None:
    advice = "Look at its query and its `response_check`."
    weather.fresh_api()
    with trying("when the day has all its rows"):
        runs.require_outcome(sensor, context, "passed", advice)
    weather.fresh_api().hold_back(day)
    with trying("when the day has no rows yet, and other days have"):
        runs.require_outcome(sensor, context, "kept waiting", advice)
    weather.fresh_api().hold_back(day, all_but=3)
    with trying("when the day has its first three rows"):
        runs.require_outcome(sensor, context, "passed", advice)
