"""The check of `get_patiently`. Its attempts are counted and timed at the server."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

from airflow.providers.http.exceptions import HttpErrorException
from requests import Response
from tenacity import RetryError

from helpers.checker import NotYet, exercise, trying
from helpers.checker.kit import weather
from helpers.checker.kit.pauses import Clock, pauses_skipped
from helpers.checker.kit.refusals import require_refusal
from helpers.checker.kit.values import require_type
from helpers.common.errors import describe
from helpers.services.weather_api import WeatherApi

Refusal = tuple[int, int | None]  # A status, and the seconds in its Retry-After header.

MOST_ATTEMPTS = 4
GIVE_UP_AFTER = 10  # Requests, after which a loop is taken to be endless.
BRIEF_FAULTS: list[list[Refusal]] = [
    [(500, None), (502, None), (503, None)],
    [(504, None), (501, None), (599, None)],
    [(429, None), (507, None), (520, None)],
    [(429, 4)],
    [(429, 45), (429, 2), (429, 130)],
    [(500, None), (503, 90), (429, 0)],
    [(429, 700)],
]
LASTING_FAULTS = [[503, 500, 429, 502], [429, 429, 429, 429]]
ENDING_IN_OTHER_ERRORS = [*([status] for status in (401, 404, 400, 403, 408, 409, 422, 431, 499)), [503, 404]]
RAISE_AT_ONCE = "Only a 429 or a status from 500 up is tried again, so raise this at once."
NO_ERROR = "no error was raised, so the task would go on without its data. Let the last one through."


@exercise(
    hints=[
        "Catch `HttpErrorException`. Its `http_status_code` says whether to go on, and `retry_after` when.",
        "`retry_after` is `None` when the server named no time, so have a pause of your own for that.",
        "Loop three times: return on success, `raise` unless it is 429 or 500 and up, else sleep. Then try once more.",
    ],
    done="It retries only what waiting can cure, as slowly as the server asks, and not for ever.",
)
def get_patiently(answer: Any) -> None:
    api = weather.fresh_api()
    with pauses_skipped() as clock:
        for refusals in BRIEF_FAULTS:
            with _refusing(api, clock, refusals):
                _require_response(_outlasting(answer, api, "health"), api, "health")
                _require_waits(api, refusals)
        endpoint = "weather?start=2013-02-03&end=2013-02-03"
        with _refusing(api, clock, [(503, None)]), trying(f"for the endpoint `{endpoint}`"):
            _require_response(_outlasting(answer, api, endpoint), api, endpoint)
        for statuses in LASTING_FAULTS:
            with _refusing(api, clock, [(status, None) for status in statuses], lasting=True):
                _require_last_error(answer, api, statuses[-1])
        for statuses in ENDING_IN_OTHER_ERRORS:
            with _refusing(api, clock, [(status, None) for status in statuses], lasting=True):
                _error_after(answer, weather.CONN_ID, api.requests, len(statuses), RAISE_AT_ONCE)
        with (
            trying("When the server hangs up without a status"),
            weather.server_that_hangs_up(api) as (conn_id, calls),
        ):
            _error_after(answer, conn_id, calls, 1, RAISE_AT_ONCE)


@contextmanager
def _refusing(
    api: WeatherApi, clock: Clock, refusals: list[Refusal], *, lasting: bool = False
) -> Iterator[None]:
    """A trial in which the server refuses in these ways. Then it recovers, unless the last one is `lasting`."""
    api.reset()
    api.clock = clock.now
    for status, wait in refusals:
        api.fail(status=status, retry_after=wait)
    if lasting:
        api.fail(times=GIVE_UP_AFTER, status=refusals[-1][0])
    answers = ", then ".join(
        str(status) if wait is None else f"{status} with a wait of {wait} seconds"
        for status, wait in refusals
    )
    with (
        trying(f"When the server answers {answers}" + ("" if lasting else ", and then recovers")),
        weather.at_most_requests(api, GIVE_UP_AFTER, "Does the loop end?"),
    ):
        yield


def _outlasting(answer: Any, api: WeatherApi, endpoint: str) -> Any:
    """What the answer returns, in a trial whose every refusal is one to try again after."""
    try:
        return answer(weather.CONN_ID, endpoint)
    except HttpErrorException as error:
        if not 0 < len(api.requests) < MOST_ATTEMPTS or api.requests[-1].status == 200:
            raise
        raise NotYet(
            f"you let the {error.http_status_code} through at attempt {len(api.requests)}. "
            "Try again after a 429 or any status from 500 up, until you have made four attempts."
        ) from None


def _require_response(response: Any, api: WeatherApi, endpoint: str) -> None:
    require_type(response, Response, "the response")
    if not api.requests:
        raise NotYet("no request reached the server that `conn_id` leads to.")
    if not response.ok:
        raise NotYet(f"you returned a response with the status {response.status_code}. Try again instead.")
    for request in api.requests:
        if (request.method, request.path) != ("GET", "/" + endpoint.partition("?")[0]):
            raise NotYet(f"the server was sent `{request.method} {request.path}`, not `GET /{endpoint}`.")
    if any(request.status == 200 for request in api.requests[:-1]):
        raise NotYet("you asked again after a request had succeeded. Return its response at once.")


def _require_waits(api: WeatherApi, refusals: list[Refusal]) -> None:
    for (status, wait), (refused, following) in zip(refusals, pairwise(api.requests), strict=False):
        if wait and (waited := following.time - refused.time) < wait:
            raise NotYet(
                f"you tried again {waited:.1f} seconds after the {status} that asked for {wait}. "
                "The wait is in the error's `retry_after`."
            )


def _require_last_error(answer: Any, api: WeatherApi, status: int) -> None:
    error = _error_after(answer, weather.CONN_ID, api.requests, MOST_ATTEMPTS, "Make four in all.")
    if not isinstance(error, HttpErrorException) or error.http_status_code != status:
        raise NotYet(
            f"`{describe(error)}` came out, not the last `HttpErrorException`, which was a {status}."
        )


def _error_after(answer: Any, conn_id: str, requests: list[Any], attempts: int, advice: str) -> BaseException:
    """The error that the answer must raise, after adding just so many attempts to `requests`."""
    error = require_refusal(answer, conn_id, "health", otherwise=NO_ERROR)
    if len(requests) != attempts:
        raise NotYet(f"you made {len(requests)} attempts, not {attempts}. {advice}")
    if isinstance(error, RetryError):
        raise NotYet("tenacity's `RetryError` came out in place of the server's error. Set `reraise`.")
    return error
