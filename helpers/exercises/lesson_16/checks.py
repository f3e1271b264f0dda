import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import requests
from airflow.providers.amazon.aws.hooks.s3 import S3Hook

from helpers.checker import NotYet, exercise, trying
from helpers.exercises._support import brief, require_type
from helpers.lab import current_lab
from helpers.services.live_airflow.rest import RestClient
from helpers.services.s3 import BUCKET

NEVER_LEFT = {"2013-02-08": 472, "2013-02-09": 393}
LONGEST_NAME = 300


@contextmanager
def own_client(*conn_ids: str) -> Iterator[RestClient]:
    """A client to lend to an answer. The connections that it was to work on are removed afterwards."""
    live = current_lab().running_airflow()
    with RestClient(live.url) as api:
        api.headers.update(live.api.headers)
        slip = NotYet("your function used `live.api`. Use the `api` that it is passed.")
        try:
            with patch.object(live.api, "request", side_effect=slip):
                yield api
        finally:
            for conn_id in conn_ids:
                live.api.delete(f"/connections/{conn_id}")


@exercise(
    hints=[
        "Keep the response to the `POST`, and look at its `status_code` before you raise.",
        "409 means that the id exists. Only then use `api.patch`, with `None` for each field that the body lacks.",
        "Let one variable hold whichever response came last, and call `raise_for_status()` on it at the end.",
    ],
    done="The script can run at every deploy, and no task ever finds the connection missing.",
)
def put_connection(answer: Any) -> None:
    first = {"connection_id": "check_put", "conn_type": "http", "host": "old.invalid"}
    details = {"port": 81, "schema": "https", "login": "etl", "extra": '{"a": 1}', "description": "Old"}
    with own_client("check_put") as api:
        methods: list[str | None] = []
        api.hooks["response"].append(lambda response, **_: methods.append(response.request.method))
        with trying("For a new id with no `conn_type`"):
            require_refusal(answer, api, {"connection_id": "check_put"})
        for situation, body in (
            ("For a new id", first | details),
            ("For an id that exists, with a new host", first | {"host": "new.invalid"}),
            ("For an id that exists, with more fields", first | details),
            ("For an id that exists, with no host", {"connection_id": "check_put", "conn_type": "aws"}),
        ):
            with trying(situation):
                require_stored(answer, api, body)
                if "DELETE" in methods:
                    raise NotYet("the connection was deleted first. A task could look for it in that moment.")
        with trying("For an id that exists, with the port `eighty`"):
            require_refusal(answer, api, first | {"port": "eighty"})


def require_stored(answer: Any, api: RestClient, body: dict[str, Any]) -> None:
    try:
        answer(api, dict(body))
    except requests.HTTPError as error:
        raise NotYet(refusal(error.response)) from None
    stored = api.get(f"/connections/{body['connection_id']}").json()
    for field, wanted in body.items():
        if field != "connection_id" and (found := stored.get(field)) != wanted:
            raise NotYet(f"the stored {field} is `{found}`, not `{wanted}`. The body has to reach Airflow.")
    for field in ("host", "port", "schema", "login", "extra", "description"):
        if field not in body and stored[field] not in (None, "", "{}"):
            raise NotYet(
                f"the stored {field} is `{stored[field]}`, though the body has none. "
                "A `PATCH` keeps a field unless you send `None` for it."
            )


def refusal(response: requests.Response) -> str:
    """What Airflow said to a request that it refused, and the likely cause."""
    causes = {
        400: "The id in the path must be the body's `connection_id`.",
        404: "`PATCH` only updates, at the body's own id.",
        409: "`POST` only creates.",
        422: "Send the body with `json=`, and call the id `connection_id`.",
    }
    return f"Airflow answered {response.status_code}. {causes.get(response.status_code, '')}".strip()


