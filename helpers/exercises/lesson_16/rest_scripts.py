"""The checks of the two functions that call Airflow's REST API."""

import json
from typing import Any

import requests

from helpers.checker import NotYet, exercise, trying
from helpers.checker.kit.flights import Flights
from helpers.checker.kit.refusals import require_refusal
from helpers.checker.kit.values import brief, require_type
from helpers.checker.kit.weather import fresh_api
from helpers.exercises.lesson_16.lent_session import Body, LentSession, lent_session
from helpers.services.live_airflow.rest import reason_of

CLEARED_FIELDS = ("host", "port", "schema", "login", "extra", "description")
CAUSES: dict[tuple[str | None, int], str] = {
    ("POST", 409): "`POST` only creates.",
    ("PATCH", 400): "Is the id in the path the body's `connection_id`?",
    ("PATCH", 404): "`PATCH` only updates, at the body's own id.",
}
NOT_RAISED = "Airflow refused the body and your function raised nothing. The deploy would look fine."


def weather_body(conn_id: str) -> Body:
    """A connection that passes its test."""
    return fresh_api().connection() | {"connection_id": conn_id, "conn_type": "weather"}


@exercise(
    hints=[
        "Keep the response to the `POST`, and look at its `status_code` before you raise.",
        "409 means that the id exists. Only then use `api.patch`, with `None` for each field that the body lacks.",
        "Let one variable hold whichever response came last, and call `raise_for_status()` on it at the end.",
    ],
    done="The script can run at every deploy, and no task ever finds the connection missing.",
)
def put_connection(answer: Any) -> None:
    bare = {"connection_id": "check_put", "conn_type": "http"}
    details = {"port": 81, "schema": "https", "login": "etl", "extra": '{"a": 1}', "description": "Old"}
    full = bare | details | {"host": "old.invalid", "password": "an-old-password"}
    with lent_session([]) as api:
        with trying("For a new id"):
            require_stored(answer, api, full)
        api.must_stay = "check_put"
        for change, body in (
            ("a new host", bare | {"host": "new.invalid"}),
            ("more fields", full),
            ("another `extra`", full | {"extra": '{"b": 2}'}),
            ("no host", bare),
            ("a new type and password", weather_body("check_put")),
        ):
            with trying(f"For an id that exists, with {change}"):
                require_stored(answer, api, body)
        with trying("For a second new id"):
            require_stored(answer, api, weather_body("check_put.other-id"))
        for situation, conn_id in (("a new id", "check_refused"), ("an id that exists", "check_put")):
            with trying(f"For {situation}, with the port `eighty`"):
                body = full | {"connection_id": conn_id, "port": "eighty"}
                require_refusal(answer, api, body, otherwise=NOT_RAISED)
        with trying("When the `PATCH` was answered with 422"):
            api.spoils_updates = True
            require_refusal(answer, api, dict(full), otherwise=NOT_RAISED)


def require_stored(answer: Any, api: LentSession, body: Body) -> None:
    try:
        answer(api, dict(body))
    except requests.HTTPError as error:
        if error.response is None:
            raise
        raise NotYet(explained(error.response)) from None
    response = api.own.get(f"/connections/{body['connection_id']}")
    if not response.ok:
        raise NotYet(f"Airflow had no connection `{body['connection_id']}` afterwards.")
    for field in ("conn_type", *CLEARED_FIELDS):
        require_field(field, response.json()[field], body.get(field))
    if body["conn_type"] == "weather":  # Airflow never shows a password, so only a test can tell.
        test = api.own.call("POST", "/connections/test", json={"connection_id": body["connection_id"]})
        if not test["status"]:
            raise NotYet("the stored connection failed its test. Does the body's password reach Airflow?")


def require_field(field: str, found: Any, wanted: Any) -> None:
    if wanted is None:
        if found not in (None, "", "{}"):
            raise NotYet(
                f"the stored {field} is `{found}`, though the body has none. "
                "A `PATCH` keeps a field unless you send `None` for it."
            )
    elif (json.dumps(json.loads(found)) if found and field == "extra" else found) != wanted:
        raise NotYet(f"the stored {field} is `{found}`, not `{wanted}`. The body has to reach Airflow.")


def explained(response: requests.Response) -> str:
    """What Airflow said to a request that it refused."""
    status = response.status_code
    if cause := CAUSES.get((response.request.method, status)):
        return f"Airflow answered {status}. {cause}"
    question = " Is the whole body sent, with `json=`?" if status == 422 else ""
    return f"Airflow answered {status}, with `{reason_of(response)}`.{question}"


READ_STATUS = "A failed test also answers 200. Does your function go by its `status`?"
# What is special about some ids, the ids, and advice for a wrong result.
ID_TRIALS: tuple[tuple[str, list[str], str], ...] = (
    ("a working connection", ["check_good"], "Only those that fail belong in the list."),
    ("a wrong password", ["check_wrong_password"], READ_STATUS),
    ("an unknown id", ["check_absent"], "Airflow answers 404 for it, and it counts as broken."),
    ("a connection with a faulty extra", ["check_wrong_extra"], READ_STATUS),
    ("a working connection of another type", ["check_sqlite"], "Each hook words its own message."),
    (
        "four ids at once",
        ["check_absent", "check_wrong_password", "check_good", "check_wrong_extra"],
        "Does it go on to the end of the list?",
    ),
    ("no ids", [], ""),
)
WORKING = ("check_good", "check_sqlite")


@exercise(
    hints=[
        'For each id, post `{"connection_id": conn_id}` to `/connections/test`.',
        "A failed test answers 200 with `status` false. An unknown id answers 404, with no `status` at all.",
        'A connection works when `response.ok and response.json()["status"]`.',
    ],
    done="Run it after a deploy. A test is only as good as its hook's: "
    "`HttpHook` posts to the base URL, which a healthy API may refuse.",
)
def broken_connections(answer: Any) -> None:
    stored = [
        weather_body("check_good"),
        weather_body("check_wrong_password") | {"password": "not-the-password"},
        weather_body("check_wrong_extra") | {"extra": '{"page_size": 500}'},
        {"connection_id": "check_sqlite", "conn_type": "sqlite", "host": str(Flights().path)},
    ]
    with lent_session(stored) as api:
        for situation, conn_ids, advice in ID_TRIALS:
            with trying(f"For {situation}"):
                api.responses.clear()
                found = answer(api, list(conn_ids))
                require_type(found, list, "a list of ids")
                expected = [conn_id for conn_id in conn_ids if conn_id not in WORKING]
                if sorted(map(repr, found)) != sorted(map(repr, expected)):
                    cause = cause_of(found, conn_ids, api.responses) or advice
                    raise NotYet(f"the result was `{brief(found)}`, not `{expected}`. {cause}".strip())


def cause_of(found: list[Any], conn_ids: list[str], responses: list[requests.Response]) -> str | None:
    """A cause of a wrong result that shows in the result itself, or in what Airflow answered."""
    for response in responses:
        if response.status_code in (400, 422):
            return (
                f"Airflow answered {response.status_code} and tested nothing. "
                'To test a stored connection, send only its id: `json={"connection_id": conn_id}`.'
            )
    if not all(isinstance(item, str) and item in conn_ids for item in found):
        return f"The list may hold only ids out of `{conn_ids}`, which this call was given."
    return None
