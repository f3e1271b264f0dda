import json
import os
import secrets
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from airflow.providers.postgres.hooks.postgres import PostgresHook
from airflow.sdk.log import redact
from psycopg import OperationalError

from helpers import logs
from helpers.checker import NotAttempted, NotYet, exercise, is_blank, trying
from helpers.exercises._support import brief, require_type
from helpers.internals.kernel import forget_backends
from helpers.lab import current_lab

ROTATED = "check_rotation"


@contextmanager
def only_backend(class_path: str = "", **arguments: str) -> Iterator[None]:
    """Set aside the backend that the lesson has chosen, which a check must not depend on."""
    os.environ["AIRFLOW__SECRETS__BACKEND"] = class_path
    os.environ["AIRFLOW__SECRETS__BACKEND_KWARGS"] = json.dumps(arguments)
    forget_backends()
    try:
        yield
    finally:
        forget_backends()


@exercise(
    hints=[
        "Airflow masks only the exact text that it has been told about.",
        "Call `mask_secret` on the encoded text before you return the header.",
    ],
    done="Whenever code derives a new spelling of a secret, mask it on the next line.",
)
def masked_header(answer: Any) -> None:
    password = secrets.token_hex(8)  # New each time, because Airflow remembers what an earlier try masked.
    os.environ["AIRFLOW_CONN_CHECK_HEADER"] = f"http://reports:{password}@api.invalid"
    encoded = b64encode(f"reports:{password}".encode()).decode()
    with only_backend(), trying("For another connection"):
        header = answer("check_header")
        require_type(header, str, "a header")
        if "***" in header:
            raise NotYet("the header itself holds `***`, which no server accepts. Mask it for the log only.")
        if header != f"Basic {encoded}":
            raise NotYet("the header is not `Basic `, then `login:password` in Base64.")
        if encoded in str(redact(header)):
            raise NotYet(
                "a log line with the header shows it whole. Airflow has met only the plain password."
            )
        if encoded in str(redact(encoded)):
            raise NotYet("the whole header is masked, but its encoded part alone is not. Mask that part.")


@exercise(
    hints=[
        "Loop over the folders in order. They arrive as strings, since the settings are JSON.",
        'Build `Path(folder) / f"{conn_id}.json"`, and return its text if it is a file.',
        "Return `None` after the loop, not inside it, and keep nothing from one call to the next.",
    ],
    done="Returning `None` lets Airflow go on to the variables and the metadata database.",
)
def layered_backend(answer: Any) -> None:
    if is_blank(answer.get_conn_value):
        raise NotAttempted
    with (
        TemporaryDirectory(dir=current_lab().home) as team,
        TemporaryDirectory(dir=current_lab().home) as shared,
    ):
        for folder, conn_id, host in (
            (team, "both", "team"),
            (shared, "both", "shared"),
            (shared, "one", "old"),
        ):
            write_secret(folder, conn_id, host)
        backend = answer(folders=[team, shared])
        with trying("For an id in both folders"):
            require_host(backend, "both", "team", "The first folder wins, and the file is `<conn_id>.json`.")
        with trying("For an id in the second folder only"):
            require_host(backend, "one", "old", "Give up only after the last folder.")
        with trying("After that file changed"):
            write_secret(shared, "one", "new")
            require_host(
                backend, "one", "new", "Read the file at every lookup, or a rotation goes unnoticed."
            )
        with trying("For an id in neither folder"):
            if (value := backend.get_conn_value("neither")) is not None:
                raise NotYet(f'the result was `{brief(value)}`. A backend says "not here" with `None`.')


def write_secret(folder: str, conn_id: str, host: str) -> None:
    Path(folder, f"{conn_id}.json").write_text(json.dumps({"conn_type": "http", "host": host}))


def require_host(backend: Any, conn_id: str, host: str, advice: str) -> None:
    value = backend.get_conn_value(conn_id)
    if value is None:
        raise NotYet(f"the backend found nothing. {advice}")
    require_type(value, str, "the file's text")
    if (found := backend.get_connection(conn_id).host) != host:
        raise NotYet(f"the connection's host was `{found}`, not `{host}`. {advice}")


@exercise(
    hints=[
        "The hook reads the file when it first connects. Which password does it find there?",
        "Change the server first, and write the file only once that change is committed.",
        "Build the statement with `sql.Literal`, and run it on `hook.get_conn()` in a `with` block, not `hook.run`.",
    ],
    done="The store changes only after the server has, and the new password never reaches a log.",
)
def safe_rotation(answer: Any) -> None:
    fields = current_lab().postgres(ROTATED).connection()
    del os.environ[f"AIRFLOW_CONN_{ROTATED.upper()}"]
    secret_file = current_lab().home / f"{ROTATED}.json"
    with only_backend(f"{__package__}._one_file.OneFileBackend", path=str(secret_file)):
        with trying("When the server refused the login"):
            require_store_untouched(answer, secret_file, fields | {"password": "out-of-date"})
        secret_file.write_text(json.dumps(fields))
        for situation, start in (
            ("For a plain password", "plain"),
            ("For a password with a quote", "o'hare 5%"),
        ):
            with trying(situation):
                require_rotated(answer, secret_file, fields, start)


def require_store_untouched(answer: Any, secret_file: Path, stale: dict[str, Any]) -> None:
    secret_file.write_text(json.dumps(stale))
    try:
        answer(ROTATED, secret_file, "never-accepted")
    except Exception:
        if json.loads(secret_file.read_text()) != stale:
            raise NotYet(
                "the file was changed all the same. Write it only after the server has agreed."
            ) from None
    else:
        raise NotYet("your function raised nothing, so the rotation would look done.")


def require_rotated(answer: Any, secret_file: Path, fields: dict[str, Any], start: str) -> None:
    ending = secrets.token_hex(8)  # Quoting leaves this part as it is, so we can look for it in the log.
    logged: list[str] = []
    with logs.sent_to(lambda line: logged.append(str(redact(line.message)))):
        answer(ROTATED, secret_file, start + ending)
    if any(ending in line for line in logged):
        raise NotYet(
            "the new password is readable in the log. `hook.run` logs its statement; a cursor does not."
        )
    if json.loads(secret_file.read_text()) != fields | {"password": start + ending}:
        raise NotYet("the file should hold the new password, and every other field as it was.")
    try:
        PostgresHook(ROTATED).get_first("SELECT 1")
    except OperationalError:
        raise NotYet("the server refuses the password now in the file. Was the change committed?") from None
