"""The doctor's report on one connection, as text, as HTML and as data."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

from markupsafe import Markup

from helpers.common import display
from helpers.doctor.case import Fields, Problem

_UNREADABLE = 'Airflow cannot read this. A hook would say only that the connection "isn\'t defined".'
_HEALTHY = "No problems found."


@dataclass(frozen=True, repr=False)
class Report(display.Shown):
    """Only `fields` and `fixed` hold secrets. Every display is made from the masked `shown_` copies."""

    fields: Fields | None
    problems: list[Problem]
    fixed: str | None = None
    is_uri: bool = False
    shown_fields: Fields | None = None
    shown_fix: Fields | None = None
    was_read: bool = True

    @classmethod
    def refusal(cls, code: str, message: str) -> "Report":
        """The report on a text that never reached Airflow's parser."""
        return cls(None, [Problem("error", code, message)], was_read=False)

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "error"]

    def with_secrets_shown(self) -> "Report":
        fields = self.fields and {
            name: value for name, value in self.fields.items() if value not in (None, "", {})
        }
        return replace(self, shown_fields=fields, shown_fix=(self.fixed and json.loads(self.fixed)) or None)

    def data(self) -> dict[str, Any]:
        problems = [asdict(problem) for problem in self.problems]
        return {"fields": self.shown_fields, "problems": problems, "fixed": self.shown_fix}

    def text(self) -> str:
        lines = [self._heading()] if self.was_read else []
        lines += [f"  {name:<9}  {written(value)}" for name, value in (self.shown_fields or {}).items()]
        lines += [problem_text(problem) for problem in self.problems] or [_HEALTHY]
        if self.shown_fix:
            lines.append(f"Corrected: {written(self.shown_fix)}")
        return "\n".join(lines)

    def html(self) -> Markup:
        parts = [display.tag("div", self._heading())] if self.was_read else []
        if fields := self.shown_fields:
            rows = [(name, display.tag("code", written(value))) for name, value in fields.items()]
            parts.append(_drawing(fields) if self.is_uri else display.table([], rows))
        parts += [problem_html(problem) for problem in self.problems] or [display.tag("div", _HEALTHY)]
        if self.shown_fix:
            parts.append(display.tag("div", display.prose("Corrected (`.fixed` has the real values):")))
            parts.append(display.code_block(written(self.shown_fix)))
        return display.panel("bad" if self.errors else "warn" if self.problems else "good", *parts)

    def _heading(self) -> str:
        if self.shown_fields is None:
            return _UNREADABLE
        return "Airflow reads:" if self.shown_fields else "Airflow reads a connection with no fields."


def written(value: Any) -> str:
    """A value on one line, in quotes if it has spaces at its ends or characters that do not print."""
    if isinstance(value, str) and value.isprintable() and value == value.strip():
        return value
    text = json.dumps(value, ensure_ascii=False)
    return text if text.isprintable() else json.dumps(value)


def problem_text(problem: Problem) -> str:
    return f"{problem.severity.capitalize()} [{problem.code}]: {problem.message}"


def problem_html(problem: Problem) -> Markup:
    label = display.coloured(problem.severity.capitalize(), "bad" if problem.severity == "error" else "warn")
    code = display.tag("small", f"[{problem.code}]", style=f"color:{display.COLOURS['quiet']}")
    return display.tag("div", label, " ", display.prose(problem.message), " ", code)


def _drawing(fields: Fields) -> Markup:
    """The URI, with each part underlined and named."""

    def piece(text: str, name: str) -> Markup:
        line = f"border-bottom:2px solid {display.COLOURS['info'] if name else 'transparent'}"
        above = display.tag("div", text, style=f"font-family:monospace;overflow-wrap:anywhere;{line}")
        return display.tag("div", above, display.tag("small", name) if name else "")

    style = "display:flex;flex-wrap:wrap;gap:0 0.3em;text-align:center;margin:0.4em 0"
    return display.tag("div", *(piece(text, name) for text, name in _pieces(fields) if text), style=style)


def _pieces(fields: Fields) -> Iterator[tuple[str, str]]:
    """The parts and the punctuation between them, each with its field's name or none."""
    at = "@" if "login" in fields or "password" in fields else ""
    marks = {
        "conn_type": "",
        "login": "",
        "password": ":",
        "host": "",
        "port": ":",
        "schema": "/",
        "extra": "?",
    }
    for name, mark in marks.items():
        if name in fields:
            yield mark, ""
            yield _as_in_uri(fields[name]), name
        yield {"conn_type": "://", "password": at}.get(name, ""), ""


def _as_in_uri(value: Any) -> str:
    """Extras as a query, if they are all text. Any others came from `__extra__`."""
    if isinstance(value, dict) and all(isinstance(item, str) for item in value.values()):
        return "&".join(f"{written(key)}={written(item)}" for key, item in value.items())
    return written(value)
