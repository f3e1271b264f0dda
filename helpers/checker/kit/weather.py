"""A weather API to try an answer on. What the answer sent is observed there, in `requests`."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from socketserver import BaseRequestHandler, TCPServer
from typing import Any

from helpers.checker.exercise import NotYet, stop_the_answer
from helpers.checker.kit.check_services import fresh_service
from helpers.lab import current_lab, register
from helpers.services.weather_api import WeatherApi

CONN_ID = "check_weather"


def fresh_api(also_as: str | None = None) -> WeatherApi:
    """The API behind `CONN_ID`, with nothing held back and no request recorded."""
    return fresh_service(current_lab().weather_api, CONN_ID, also_as)


def spoiled_connection(api: WeatherApi, **changes: Any) -> str:
    """The id of a connection to `api` with some fields changed, such as its password."""
    return register("check_spoiled", api.connection() | changes)


@contextmanager
def before_each_request(api: WeatherApi, action: Callable[[], None]) -> Iterator[None]:
    """Have the server call `action` as each request arrives, after any action that it already has."""
    earlier = api.before_each_request

    def both() -> None:
        if earlier:
            earlier()
        action()

    api.before_each_request = both
    try:
        yield
    finally:
        api.before_each_request = earlier


@contextmanager
def at_most_requests(api: WeatherApi, most: int, advice: str) -> Iterator[None]:
    """Stop an answer at once when it sends more requests than a right one could."""

    def count() -> None:
        if len(api.requests) >= most:
            stop_the_answer(NotYet(f"your code was still going after {most} requests. {advice}"))

    with before_each_request(api, count):
        yield


@contextmanager
def server_that_hangs_up(api: WeatherApi) -> Iterator[tuple[str, list[object]]]:
    """The id of a connection whose requests fail with no status, and a list that grows with each of them."""
    callers: list[object] = []

    class HangUp(BaseRequestHandler):
        def handle(self) -> None:
            callers.append(self.client_address)

    with TCPServer((api.host, 0), HangUp) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield spoiled_connection(api, port=server.server_address[1]), callers
        finally:
            server.shutdown()
