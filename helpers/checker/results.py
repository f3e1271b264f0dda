"""What `check`, `hint`, `solution` and `progress` return, as text and as HTML."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from markupsafe import Markup

from helpers.common import display

Status = Literal["not attempted", "wrong", "correct", "not judged"]
HEADINGS: dict[Status, tuple[str, display.Tone]] = {
    "not attempted": ("Not attempted.", "quiet"),
    "wrong": ("Not yet.", "warn"),
    "correct": ("Correct.", "good"),
    "not judged": ("Not judged.", "bad"),
}
PRINTED = "Your code printed:"


@dataclass(frozen=True, repr=False)
class Verdict(display.Shown):
    name: str
    status: Status
    message: str
    printed: str = ""
    hints: Sequence[str] = ()

    def __bool__(self) -> bool:
        return self.status == "correct"

    def text(self) -> str:
        printed = f"\n{PRINTED}\n{self.printed}" if self.printed else ""
        return f"{HEADINGS[self.status][0]} {self.message}{printed}"

    def html(self) -> Markup:
        heading, tone = HEADINGS[self.status]
        message = display.tag("span", display.prose(self.message), style="white-space:pre-wrap")
        printed = [display.tag("div", PRINTED), display.code_block(self.printed)] if self.printed else []
        return display.panel(
            tone, display.coloured(heading, tone), " ", message, *printed, self._folded_hints()
        )

    def _folded_hints(self) -> Markup:
        """Each hint opens with a click, and holds the next."""
        folded = Markup()
        for number, hint in reversed(list(enumerate(self.hints, 1))):
            style = f"cursor:pointer;color:{display.COLOURS['info']}"
            title = display.tag("summary", f"Hint {number} of {len(self.hints)}", style=style)
            folded = display.tag("details", title, display.tag("div", display.prose(hint)), folded)
        return folded


@dataclass(frozen=True, repr=False)
class Hints(display.Shown):
    name: str
    shown: Sequence[str]
    total: int

    def _lines(self) -> list[str]:
        more = "Run this again for another hint." if len(self.shown) < self.total else None
        lines = [f"Hint {number} of {self.total}. {hint}" for number, hint in enumerate(self.shown, 1)]
        return [*lines, more or f'`solution("{self.name}")` shows an answer.']

    def text(self) -> str:
        return "\n".join(self._lines())

    def html(self) -> Markup:
        return display.panel("info", *(display.tag("div", display.prose(line)) for line in self._lines()))


@dataclass(frozen=True, repr=False)
class Solution(display.Shown):
    code: str

    def text(self) -> str:
        return self.code

    def html(self) -> Markup:
        return display.panel("info", display.coloured("One solution", "info"), display.code_block(self.code))


@dataclass(frozen=True, repr=False)
class Progress(display.Shown):
    exercises: dict[str, list[str]]
    done: set[str]

    def _total(self) -> str:
        names = [name for names in self.exercises.values() for name in names]
        return f"{len(self.done.intersection(names))} of {len(names)} exercises done"

    def _rows(self) -> list[tuple[str, str, str]]:
        """Each lesson, a mark for each exercise, and the next one to do where the lesson is begun."""
        rows = []
        for lesson, names in self.exercises.items():
            left = [name for name in names if name not in self.done]
            marks = "".join("○" if name in left else "●" for name in names)
            rows.append((lesson, marks, f"next: {left[0]}" if 0 < len(left) < len(names) else ""))
        return rows

    def text(self) -> str:
        rows = [f"{lesson:32}{marks:8}{coming}".rstrip() for lesson, marks, coming in self._rows()]
        return "\n".join([self._total(), *rows])

    def html(self) -> Markup:
        total, _, rows = self.text().partition("\n")
        return display.panel("info", display.tag("strong", total), display.code_block(rows))
