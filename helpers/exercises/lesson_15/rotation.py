"""The check of `safe_rotation`.

Each password holds a random marker. No quoting changes that part, so a log can be searched for it.
"""

import json
import os
import secrets
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from types import FrameType
from typing import Any
from unittest.mock import patch

import psycopg

from helpers.checker import NotYet, exercise, trying
from helpers.checker.kit.refusals import refusal_by
from helpers.checker.kit.task_log import watching_the_task_log
from helpers.checker.kit.trials import AWKWARD_TEXTS
from helpers.checker.kit.warehouse import Warehouse
from helpers.common.errors import is_learners_file
from helpers.exercises.lesson_15.one_file_backend import OneFileBackend
from helpers.internals.kernel import forget_backends
from helpers.lab import current_lab
from helpers.services.postgres import Postgres

CONN_ID = "check_rotation"
LOGIN = "Nightly-Load"  # Not the lesson's, and in need of quotes in SQL.
OTHER_FIELDS = {"description": "Rotated each month", "extra": {"connect_timeout": 10}}
# The awkward texts go two to a password, since each rotation takes three logins.
AWKWARD_ENDS = (*("".join(AWKWARD_TEXTS[n : n + 2]) for n in range(0, len(AWKWARD_TEXTS), 2)), " \\ ")
TOO_SHORT_TO_MASK = "Zq~7"
NO_ERROR = "your function raised nothing, so the rotation would look done."


@exercise(
    hints=[
        "There are three faults: the order of the steps, the password in the statement's text, and `hook.run`'s log.",
        "Change the server first, and write the file only once that change is committed.",
        "On `hook.get_conn()`, in a `with` block, make a hash with `encrypt_password`. Send that with `sql.Literal`.",
    ],
    done="The store changes only after the server has, and the new password never reaches a log.",
)
def safe_rotation(answer: Any) -> None:
    with patch.object(Postgres, "login", LOGIN), TemporaryDirectory(dir=current_lab().home) as root:
        warehouse = Warehouse()
        warehouse.server.log_statements()
        rotation = Rotation(answer, warehouse.server, Path(root, "vault", f"{CONN_ID}.json"))
        fields = warehouse.server.connection() | OTHER_FIELDS
        with trying("When the server refused the login"):
            rotation.require_failure(fields | {"password": rotation.new_password("old")})
        warehouse.query("ALTER ROLE CURRENT_USER SET default_transaction_read_only = on")
        with trying("When the server took the login but refused the change"):
            rotation.require_failure(fields)
        warehouse.query(
            "SET TRANSACTION READ WRITE; ALTER ROLE CURRENT_USER RESET default_transaction_read_only"
        )
        rotation.file.write_text(json.dumps(fields))
        with trying(f"For the login `{LOGIN}` and a plain password"):
            rotation.require_success(rotation.new_password(""))
        for text in AWKWARD_ENDS:
            with trying(f"For a password that begins and ends with `{text}`"):
                rotation.require_success(rotation.new_password(text))
        with trying("For a password of four characters, too short for Airflow to mask"):
            rotation.markers.append(TOO_SHORT_TO_MASK)
            rotation.require_success(TOO_SHORT_TO_MASK)
        with trying("When the server took the change but the file could not be written"):
            rotation.require_failure_to_store()