def require_refusal(answer: Any, api: RestClient, body: dict[str, Any]) -> None:
    try:
        answer(api, body)
    except Exception:
        return
    raise NotYet("Airflow refused the body and your function raised nothing. The deploy would look fine.")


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
    fields = current_lab().weather_api("check_weather").connection() | {"conn_type": "weather"}
    live = current_lab().running_airflow()
    cases = [
        ("a working connection", "check_good", False, "Only those that fail belong in the list."),
        ("a wrong password", "check_bad", True, "A failed test also answers 200: read its `status`."),
        ("an unknown id", "check_absent", True, "Airflow answers 404 for it, and it counts as broken."),
    ]
    live.add_connection("check_good", fields)
    live.add_connection("check_bad", fields | {"password": "not-the-password"})
    with own_client("check_good", "check_bad") as api:
        api.hooks["response"].append(require_understood)
        for situation, conn_id, is_broken, advice in cases:
            with trying(f"For {situation}"):
                require_ids(answer(api, [conn_id]), [conn_id] * is_broken, advice)
        with trying("For three ids at once"):
            found = answer(api, ["check_absent", "check_good", "check_bad"])
            require_ids(found, ["check_absent", "check_bad"], "Go on to the end of the list.")


def require_understood(response: requests.Response, **_: object) -> None:
    """A malformed request would otherwise pass for a broken connection."""
    if response.status_code in (400, 422):
        raise NotYet(
            f"Airflow answered {response.status_code} and tested nothing. "
            'To test a stored connection, send only its id: `json={"connection_id": conn_id}`.'
        )


def require_ids(found: Any, expected: list[str], advice: str) -> None:
    require_type(found, (list, tuple, set), "a list of ids")
    if sorted(found, key=str) != expected:
        raise NotYet(f"the result was `{brief(found)}`, not `{expected}`. {advice}")


@exercise(
    hints=[
        "Which place can both machines reach? The first function already reads from it.",
        "Write the rows to the bucket with `load_string`, and return the key. Read them with `read_key`.",
        "Put the day in the key, and pass `replace=True` so that the task can be retried.",
    ],
    done="The data goes through S3 and only its name through XCom, so the tasks can run anywhere.",
)
def hand_over(answer: Any) -> None:
    save, count = answer
    lake, hook = current_lab().s3("check_lake"), S3Hook("check_lake")
    for day in NEVER_LEFT:
        lake.deliver(day)
    sources = {key: hook.read_key(key, BUCKET) for key in hook.list_keys(BUCKET)}
    places = {}
    for day in NEVER_LEFT:
        with trying(f"For {day}"):
            places[day] = through_xcom(save("check_lake", day))
            if any(hook.read_key(key, BUCKET) != text for key, text in sources.items()):
                raise NotYet("the day's own file was overwritten. Use a key of your own.")
            if len(hook.list_keys(BUCKET)) == len(sources):
                raise NotYet(
                    "nothing new is in the bucket, so a second machine has no rows to read. "
                    "Save them there, with the `conn_id` that you are passed."
                )
            if list(places.values()).count(places[day]) > 1:
                raise NotYet(
                    "the rows went to the same place as the day before. Overlapping runs would mix them."
                )
    for day, expected in NEVER_LEFT.items():
        with trying(f"For {day}"):
            if (found := count("check_lake", places[day])) != expected:
                raise NotYet(f"`count_cancelled` gave `{brief(found)}`, not {expected}.")
    with trying("When the first task was retried"):
        save("check_lake", "2013-02-08")
    hook.delete_objects(BUCKET, [key for key in hook.list_keys(BUCKET) if key not in sources])
    with trying("With the saved rows removed from the bucket"):
        require_no_other_source(count, places["2013-02-08"], NEVER_LEFT["2013-02-08"])


def require_no_other_source(count: Any, place: Any, rows: int) -> None:
    try:
        found = count("check_lake", place)
    except Exception:
        return
    if found == rows:
        raise NotYet(f"`count_cancelled` still gave {rows}. It must read what the first task saved there.")


def through_xcom(value: object) -> Any:
    """The first task's result as the second receives it, on another machine."""
    if value is None:
        raise NotYet("`save_cancelled` returned `None`, so the second task cannot know where to look.")
    if isinstance(value, str | os.PathLike) and os.path.isfile(value):
        raise NotYet("the result names a file on this machine's disk. The next worker does not have it.")
    try:
        text = json.dumps(value)
    except TypeError:
        raise NotYet(f"the result was `{brief(value)}`. Return the object's name as plain text.") from None
    if len(text) > LONGEST_NAME:
        raise NotYet(
            "the result holds the rows themselves. XCom lives in the metadata database: pass a name."
        )
    return json.loads(text)
