"""Each check talks to a weather API of its own, so the lesson's record of requests is left alone."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import cycle, islice
from typing import Any
from unittest.mock import patch

import requests
from airflow.sdk import BaseHook, Connection
from requests.adapters import HTTPAdapter, Retry
from urllib3.exceptions import ConnectTimeoutError, HTTPError, ProtocolError

from helpers.checker import NotYet, exercise, trying
from helpers.exercises._support import brief, require_type
from helpers.lab import current_lab
from helpers.services.weather_api import WeatherApi

CONN_ID = "check_weather"
MOST_ATTEMPTS = 10


def fresh_api() -> WeatherApi:
    return current_lab().weather_api(CONN_ID)


def with_wrong(api: WeatherApi, **fields: object) -> str:
    """The id of a connection that is the API's but for these fields."""
    os.environ["AIRFLOW_CONN_CHECK_WRONG"] = json.dumps(api.connection() | fields)
    return "check_wrong"


def watching_requests() -> Any:
    """A patch that records each request's session and options, and lets the request through."""
    return patch.object(requests.Session, "send", autospec=True, side_effect=requests.Session.send)


class CappedServer:
    """Serves the rows 0, 1, 2... in pages that are cut to each of `caps` in turn."""

    def __init__(self, total: int, caps: list[int]) -> None:
        self.rows, self.caps, self.requests = [{"row": number} for number in range(total)], cycle(caps), 0

    def get_page(self, offset: int, limit: int) -> dict[str, Any]:
        self.requests += 1
        if self.requests > len(self.rows) + 10:
            raise NotYet("the loop did not stop. Does the offset move on, and does the loop end at `total`?")
        return {"results": self.rows[offset:][: min(limit, next(self.caps))], "total": len(self.rows)}


@exercise(
    hints=[
        "You ask for 50 rows and 20 arrive. At which offset does the next page start?",
        "Move the offset on by what arrived, not by what you asked for.",
        'The number of rows that arrived is `len(page["results"])`.',
    ],
    done="The next page starts where this one ended, whatever you asked for.",
)
def capped_pages(every_row: Any) -> None:
    cases = [(130, [20], 50), (60, [100], 30), (7, [3], 5), (90, [20, 5], 50), (0, [20], 50)]
    for total, caps, page_size in cases:
        server, sent = CappedServer(total, caps), " or ".join(map(str, caps))
        with trying(f"For {total} rows, asked for {page_size} at a time and sent at most {sent} at a time"):
            result = every_row(server.get_page, page_size)
            require_type(result, Iterable, "rows")
            rows = list(islice(result, 10 * total + 1))
            if strays := [row for row in rows if row not in server.rows]:
                raise NotYet(
                    f"`{brief(strays[0])}` came out, which is not a row. Use `yield from` on `results`."
                )
            if len(rows) < total:
                raise NotYet(
                    f"only {len(rows)} came out. A short page does not mean that the rows have ended, "
                    "and the next offset must not jump over rows that never arrived."
                )
            if rows != server.rows:
                raise NotYet(f"{len(rows)} came out, and some were repeated or out of order.")
            if server.requests > total // min(*caps, page_size) + 2:
                raise NotYet(f"the loop made {server.requests} requests. Keep asking for `page_size` rows.")


@exercise(
    hints=[
        "A `cached_property` runs when it is first read. Where is `connection` first read?",
        "An attribute set in the body of a class belongs to all of its objects at once.",
        "Build the URL in `is_up`, and make the session in `__init__` or at the first call of `get_conn`.",
    ],
    done="Nothing happens until the first call, and nothing happens twice.",
)
def lazy_hook(hook_class: Any) -> None:
    api = fresh_api()
    with patch.object(Connection, "get", wraps=Connection.get) as lookup, watching_requests() as send:
        hook = hook_class(CONN_ID)
        if lookup.called:
            raise NotYet("Making the hook looked its connection up. `__init__` must not read the connection.")
        answers = [hook.is_up() for _ in range(3)]
    if answers != [True] * 3:
        raise NotYet(
            f"Three calls of `is_up` gave {brief(answers)}, though the API is up and the login is right."
        )
    if len(api.requests) != 3:
        raise NotYet(
            f"Three calls of `is_up` should send three requests to the API that `conn_id` names, "
            f"and it got {len(api.requests)}."
        )
    if lookup.call_count > 1:
        raise NotYet(f"Three calls of `is_up` made {lookup.call_count} lookups. Keep the first one's result.")
    require_own_session(hook, hook_class(with_wrong(api, password="not-the-password")), send.call_args_list)


def require_own_session(hook: Any, refused: Any, sent: list[Any]) -> None:
    """`hook` has made the requests in `sent`, and `refused` is a second hook, with a wrong password."""
    session = hook.get_conn()
    if hook.get_conn() is not session:
        raise NotYet("Each call of `get_conn` makes a new session. Keep the first one on `self`.")
    if any(call.args[0] is not session for call in sent):
        raise NotYet("`is_up` did not use the session that the hook keeps. Send through `get_conn()`.")
    if refused.get_conn() is session or refused.is_up():
        raise NotYet(
            "Two hooks with different passwords share a session or a login, so one can log in as the other. "
            "Keep the connection and the session on `self`, not on the class."
        )


