"""Checks for lesson 15."""

import json
import os
import secrets
import time
from base64 import b64encode
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from airflow.sdk.log import redact

from helpers.checker import NotAttempted, NotYet, exercise, is_blank, trying
from helpers.checker.kit.task_log import watching_the_task_log
from helpers.checker.kit.values import brief, require_type
from helpers.exercises.lesson_15.rotation import safe_rotation
from helpers.lab import current_lab, register

__all__ = ["layered_backend", "masked_header", "safe_rotation"]

# Each situation's login, and how its password begins.
CREDENTIALS = {
    "For another connection": ("reports", ""),
    "For a password whose Base64 has `+` and `/` in it": ("etl", "~~~~~?????"),
    "For a password of 100 characters": ("ops@example.org", "long" * 21),
    "For a password with `ï`, `:`, a quote and spaces": ("reports", " naïve: o'hare "),
}


@exercise(
    hints=[
        "Airflow masks only the exact text that it has been told about.",
        "Call `mask_secret` on the encoded text before you return the header.",
    ],
    done="Whenever code derives a new spelling of a secret, mask it on the next line.",
)
def masked_header(answer: Any) -> None:
    for situation, (login, start) in CREDENTIALS.items():
        marker = secrets.token_hex(8)  # New each time, because Airflow remembers what an earlier try masked.
        fields = {"conn_type": "http", "host": "api.invalid", "login": login, "password": start + marker}
        with trying(situation):
            with watching_the_task_log() as log:
                header = answer(register(f"check_header_{secrets.token_hex(4)}", fields))
            encoded = _encoded_part(header, f"{login}:{start}{marker}")
            if encoded in str(redact(header)):
                raise NotYet(
                    "a log line with the header shows it whole. "
                    "Airflow does not know the encoded spelling for a secret. Tell it, as a `str`."
                )
            if encoded in str(redact(encoded)):
                raise NotYet("the whole header is masked, but its encoded part alone is not. Mask that part.")
            if encoded in log.text:
                raise NotYet("the encoded part was logged or printed before it was masked. Mask it first.")
            if marker in log.text:
                raise NotYet("your function logged or printed the password in a way that masking missed.")


def _encoded_part(header: Any, credentials: str) -> str:
    """The Base64 in a header that must work. Servers differ in which of two encodings they expect."""
    require_type(header, str, "the header's value, as text")
    if "***" in header:
        raise NotYet("the header itself holds `***`, which no server accepts. Mask it for the log only.")
    for encoding in ("utf-8", "latin-1"):
        encoded = b64encode(credentials.encode(encoding)).decode()
        if header == f"Basic {encoded}":
            return encoded
    raise NotYet(
        "the header is not `Basic `, then that connection's `login:password` as `b64encode` gives it."
    )


@exercise(
    hints=[
        "Loop over the folders in order. They arrive as strings, since the settings are JSON.",
        'Build `Path(folder) / f"{conn_id}.json"`, and return its text if it is a file.',
        "Return `None` after the loop, not inside it, and keep nothing from one call to the next.",
    ],
    done="Returning `None` lets Airflow go on to the variables and the metadata database.",
)
def layered_backend(answer: Any) -> None:
    if not (
        isinstance(answer, type) and hasattr(answer, "get_connection") and hasattr(answer, "get_conn_value")
    ):
        raise NotYet("Give the check the class itself, a subclass of `BaseSecretsBackend`.")
    if is_blank(answer.get_conn_value):
        raise NotAttempted
    with TemporaryDirectory(dir=current_lab().home) as root:
        # They are in no alphabetical order, so that sorting them shows.
        team, shared, wider = (Path(root, name) for name in ("team", "shared", "wider"))
        both, second, third = _store(team, "both"), _store(shared, "second"), _store(wider, "third")
        fallback, dotted, capitals = _store(shared, "both"), _store(team, "both.eu"), _store(shared, "Crm-EU")
        for decoy in (
            "neither_of_them.json",
            "or_neither.json",
            "neither",
            "neither.json.bak",
            "old/neither.json",
        ):
            _write(team / decoy, "{}")
        backend = answer(folders=[str(team), str(shared), str(wider)])
        for situation, conn_id, file in [
            ("For an id in the first two folders", "both", both),
            ("For an id in the second folder only", "second", second),
            ("For an id in the third folder only", "third", third),
            ("For the id `both.eu`", "both.eu", dotted),
            ("For the id `Crm-EU`", "Crm-EU", capitals),
            ("For the id `neither`, with only files of similar names", "neither", None),
        ]:
            _require_text(situation, backend, conn_id, file)
        backend.get_connection("both")  # As Airflow calls it.
        _require_text("After a file changed", backend, "second", _store(shared, "second", host="changed"))
        _require_text("After an earlier folder gained the file", backend, "third", _store(team, "third"))
        _require_text("After a missing file was added", backend, "neither", _store(wider, "neither"))
        _require_text("After the first folder's file was emptied", backend, "both", _write(both, ""))
        both.unlink()
        _require_text("After the first folder's file was deleted", backend, "both", fallback)
        another = answer(folders=[f"{root}/absent", str(wider)])
        _require_text("For a second backend, whose first folder does not exist", another, "third", third)
        late = _store(Path(root, "absent"), "third")
        _require_text("After a missing first folder appeared, with the file", another, "third", late)


def _store(folder: Path, conn_id: str, host: str = "") -> Path:
    """Write a connection's file, over several lines, with a text that no other file has."""
    fields = {"conn_type": "http", "host": host or f"{conn_id}.{folder.name}"}
    return _write(folder / f"{conn_id}.json", json.dumps(fields, indent=2))


def _write(file: Path, text: str) -> Path:
    file.parent.mkdir(parents=True, exist_ok=True)
    later = time.time() + (60 if file.exists() else 0)  # A disk's clock may be too coarse to show the change.
    file.write_text(text)
    os.utime(file, (later, later))
    return file


def _require_text(situation: str, backend: Any, conn_id: str, file: Path | None) -> None:
    with trying(situation):
        value = backend.get_conn_value(conn_id)
        if file is None:
            if value is not None:
                raise NotYet(
                    f"the result was `{brief(value)}`. Only a file of exactly that name counts, "
                    'and a backend says "not here" with `None`.'
                )
            return
        name, text = f"{file.parent.name}/{file.name}", file.read_text()
        if value is None:
            raise NotYet(f"the backend found nothing, and should have found `{name}`.")
        require_type(value, str, "the file's text")
        if value.strip() != text:
            raise NotYet(f"the result was {_source_of(value, file.parents[1])}, not the text of `{name}`.")


def _source_of(value: str, root: Path) -> str:
    """Words for a result: the file that has this text, if one has."""
    for file in root.glob("*/*.json"):
        if file.read_text() == value.strip() != "":
            return f"the text of `{file.relative_to(root)}`"
    return f"`{brief(value)}`"
