"""A weather API to try an answer on. What the answer sent is observed there, in `requests`."""

from collections.abc import Iterator
from contextlib import contextmanager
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
def at_most_requests(api: WeatherApi, most: int, advice: str) -> Iterator[None]:
    """Stop an answer at once when it sends more requests than a right one could."""

    def count() -> None:
        if len(api.requests) >= most:
            stop_the_answer(NotYet(f"your code was still going after {most} requests. {advice}"))

    api.before_each_request = count
    try:
        yield
    finally:
        api.before_each_request = None
