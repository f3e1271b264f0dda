"""The exercise on `test_connection`, which is tried on each way in which a connection can be wrong."""

from collections.abc import Iterator
from itertools import combinations, count
from typing import Any

import requests
from airflow.sdk import BaseHook, Connection

from helpers.checker.exercise import NotYet, exercise, trying
from helpers.checker.kit.pauses import pauses_skipped
from helpers.checker.kit.values import brief
from helpers.checker.kit.weather import CONN_ID, at_most_requests, fresh_api, spoiled_connection
from helpers.exercises.lesson_13.faulty_servers import refusing_server, silent_server

MOST_REQUESTS = 30


class HookUnderTest(BaseHook):
    """The check's own version of the lesson's `SimpleWeatherHook`."""

    page_size = 100

    def __init__(self, weather_conn_id: str) -> None:
        super().__init__()
        self.weather_conn_id = weather_conn_id

    @property
    def connection(self) -> Connection:
        return self.get_connection(self.weather_conn_id)

    @property
    def base_url(self) -> str:
        return f"{self.connection.schema}://{self.connection.host}:{self.connection.port}"

    def get_conn(self) -> requests.Session:
        session = requests.Session()
        session.auth = (str(self.connection.login), str(self.connection.password))
        return session

    def get(self, path: str, **query: Any) -> Any:
        response = self.get_conn().get(self.base_url + path, params=query, timeout=30)
        response.raise_for_status()
        return response.json()

    def get_readings(self, start: str, end: str) -> Iterator[dict[str, Any]]:
        for offset in count(step=self.page_size):
            page = self.get("/weather", start=start, end=end, offset=offset, limit=self.page_size)
            if not page["results"]:
                return
            yield from page["results"]


@exercise(
    hints=[
        'Making a session contacts nobody. Send a request to `hook.base_url + "/health"`.',
        "A 401 is an answer like any other until you call `raise_for_status()`.",
        "Put everything, `get_conn()` too, inside `try`, and return `False, str(error)` from `except`.",
    ],
    done="A test is worth something only if it makes a real request and can fail.",
)
def honest_test(test_connection: Any) -> None:
    with pauses_skipped():
        require_success(test_connection)
        with refusing_server() as port:
            faults: dict[str, dict[str, Any]] = {
                "a wrong password": {"password": "not-the-password"},
                "the API out of service": {"status": 503},
                "a connection id that is not defined": {"conn_id": "check_undefined"},
                "a server that cannot be reached": {"port": port},
            }
            reasons = {fault: reason_given(test_connection, fault, **how) for fault, how in faults.items()}
        for status in (403, 404, 429, 500):
            reason_given(test_connection, f"an API that answers {status}", status=status)
        with silent_server() as port:
            reason_given(test_connection, "a server that never answers", port=port)
        reason_given(test_connection, "a misspelt protocol in the connection", schema="htp")
    for one, other in combinations(reasons, 2):
        if reasons[one] == reasons[other]:
            raise NotYet(
                f"With {one}, and with {other}, the test gave the same message, `{brief(reasons[one])}`. "
                "Pass the error's own text on."
            )
    with trying("After those failures"):
        require_success(test_connection)


def outcome(test_connection: Any, conn_id: str) -> tuple[bool, str]:
    match test_connection(HookUnderTest(conn_id)):
        case (bool(passed), str(message)):
            return passed, message
        case other:
            raise NotYet(
                f"the test returned `{brief(other)}`. It should return a pair: a `bool` and a `str`."
            )


def require_success(test_connection: Any) -> None:
    api = fresh_api()
    with trying("with a sound connection"):
        passed, message = outcome(test_connection, CONN_ID)
        if not passed:
            raise NotYet(f"the test said `False`, with the message `{message[:200]!r}`.")
        if not api.requests:
            raise NotYet("the test said `True`, but it never sent the API a request.")
        if not any(request.path == "/health" for request in api.requests):
            raise NotYet(f"the test asked for `{api.requests[0].path}`, not `/health`.")


def reason_given(test_connection: Any, fault: str, status: int = 0, conn_id: str = "", **fields: Any) -> str:
    """The message with which the test fails, given an error `status`, another id or a connection's wrong `fields`."""
    api = fresh_api()
    if status:
        api.fail(times=MOST_REQUESTS + 1, status=status)
    with trying(f"With {fault}"), at_most_requests(api, MOST_REQUESTS, "A test must give up."):
        passed, message = outcome(test_connection, conn_id or spoiled_connection(api, **fields))
        if passed:
            refused = [request.status for request in api.requests if request.status >= 400]
            advice = f" Look at the answer's status, which was {refused[-1]}." if refused else ""
            raise NotYet(f"the test said `True`, with the message `{brief(message)}`.{advice}")
        if not message.strip():
            raise NotYet("the test said `False`, and gave no reason.")
    return message