def gives_up(policy: Retry, error: HTTPError) -> bool:
    """Whether the policy stops in time when every attempt ends in the error, with no status at all."""
    try:
        for _ in range(MOST_ATTEMPTS + 1):  # One more lets `status=3` keep the default `total` of 10.
            policy = policy.increment("GET", "/health", error=error)
    except HTTPError:
        return True
    return False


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
        "`backoff_factor` makes a pause before each retry but the first, and doubles it each time.",
    ],
    done="Passing failures are retried with growing pauses, and the rest fail at once.",
)
def retry_policy(policy: Any) -> None:
    if not isinstance(policy, Retry):
        raise NotYet(f"`policy` should be a `Retry`, and yours is of type `{type(policy).__name__}`.")
    if policy.allowed_methods and "GET" not in policy.allowed_methods:
        raise NotYet("The hook sends GET requests, and your `allowed_methods` leaves them out.")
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
    if not all(gives_up(policy, error) for error in (ConnectTimeoutError(), ProtocolError())):
        raise NotYet(
            f"With a server that never answers, the session would go past {MOST_ATTEMPTS} attempts. "
            "`total` limits every kind of failure."
        )


class HookUnderTest(BaseHook):
    """Has the parts of the lesson's `SimpleWeatherHook` that a test may use."""

    def __init__(self, weather_conn_id: str) -> None:
        super().__init__()
        self.weather_conn_id = weather_conn_id

    @property
    def connection(self) -> Connection:
        return self.get_connection(self.weather_conn_id)

    @property
    def base_url(self) -> str:
        return f"http://{self.connection.host}:{self.connection.port}"

    def get_conn(self) -> requests.Session:
        session = requests.Session()
        session.auth = (str(self.connection.login), str(self.connection.password))
        return session

    def get(self, path: str, **query: Any) -> Any:
        response = self.get_conn().get(self.base_url + path, params=query, timeout=30)
        response.raise_for_status()
        return response.json()


def require_outcome(test_connection: Any, conn_id: str, works: bool, advice: str) -> str:
    """Try one connection, and return the answer's message."""
    match test_connection(HookUnderTest(conn_id)):
        case (bool(passed), str(message)) if passed == works:
            return message
        case (bool(passed), str(message)):
            raise NotYet(f"the test said `{passed}`, with the message `{brief(message)}`. {advice}")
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
    with trying("With a sound connection"), watching_requests() as send:
        advice = "Ask for `/health` through the hook's session, which has the login."
        require_outcome(test_connection, CONN_ID, True, advice)
        if any(call.kwargs.get("timeout") is None for call in send.call_args_list):
            raise NotYet("the request had no `timeout`, so a silent server would hold the test for ever.")
    with trying("With a wrong password"):
        advice = "Look at the answer's status." if api.requests else "It never sent the API a request."
        refused = require_outcome(
            test_connection, with_wrong(api, password="not-the-password"), False, advice
        )
    with trying("With the API out of service"):
        api.fail(times=MOST_ATTEMPTS)
        failing = require_outcome(test_connection, CONN_ID, False, "Any error status means that it failed.")
    with trying("With a connection id that is not defined"):
        missing = require_outcome(test_connection, "check_undefined", False, "The lookup failed.")
    with (
        trying("With a server that cannot be reached"),
        patch("requests.Session.send", side_effect=requests.ConnectionError("Connection refused")),
    ):
        require_outcome(test_connection, CONN_ID, False, "The request got no answer.")
    if len({refused, failing, missing}) < 3:
        raise NotYet("Different faults gave the same message. Pass the error's own text on.")


@exercise(
    hints=[
        "`connection.extra_dejson` is a dict. In a URI, every value in it is text.",
        "`.get(name, 100)` gives 100 only when the key is missing, not when its value is `None`.",
        'Try `int(connection.extra_dejson.get("page_size") or 100)`.',
    ],
    done="The argument wins, then the connection, then the default, however the connection was written.",
)
def page_size_from_extra(choose_page_size: Any) -> None:
    cases = [
        (None, None, 100, "That is the default."),
        (None, '{"page_size": 40}', 40, "Read it from `extra_dejson`."),
        (10, '{"page_size": 40}', 10, "The argument wins."),
        (100, '{"page_size": 40}', 100, "The argument wins, even when it equals the default."),
        (None, '{"page_size": "25"}', 25, "A URI holds every extra as text."),
        (None, '{"page_size": null}', 100, "An empty field is there, with the value `None`."),
    ]
    for argument, extra, expected, advice in cases:
        with trying(f"For the argument `{argument}` and the extra `{extra}`"):
            size = choose_page_size(argument, Connection(conn_id="weather", conn_type="weather", extra=extra))
            require_type(size, (int, str), "an `int`")  # Text has advice of its own.
            if size != expected:
                raise NotYet(f"the size should be `{expected}`, and yours is `{size!r}`. {advice}")
