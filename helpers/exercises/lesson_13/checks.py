"""Each check talks to a weather API of its own, so the lesson's record of requests is left alone."""

import json
import os
from contextlib import suppress
from itertools import islice
from typing import Any
from unittest.mock import patch

import requests
from airflow.sdk import BaseHook, Connection
from requests.adapters import HTTPAdapter, Retry

from helpers.checker import NotYet, exercise, trying
from helpers.lab import current_lab
from helpers.services.weather_api import WeatherApi

CONN_ID = "check_weather"
MOST_ATTEMPTS = 10


def fresh_api() -> WeatherApi:
    return current_lab().weather_api(CONN_ID)


def with_wrong_password(api: WeatherApi) -> str:
    """The id of a connection that reaches the API and is refused."""
    os.environ["AIRFLOW_CONN_CHECK_REFUSED"] = json.dumps(api.connection() | {"password": "not-the-password"})
    return "check_refused"


class CappedServer:
    """Serves the rows 0, 1, 2... and never more than `cap` of them in a page."""

    def __init__(self, total: int, cap: int) -> None:
        self.rows, self.cap, self.requests = [{"row": number} for number in range(total)], cap, 0

    def get_page(self, offset: int, limit: int) -> dict[str, Any]:
        self.requests += 1
        if self.requests > len(self.rows) + 10:
            raise NotYet("the loop did not stop. Does the offset move on, and does the loop end at `total`?")
        return {"results": self.rows[offset:][: min(limit, self.cap)], "total": len(self.rows)}


@exercise(
    hints=[
        "You ask for 50 rows and 20 arrive. At which offset does the next page start?",
        "Move the offset on by what arrived, not by what you asked for.",
        'The number of rows that arrived is `len(page["results"])`.',
    ],
    done="The next page starts where this one ended, whatever you asked for.",
)
def capped_pages(every_row: Any) -> None:
    for total, cap, batch_size in [(130, 20, 50), (60, 100, 30), (7, 3, 5), (0, 20, 50)]:
        server = CappedServer(total, cap)
        with trying(f"For {total} rows, asked for {batch_size} at a time and sent at most {cap} at a time"):
            rows = list(islice(every_row(server.get_page, batch_size), 10 * total + 1))
            if len(rows) < total:
                raise NotYet(
                    f"only {len(rows)} came out. A short page does not mean that the rows have ended, "
                    "and the next offset must not jump over rows that never arrived."
                )
            if rows != server.rows:
                raise NotYet(f"{len(rows)} came out, and some were repeated or out of order.")
            if server.requests > total // min(cap, batch_size) + 2:
                raise NotYet(f"the loop made {server.requests} requests. Keep asking for `batch_size` rows.")


@exercise(
    hints=[
        "`__init__` should keep the id and nothing that needs a lookup.",
        "Make `connection` a `cached_property`, so that the first use looks it up.",
        "Set `self._session = None` in `__init__`. In `get_conn`, make the session only while it is `None`.",
    ],
    done="Nothing happens until the first call, and nothing happens twice.",
)
def lazy_hook(hook_class: Any) -> None:
    api = fresh_api()
    with patch.object(Connection, "get", wraps=Connection.get) as lookup:
        hook = hook_class(CONN_ID)
        if lookup.called:
            raise NotYet("Making the hook looked its connection up. In `__init__`, store only the id.")
        answers = [hook.is_up() for _ in range(3)]
    if answers != [True] * 3 or [request.status for request in api.requests] != [200] * 3:
        raise NotYet(f"Three calls of `is_up` should each ask the API and give `True`. They gave {answers}.")
    if lookup.call_count > 1:
        raise NotYet(f"Three calls of `is_up` made {lookup.call_count} lookups. Keep the first one's result.")
    if hook.get_conn() is not hook.get_conn():
        raise NotYet("Each call of `get_conn` still makes a new session. Keep the first one on `self`.")
    if hook_class(with_wrong_password(api)).is_up():
        raise NotYet(
            "A second hook, whose connection has a wrong password, got in with the first hook's login. "
            "Keep the connection and the session on `self`, not on the class."
        )


def attempts(policy: Retry, status: int, failures: int) -> tuple[list[int], float]:
    """The statuses that one request meets under the policy, and the seconds for which it would pause."""
    api = fresh_api()
    api.fail(times=failures, status=status)
    with (
        requests.Session() as session,
        patch("time.sleep") as sleep,
        suppress(requests.exceptions.RetryError),
    ):
        session.mount("http://", HTTPAdapter(max_retries=policy))
        session.get(f"http://{api.host}:{api.port}/health", auth=(api.login, api.password), timeout=30)
    return [request.status for request in api.requests], sum(call.args[0] for call in sleep.call_args_list)


