import json
import os
import secrets
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import Mock, patch

import psycopg
from airflow.providers.postgres.hooks.postgres import PostgresHook
from airflow.sdk.log import redact

from helpers.checker import NotAttempted, NotYet, exercise, is_blank, trying
from helpers.exercises._support import brief, require_type
from helpers.internals.kernel import forget_backends
from helpers.lab import current_lab
from helpers.sandbox import logs
from helpers.services.postgres import Postgres

ROTATED = "check_rotation"
READ_ONLY = {"options": "-c default_transaction_read_only=on"}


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


@contextmanager
def task_log() -> Iterator[list[str]]:
    """What the block logs or prints, masked as far as Airflow could at that moment."""
    lines: list[str] = []

    def write(text: str) -> None:
        lines.append(str(redact(text)))

    with logs.sent_to(lambda line: write(line.message)), redirect_stdout(Mock(write=write)):
        yield lines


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
        with task_log() as logged:
            header = answer("check_header")
        require_type(header, str, "the header's value, as text")
        if "***" in header:
            raise NotYet("the header itself holds `***`, which no server accepts. Mask it for the log only.")
        if header != f"Basic {encoded}":
            raise NotYet("the header is not `Basic `, then `login:password` in Base64.")
        if encoded in str(redact(header)):
            raise NotYet(
                "a log line with the header shows it whole. Airflow has met only the plain password. "
                "Tell it the encoded spelling, as a `str`."
            )
        if encoded in str(redact(encoded)):
            raise NotYet("the whole header is masked, but its encoded part alone is not. Mask that part.")
        if any(encoded in line for line in logged):
            raise NotYet("the encoded part was logged or printed before it was masked. Mask it first.")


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
    with TemporaryDirectory(dir=current_lab().home) as root:
        team, shared = f"{root}/team", f"{root}/shared"  # Sorting these would put them in the wrong order.
        for folder, conn_id, host in (
            (team, "both", "team"),
            (shared, "both", "shared"),
            (shared, "one", "old"),
            (team, "both.eu", "dotted"),
            (team, "neither_of_them", "longer"),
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
        with trying("For the id `both.eu`"):
            require_host(backend, "both.eu", "dotted", "Add `.json` to the whole id, dots and all.")
        with trying("For an id in neither folder"):
            if (value := backend.get_conn_value("neither")) is not None:
                raise NotYet(
                    f"the result was `{brief(value)}`. Only a file of exactly that name counts, "
                    'and a backend says "not here" with `None`.'
                )


def write_secret(folder: str, conn_id: str, host: str) -> None:
    Path(folder).mkdir(exist_ok=True)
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
        "There are three faults: the order of the steps, the password in the statement's text, and `hook.run`'s log.",
        "Change the server first, and write the file only once that change is committed.",
        "On `hook.get_conn()`, in a `with` block, make a hash with `encrypt_password`. Send that with `sql.Literal`.",
    ],
    done="The store changes only after the server has, and the new password never reaches a log.",
)
def safe_rotation(answer: Any) -> None:
    server = current_lab().postgres(ROTATED)
    server.log_statements()
    fields = server.connection()
    del os.environ[f"AIRFLOW_CONN_{ROTATED.upper()}"]
    secret_file = current_lab().home / f"{ROTATED}.json"
    with only_backend(f"{__package__}._one_file.OneFileBackend", path=str(secret_file)):
        with trying("When the server refused the login"):
            require_store_untouched(answer, secret_file, fields | {"password": "out-of-date"})
        with trying("When the server took the login but refused the change"):
            require_store_untouched(answer, secret_file, fields | {"extra": READ_ONLY})
        secret_file.write_text(json.dumps(fields))
        for situation, start in (
            ("For a plain password", "plain"),
            ("For a password with a quote", "o'hare 5%"),
        ):
            with trying(situation):
                require_rotated(answer, server, secret_file, start)


def require_store_untouched(answer: Any, secret_file: Path, fields: dict[str, Any]) -> None:
    secret_file.write_text(json.dumps(fields))
    try:
        answer(ROTATED, secret_file, "never-accepted")
    except Exception:
        if json.loads(secret_file.read_text()) != fields:
            raise NotYet(
                "the file was changed all the same. Write it only after the server has agreed."
            ) from None
    else:
        raise NotYet("your function raised nothing, so the rotation would look done.")


def require_rotated(answer: Any, server: Postgres, secret_file: Path, start: str) -> None:
    fields = server.connection()
    ending = secrets.token_hex(8)  # Quoting leaves this part as it is, so we can look for it in the log.
    with task_log() as logged, commits_watched(secret_file, ending) as too_early:
        result = answer(ROTATED, secret_file, start + ending)
    if any(ending in line for line in logged):
        raise NotYet(
            "the new password is readable in the log. "
            "`print` and `hook.run` both write there; the driver's connection does not."
        )
    if ending in server.log():
        raise NotYet(
            "the new password was sent in clear, and is now in the server's own log. Send a hash of it, from "
            "`db.pgconn.encrypt_password(password.encode(), db.info.user.encode()).decode()`."
        )
    if ending in repr(result):
        raise NotYet("the function returned the new password, which a task would store as an XCom.")
    if any(too_early):
        raise NotYet(
            "the file was written before the commit, which can still fail. "
            "A `with` block commits at its end, so write the file after it."
        )
    if json.loads(secret_file.read_text()) != fields | {"password": start + ending}:
        raise NotYet("the file should hold the new password, and every other field as it was.")
    if not can_log_in():
        raise NotYet("the server refuses the password now in the file. Was the change committed?")


@contextmanager
def commits_watched(secret_file: Path, new_password: str) -> Iterator[list[bool]]:
    """For each commit, whether the file was already ahead of the server."""
    too_early: list[bool] = []
    commit = psycopg.Connection.commit

    def look_and_commit(db: psycopg.Connection) -> None:
        too_early.append(new_password in secret_file.read_text() and not can_log_in())
        commit(db)

    with patch.object(psycopg.Connection, "commit", look_and_commit):
        yield too_early


def can_log_in() -> bool:
    try:
        PostgresHook(ROTATED).get_conn().close()
    except psycopg.OperationalError:
        return False
    return True