class Rotation:
    """The answer, the server, and the file that a backend reads."""

    def __init__(self, answer: Any, server: Postgres, file: Path) -> None:
        self.answer, self.server, self.file = answer, server, file
        self.markers = [server.password]  # Of every password so far. The newest is last.
        self._logged_earlier = len(server.log())
        file.parent.mkdir()
        os.environ["AIRFLOW__SECRETS__BACKEND"] = f"{OneFileBackend.__module__}.{OneFileBackend.__name__}"
        os.environ["AIRFLOW__SECRETS__BACKEND_KWARGS"] = json.dumps({"path": str(file)})
        forget_backends()

    def new_password(self, ends: str) -> str:
        self.markers.append(secrets.token_hex(8))
        return ends + self.markers[-1] + ends

    def require_failure(self, fields: dict[str, Any]) -> None:
        self.file.write_text(json.dumps(fields))
        error, log = self._attempt(self.new_password(""))
        if error is None:
            raise NotYet(NO_ERROR)
        if self._stored() != fields:
            raise NotYet("the file was changed all the same. Write it only after the server has agreed.")
        self._require_no_leak(log)

    def require_success(self, password: str) -> None:
        before = self._stored()
        expected = before | {"password": password}
        accepted_when_written: list[bool] = []

        def look_at_the_file() -> None:
            if not accepted_when_written and self._stored().get("password") == password:
                accepted_when_written.append(self._server_accepts(password))

        with watching_the_task_log() as log, between_the_learners_calls(look_at_the_file):
            result = self.answer(CONN_ID, self.file, password)
        self._require_no_leak(log.text)
        if which := self._password_in(repr(result)):
            raise NotYet(f"the function returned {which}, which a task would store as an XCom.")
        if self._stored() != expected:
            raise NotYet("the file should hold the new password, as JSON, and every other field as it was.")
        if not self._server_accepts(password):
            advice = (
                "It still takes the old one. Was the change committed?"
                if self._server_accepts(before["password"])
                else "It refuses the old one too. Is the password hashed exactly as it was given?"
            )
            raise NotYet(f"the server refuses the password now in the file. {advice}")
        if False in accepted_when_written:
            raise NotYet(
                "the file was written before the commit, which can still fail. "
                "A `with` block commits at its end, so write the file after it."
            )

    def require_failure_to_store(self) -> None:
        password = self.new_password("")
        removed: list[Path] = []

        def remove_the_folder_after_the_commit() -> None:
            if not removed and self._server_accepts(password):
                shutil.rmtree(self.file.parent)
                removed.append(self.file.parent)

        with between_the_learners_calls(remove_the_folder_after_the_commit):
            error, log = self._attempt(password)
        if removed and error is None and self._stored().get("password") != password:
            raise NotYet(NO_ERROR)
        self._require_no_leak(log)

    def _attempt(self, password: str) -> tuple[BaseException | None, str]:
        """The error of a rotation that may fail, and its task's log."""
        logs = []

        def rotate() -> None:
            with watching_the_task_log() as log:
                logs.append(log)
                self.answer(CONN_ID, self.file, password)

        return refusal_by(rotate), logs[0].text

    def _require_no_leak(self, task_log: str) -> None:
        if which := self._password_in(task_log):
            raise NotYet(
                f"{which} is readable in the task's log. "
                "`print`, a logger, `hook.run` and an error's message all write there. "
                "Masking misses a password that is very short, that Airflow has not been told of, "
                "or that is spelled another way, as a quote or a backslash is in a printed dict."
            )
        if which := self._password_in(self.server.log()[self._logged_earlier :]):
            raise NotYet(
                f"{which} was sent in clear, and is now in the server's own log. Send a hash of it, from "
                "`db.pgconn.encrypt_password(password.encode(), db.info.user.encode()).decode()`."
            )

    def _password_in(self, text: str) -> str | None:
        if self.markers[-1] in text:
            return "the new password"
        return "the old password" if any(marker in text for marker in self.markers) else None

    def _stored(self) -> dict[str, Any]:
        """The file's fields, or none if it is missing or holds no JSON object."""
        with suppress(OSError, ValueError):
            if isinstance(fields := json.loads(self.file.read_bytes()), dict):
                return fields
        return {}

    def _server_accepts(self, password: str) -> bool:
        server = self.server
        try:
            psycopg.connect(
                host=server.host, port=server.port, dbname=server.database, user=LOGIN, password=password
            ).close()
        except psycopg.OperationalError:
            return False
        return True


@contextmanager
def between_the_learners_calls(look: Callable[[], None]) -> Iterator[None]:
    """Call `look` before each call that the learner's code makes, including the one that ends a `with` block."""

    def profile(frame: FrameType, event: str, argument: object) -> None:
        caller = frame.f_back if event == "call" else frame if event == "c_call" else None
        if caller and is_learners_file(caller.f_code.co_filename):
            look()

    earlier = sys.getprofile()
    sys.setprofile(profile)
    try:
        yield
    finally:
        sys.setprofile(earlier)
