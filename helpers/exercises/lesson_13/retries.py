"""The exercise on a session's `Retry`, which is tried on real requests with its pauses skipped."""

from contextlib import suppress
from http import HTTPStatus
from typing import Any

import requests
from requests.adapters import HTTPAdapter, Retry
from urllib3.exceptions import ConnectTimeoutError, HTTPError, ProtocolError, SSLError

from helpers.checker.exercise import NotYet, exercise, trying
from helpers.checker.kit.pauses import pauses_skipped
from helpers.checker.kit.weather import fresh_api
from helpers.common.errors import describe, learners_frames

MOST_ATTEMPTS = 10
PASSING_FAULTS = (429, 500, 502, 503, 504)
MAY_PASS = (408, 409, 423, 425, 429)  # Of the 4xx statuses, these do not say that the request is wrong.
WRONG_REQUESTS = [status.value for status in HTTPStatus if 400 <= status < 500 and status not in MAY_PASS]
FAULTS_WITH_NO_STATUS = {
    "a server that never answers": ConnectTimeoutError,
    "a server that hangs up": ProtocolError,
    "a bad certificate": SSLError,
}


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
    try:
        require_patience(policy)
        require_limits(policy)
    except (TypeError, ValueError, AttributeError) as error:  # `Retry` takes any value, and fails in use.
        if learners_frames(error):
            raise
        raise NotYet(
            f"The session could not use your policy: {describe(error)}. Is each option of the right type?"
        ) from None


def require_patience(policy: Retry) -> None:
    for status in PASSING_FAULTS:
        with trying(f"When the API answered {status} three times"), pauses_skipped() as clock:
            if (made := attempts(policy, status, failures=3)) <= 3:
                raise NotYet(f"the session gave up at attempt {made}.{why_it_gave_up(policy, status)}")
            if not sum(clock.pauses):
                advice = "Look at `backoff_max`." if policy.backoff_factor else "Give it a `backoff_factor`."
                raise NotYet(f"the session never paused between attempts. {advice}")


def require_limits(policy: Retry) -> None:
    with pauses_skipped():
        for status in WRONG_REQUESTS:
            if attempts(policy, status, failures=1) > 1:
                raise NotYet(
                    f"A request that got {status} was repeated. The same request would get it again."
                )
        if attempts(policy, 503, failures=MOST_ATTEMPTS) > MOST_ATTEMPTS:
            raise NotYet(
                f"The session was still trying after {MOST_ATTEMPTS} failures. "
                "`total` limits the retries, which come on top of the first attempt."
            )
    for fault, error in FAULTS_WITH_NO_STATUS.items():
        if not gives_up(policy, error()):
            raise NotYet(
                f"With {fault}, the session would go past {MOST_ATTEMPTS} attempts. "
                f"`total` limits every kind of failure. Yours is `{policy.total}`, "
                "and the retries come on top of the first attempt."
            )


def attempts(policy: Retry, status: int, failures: int) -> int:
    """How often one request is sent to an API that fails so many times."""
    api = fresh_api()
    api.fail(times=failures, status=status)
    with requests.Session() as session, suppress(requests.exceptions.RetryError):
        session.mount("http://", HTTPAdapter(max_retries=policy))
        session.get(f"http://{api.host}:{api.port}/health", auth=(api.login, api.password), timeout=30)
    return len(api.requests)


def why_it_gave_up(policy: Retry, status: int) -> str:
    """A sentence on the option that is at fault, or nothing."""
    if policy.allowed_methods and "GET" not in policy.allowed_methods:
        return " The hook sends `GET` requests, and your `allowed_methods` leaves them out."
    if status not in policy.status_forcelist:
        return f" The number {status} is not in `status_forcelist`."
    for option in ("total", "status"):
        if (retries := getattr(policy, option)) is not None and retries < 3:
            return f" `{option}` is too small."
    return ""


def gives_up(policy: Retry, error: HTTPError) -> bool:
    """Whether the policy stops in time when every attempt ends in the error."""
    try:
        for _ in range(MOST_ATTEMPTS):
            policy = policy.increment("GET", "/health", error=error)
    except HTTPError:
        return True
    return False
