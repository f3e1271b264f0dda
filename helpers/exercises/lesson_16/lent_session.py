"""The session that an answer is passed as `api`, and the connections that it finds in the live Airflow."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import requests

from helpers.checker.exercise import NotYet, stop_the_answer
from helpers.lab import current_lab
from helpers.services.live_airflow.rest import RestClient

Body = dict[str, Any]

# As at work, the list of connections is longer than its longest page, and the check's own come last.
FULL_PAGE = [{"connection_id": f"check_filler_{number}", "conn_type": "http"} for number in range(100)]


class LentSession(RestClient):
    """Like `live.api`, and it notes each response. `own` is a second session, for the check's requests."""

    def __init__(self, own: RestClient) -> None:
        super().__init__(own.base_url)
        self.headers.update(own.headers)
        self.own = own
        self.responses: list[requests.Response] = []
        self.must_stay: str | None = None  # An id that has to exist after every request.
        self.spoils_updates = False  # Empties the body of each `PATCH`, so that Airflow refuses it.

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        if self.spoils_updates and request.method == "PATCH":
            request.prepare_body(None, None, json={})
        response = super().send(request, **options)
        self.responses.append(response)
        may_have_deleted = response.ok and request.method != "GET"
        if self.must_stay and may_have_deleted and not self.own.get(f"/connections/{self.must_stay}").ok:
            stop_the_answer(
                NotYet("the connection was deleted first. A task could look for it in that moment.")
            )
        return response


@contextmanager
def lent_session(stored: list[Body]) -> Iterator[LentSession]:
    """A session with these connections stored. Afterwards they go, as does any other whose id starts `check_`."""
    live = current_lab().running_airflow()
    with RestClient(live.url) as own:
        own.headers.update(live.api.headers)
        try:
            _in_bulk(own, action="create", entities=FULL_PAGE + stored, action_on_existence="overwrite")
            with LentSession(own) as api, patch.object(live.api, "request", _refuse_the_lessons_session):
                yield api
        finally:
            conn_ids = [row["connection_id"] for row in own.each("/connections", "connections", limit=100)]
            _in_bulk(own, action="delete", entities=[name for name in conn_ids if name.startswith("check_")])


def _in_bulk(api: RestClient, **action: Any) -> None:
    api.call("PATCH", "/connections", json={"actions": [action]})


def _refuse_the_lessons_session(*_: object, **__: object) -> None:
    stop_the_answer(NotYet("your function used `live.api`. Use the `api` that it is passed."))
    raise KeyboardInterrupt  # Which `except Exception` lets through.
