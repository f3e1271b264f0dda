"""A connection under examination: what its author seems to mean, and the problems found so far."""

from dataclasses import dataclass, field
from typing import Any, Literal

from helpers.common.redaction import mask_name, secrets_in

Fields = dict[str, Any]
TEXT_FIELDS = ("conn_type", "host", "login", "password", "schema")
FIELDS = ("conn_type", "host", "login", "password", "port", "schema", "extra")


@dataclass(frozen=True)
class Problem:
    """An error will fail or mislead. A hint is about something that may be right as typed."""

    severity: Literal["error", "hint"]
    code: str
    message: str


@dataclass(repr=False)
class Case:
    """The rules mend `text` until it has a form, and after that they mend `fields`."""

    text: str
    form: Literal["uri", "json", "libpq", None] = None
    fields: Fields = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    intent_is_clear: bool = True
    secrets: set[str] = field(default_factory=set)
    secret_may_be_anywhere: bool = False

    @property
    def conn_type(self) -> str:
        return self.fields.get("conn_type") or ""

    @property
    def host(self) -> str:
        return self.fields.get("host") or ""

    @property
    def schema(self) -> str:
        return self.fields.get("schema") or ""

    @property
    def extra(self) -> Fields:
        return self.fields.setdefault("extra", {})

    def error(self, code: str, message: str, **mended: Any) -> None:
        """Note an error whose remedy is clear, and mend these fields."""
        self._note(Problem("error", code, message))
        self.fields.update(mended)

    def unclear(self, code: str, message: str) -> None:
        """Note an error that only the author can mend."""
        self.error(code, message)
        self.intent_is_clear = False

    def hint(self, code: str, message: str) -> None:
        self._note(Problem("hint", code, message))

    def has(self, code: str) -> bool:
        return any(problem.code == code for problem in self.problems)

    def remember_secrets(self) -> None:
        self.secrets |= secrets_in(self.fields)

    def quoted(self, name: str) -> str:
        """A name from the text, made safe for a message. Messages quote the text in no other way."""
        return f"`{mask_name('' if self.secret_may_be_anywhere else name.strip(), self.secrets)}`"

    def rename_extra(self, key: str, meant: str, code: str, message: str) -> None:
        """Move an extra to the key that was meant, unless that key says something else."""
        value = self.extra.pop(key)
        note = self.error if self.extra.setdefault(meant, value) == value else self.unclear
        note(code, message)

    def fill(self, code: str, message: str, **found: Any) -> None:
        """Note an error that is mended by filling empty fields. It is unclear if one says something else."""
        found = {name: value for name, value in found.items() if value not in (None, "")}
        agree = all(self.fields.get(name) in (None, "", value) for name, value in found.items())
        self.remember_secrets()
        (self.error if agree else self.unclear)(code, message)
        self.fields.update(found)

    def _note(self, problem: Problem) -> None:
        if problem not in self.problems:
            self.problems.append(problem)
