"""The exercise on a hook that keeps one connection and one session."""

from typing import Any
from unittest.mock import patch

import requests
from airflow.sdk import BaseHook

from helpers.checker.exercise import NotYet, exercise, trying
from helpers.checker.kit.lookups import watching_lookups
from helpers.checker.kit.values import brief
from helpers.checker.kit.weather import CONN_ID, fresh_api, spoiled_connection
from helpers.services.weather_api import WeatherApi

CALLS = 3
ON_SELF = "Keep the connection and the session on `self`, not on the class."


@exercise(
    hints=[
        "A `cached_property` runs when it is first read. Where is `connection` first read?",
        "An attribute set in the body of a class belongs to all of its objects at once.",
        "Build the URL in `is_up`, and make the session in `__init__` or at the first call of `get_conn`.",
    ],
    done="Nothing happens until the first call, and nothing happens twice.",
)
def lazy_hook(hook_class: Any) -> None:
    if not isinstance(hook_class, type) or not hasattr(hook_class, "is_up"):
        raise NotYet("The answer should be a class with the method `is_up`.")
    api = fresh_api()
    with watching_lookups() as lookups:
        hooks = [
            hook_class(conn_id) for conn_id in (CONN_ID, CONN_ID, spoiled_connection(api, password="no"))
        ]
    if lookups:
        raise NotYet("Making the hook looked its connection up. `__init__` must not read the connection.")
    trials = [
        ("With the right login", True),
        ("For a second hook with the same id", True),
        ("For another hook, with a wrong password", False),
    ]
    sessions: list[object] = []
    for hook, (situation, is_up) in zip(hooks, trials, strict=True):
        with trying(situation):
            sessions.append(session_after_calls(hook, api, is_up, taken=sessions))


def session_after_calls(hook: Any, api: WeatherApi, is_up: bool, taken: list[object]) -> object:
    """Call a new hook several times, and return the one session that it uses. Other hooks have those `taken`."""
    api.requests.clear()
    has_get_conn = getattr(type(hook), "get_conn", BaseHook.get_conn) is not BaseHook.get_conn
    with (
        watching_lookups() as lookups,
        patch.object(requests.Session, "send", autospec=True, side_effect=requests.Session.send) as send,
    ):
        answers = [hook.is_up() for _ in range(CALLS)]
        kept = [hook.get_conn() for _ in range(2) if has_get_conn]
    used = [call.args[0] for call in send.call_args_list]
    if any(session in taken for session in used):
        raise NotYet(f"two hooks share a session, so one could log in as the other. {ON_SELF}")
    statuses = [request.status for request in api.requests if request.path == "/health"]
    if len(statuses) != CALLS:
        raise NotYet(
            f"{CALLS} calls of `is_up` should send {CALLS} requests to `/health` at the API that `conn_id` names, "
            f"and it got {len(statuses)}."
        )
    if not lookups:
        raise NotYet(f"the hook made no lookup of its own, so it would miss a changed password. {ON_SELF}")
    if answers != [is_up] * CALLS:
        raise NotYet(
            f"the API answered {statuses}, and `is_up` gave `{brief(answers)}`. It should give `{is_up}` each time."
        )
    if len(lookups) > 1:
        raise NotYet(f"one hook made {len(lookups)} lookups. Keep the first one's result.")
    if kept and kept[0] is not kept[1]:
        raise NotYet("each call of `get_conn` makes a new session. Keep the first one on `self`.")
    if len({id(session) for session in kept + used}) != 1:
        raise NotYet("`is_up` did not use the session that the hook keeps. Send through `get_conn()`.")
    return (kept + used)[0]
