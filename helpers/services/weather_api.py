"""An HTTP API that serves the course's weather by date range, in pages, behind a login.

It is a thread of the kernel, so it has no process or file to leave behind.
"""

import csv
import hmac
import json
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from typing import Any

from flask import Flask, Response, abort, request
from werkzeug.exceptions import HTTPException
from werkzeug.serving import WSGIRequestHandler

from helpers.common.course_files import DATA
from helpers.common.dates import course_day
from helpers.common.errors import LabError
from helpers.common.redaction import new_credential
from helpers.services.process import HOST
from helpers.services.wsgi import loopback_server

DEFAULT_LIMIT = 50
LARGEST_LIMIT = 100
COLUMN_TYPES: dict[str, Callable[[str], Any]] = {
    "hour": int,
    **dict.fromkeys(("temp", "wind_speed", "wind_gust", "precip", "visib"), float),
}


@dataclass(frozen=True)
class Request:
    """What the API was sent, and the status that it answered with."""

    method: str
    path: str
    query: dict[str, str]
    headers: dict[str, str] = field(repr=False)  # They hold the login.
    status: int
    time: float = field(default=0, repr=False, compare=False)  # By the API's `clock`.


@dataclass
class Hold:
    """How much longer a day stays unpublished."""

    requests_left: float
    until: float
    readings_shown: int

    def hides_once_more(self, now: float) -> bool:
        self.requests_left -= 1
        return self.requests_left >= 0 and now < self.until


class WeatherApi:
    """Reach it with `host`, `port`, `login` and `password`. `requests` lists what it was sent."""

    host = HOST
    login = "etl"

    def __init__(self) -> None:
        self.password = new_credential()
        self.requests: list[Request] = []
        self.clock: Callable[[], float] = time.monotonic
        self.before_each_request: Callable[[], None] | None = None
        self.change_reading: Callable[[dict[str, Any]], dict[str, Any]] = dict  # Applied as each is served.
        self._refusals: deque[tuple[int, str, dict[str, str]]] = deque()
        self._holds: dict[str, Hold] = {}
        self._lock = threading.Lock()
        self._server = loopback_server(self._application(), QuietHandler)
        self.port = self._server.port
        self._thread = threading.Thread(target=self._server.serve_forever, args=[0.1], daemon=True)
        self._thread.start()

    def __repr__(self) -> str:
        return f"<Weather API at {self.host}:{self.port}, login {self.login}>"

    def connection(self) -> dict[str, Any]:
        return {
            "conn_type": "http",
            "schema": "http",
            "host": self.host,
            "port": self.port,
            "login": self.login,
            "password": self.password,
        }

    def fail(self, times: int = 1, status: int = 503, retry_after: int | None = None) -> None:
        """Answer the next `times` requests that log in with an error, and perhaps the seconds to wait."""
        if not 400 <= status <= 599:
            raise LabError(f"An error's status is from 400 to 599, and {status} is not.")
        headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
        self._refusals.extend([(status, "The weather service failed.", headers)] * times)

    def rate_limit(self, times: int = 1, retry_after: int = 1) -> None:
        """Answer the next `times` requests that log in with 429, and the seconds to wait."""
        self._refusals.extend([(429, "Too many requests.", {"Retry-After": str(retry_after)})] * times)

    def hold_back(
        self, day: str | date, requests: int | None = None, seconds: float | None = None, *, all_but: int = 0
    ) -> None:
        """Leave out a day's rows for so many requests or seconds, whichever ends first, or for ever.

        `all_but` is how many of its earliest rows are published meanwhile.
        """
        self._holds[course_day(day)] = Hold(
            math.inf if requests is None else requests,
            math.inf if seconds is None else self.clock() + seconds,
            all_but,
        )

    def reset(self) -> None:
        with self._lock:
            self.requests.clear()
            self.clock, self.before_each_request = time.monotonic, None
            self.change_reading = dict
            self._refusals.clear()
            self._holds.clear()

    def stop(self) -> None:
        if self._thread.is_alive():
            self._server.shutdown()
            self._thread.join()

    def _application(self) -> Flask:
        application = Flask(__name__, static_folder=None)
        application.json.sort_keys = False  # type: ignore[attr-defined]
        application.before_request(self._refusal)
        application.add_url_rule("/health", "health", lambda: {"status": "ok"})
        application.add_url_rule("/weather", "weather", self._page)
        application.register_error_handler(HTTPException, lambda error: _error(error.code, error.description))
        application.after_request(self._record)
        return application

    def _refusal(self) -> Response | None:
        """The answer to a request that has no right login, or that a lesson asked us to refuse."""
        if watcher := self.before_each_request:
            watcher()
        if not self._is_logged_in():
            return _error(401, "Wrong or missing login.", {"WWW-Authenticate": 'Basic realm="weather"'})
        with self._lock:
            return _error(*self._refusals.popleft()) if self._refusals else None

    def _is_logged_in(self) -> bool:
        sent = request.authorization
        if sent is None or sent.type != "basic" or sent.username != self.login:
            return False
        return hmac.compare_digest((sent.password or "").encode(), self.password.encode())

    def _page(self) -> dict[str, Any]:
        start, end = _day_parameter("start"), _day_parameter("end")
        if end < start:
            abort(400, "end must not be before start.")
        offset = _number_parameter("offset", 0, range(10**9))
        limit = _number_parameter("limit", DEFAULT_LIMIT, range(1, LARGEST_LIMIT + 1))
        with self._lock:
            rows = [row for day in _weather() if start <= day <= end for row in self._published(day)]
        results = [self.change_reading(row) for row in rows[offset:][:limit]]
        return {"results": results, "offset": offset, "limit": limit, "total": len(rows)}

    def _published(self, day: str) -> list[dict[str, Any]]:
        hold = self._holds.get(day)
        return (
            _weather()[day][: hold.readings_shown]
            if hold and hold.hides_once_more(self.clock())
            else _weather()[day]
        )

    def _record(self, response: Response) -> Response:
        sent = (request.method, request.path, request.args.to_dict(), dict(request.headers))
        self.requests.append(Request(*sent, response.status_code, self.clock()))
        return response


class QuietHandler(WSGIRequestHandler):
    def log(self, *arguments: Any) -> None:
        """Log nothing, since it would land in whichever cell is running."""


@cache
def _weather() -> dict[str, list[dict[str, Any]]]:
    """Each day's rows, typed, with None for a missing value."""
    days: dict[str, list[dict[str, Any]]] = {}
    with open(DATA / "weather.csv", encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            typed = {name: COLUMN_TYPES.get(name, str)(text) if text else None for name, text in row.items()}
            days.setdefault(row["weather_date"], []).append(typed)
    return days


def _error(status: int, message: str, headers: dict[str, str] | None = None) -> Response:
    return Response(json.dumps({"error": message}), status, headers, mimetype="application/json")


def _day_parameter(name: str) -> str:
    if day := request.args.get(name, type=date.fromisoformat):
        return day.isoformat()
    abort(400, f"{name} must be a day, such as 2013-02-08.")


def _number_parameter(name: str, default: int, allowed: range) -> int:
    number = request.args.get(name, type=int) if name in request.args else default
    if number is None or number not in allowed:
        abort(400, f"{name} must be a whole number from {allowed[0]} to {allowed[-1]}.")
    return number