@exercise(
    hints=[
        "`total` counts the retries, not the first attempt. `status_forcelist` names the statuses to retry.",
        "`backoff_factor` makes the pauses, and doubles them as the failures go on.",
    ],
    done="Passing failures are retried with growing pauses, and the rest fail at once.",
)
def retry_policy(policy: Any) -> None:
    if not isinstance(policy, Retry):
        raise NotYet(f"`policy` should be a `Retry`, and yours is of type `{type(policy).__name__}`.")
    for status in (429, 500, 502, 503, 504):
        statuses, paused = attempts(policy, status, failures=3)
        with trying(f"When the API answered {status} three times"):
            if statuses[-1] != 200:
                cause = "Is it in `status_forcelist`?" if len(statuses) == 1 else "`total` is too small."
                raise NotYet(f"the session gave up at attempt {len(statuses)}. {cause}")
            if not paused:
                raise NotYet("the session never paused between attempts. Give it a `backoff_factor`.")
    for status in (400, 401, 403, 404):
        if len(attempts(policy, status, failures=1)[0]) > 1:
            raise NotYet(f"A request that got {status} was repeated. The same request would get it again.")
    if len(attempts(policy, 503, failures=MOST_ATTEMPTS)[0]) > MOST_ATTEMPTS:
        raise NotYet(
            f"The session was still trying after {MOST_ATTEMPTS} failures. Give it a smaller `total`."
        )


class HookUnderTest(BaseHook):
    """Has what the exercise promises: `get_conn()` and `base_url`."""

    def __init__(self, conn_id: str) -> None:
        super().__init__()
        self.conn_id = conn_id

    @property
    def base_url(self) -> str:
        connection = self.get_connection(self.conn_id)
        return f"http://{connection.host}:{connection.port}"

    def get_conn(self) -> requests.Session:
        connection, session = self.get_connection(self.conn_id), requests.Session()
        session.auth = (str(connection.login), str(connection.password))
        return session


def require_outcome(test_connection: Any, conn_id: str, works: bool, advice: str) -> str:
    """Try one connection, and return the answer's message."""
    match test_connection(HookUnderTest(conn_id)):
        case (bool(passed), str(message)) if passed == works:
            return message
        case (bool(passed), str()):
            raise NotYet(f"the test said `{passed}`. {advice}")
        case other:
            raise NotYet(f"the test returned `{other!r}`. It should return a pair: a `bool` and a `str`.")


@exercise(
    hints=[
        'Making a session contacts nobody. Send a request to `hook.base_url + "/health"`.',
        "A 401 is an answer like any other until you call `raise_for_status()`.",
        "Put everything, `get_conn()` too, inside `try`, and return `False, str(error)` from `except`.",
    ],
    done="A test is worth something only if it makes a real request and can fail.",
)
def honest_test(test_connection: Any) -> None:
    api = fresh_api()
    with trying("With a sound connection"):
        require_outcome(test_connection, CONN_ID, True, "Is the path `/health`?")
    with trying("With a wrong password"):
        advice = "Look at the answer's status." if api.requests else "It never sent the API a request."
        refused = require_outcome(test_connection, with_wrong_password(api), False, advice)
    with trying("With the API out of service"):
        api.fail(times=MOST_ATTEMPTS)
        failing = require_outcome(test_connection, CONN_ID, False, "Any error status means that it failed.")
    with trying("With a connection id that is not defined"):
        missing = require_outcome(test_connection, "check_undefined", False, "The lookup failed.")
    if len({refused, failing, missing}) < 3:
        raise NotYet("Different faults gave the same message. Pass the error's own text on.")


@exercise(
    hints=[
        "`connection.extra_dejson` is a dict. In a URI, every value in it is text.",
        "`.get(name, 100)` gives 100 only when the key is missing, not when its value is `None`.",
        'Try `int(connection.extra_dejson.get("batch_size") or 100)`.',
    ],
    done="The argument wins, then the connection, then the default, however the connection was written.",
)
def batch_size_from_extra(choose_batch_size: Any) -> None:
    cases = [
        (None, None, 100, "That is the default."),
        (None, '{"batch_size": 40}', 40, "Read it from `extra_dejson`."),
        (10, '{"batch_size": 40}', 10, "The argument wins."),
        (100, '{"batch_size": 40}', 100, "The argument wins, even when it equals the default."),
        (None, '{"batch_size": "25"}', 25, "A URI holds every extra as text."),
        (None, '{"batch_size": null}', 100, "An empty field is there, with the value `None`."),
    ]
    for argument, extra, expected, advice in cases:
        with trying(f"For the argument `{argument}` and the extra `{extra}`"):
            size = choose_batch_size(
                argument, Connection(conn_id="weather", conn_type="weather", extra=extra)
            )
            if size != expected or not isinstance(size, int):
                raise NotYet(f"the size should be `{expected}`, and yours is `{size!r}`. {advice}")
