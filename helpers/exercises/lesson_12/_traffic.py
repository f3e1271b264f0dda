"""Watches an answer's requests, so that an endless loop is stopped and a pause costs the learner no time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from requests import Session

from helpers.checker import NotYet


class _Endless(BaseException):
    """Not an Exception, which a loop of retries would catch."""


@contextmanager
def watched(most_requests: int, advice: str) -> Iterator[list[float]]:
    """Yield the times at which requests are sent, on a clock that `time.sleep` moves forward at once."""
    times: list[float] = []
    pauses: list[float] = []
    real_send = Session.send

    def send(session: Session, request: Any, **options: Any) -> Any:
        if len(times) == most_requests:
            raise _Endless
        times.append(time.monotonic() + sum(pauses))
        return real_send(session, request, **options)

    try:
        with patch.object(Session, "send", send), patch("time.sleep", pauses.append):
            yield times
    except _Endless:
        raise NotYet(f"your code was still going after {most_requests} requests. {advice}") from None
