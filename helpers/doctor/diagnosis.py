"""`diagnose`: every place where Airflow looks for an id, and who gets which answer."""

from dataclasses import dataclass, replace

from markupsafe import Markup

from helpers.common import display
from helpers.common.errors import LabError
from helpers.doctor.names import nearest, squeezed
from helpers.doctor.places import Place, search
from helpers.doctor.report import problem_html, problem_text, written
from helpers.sandbox.airflow_import import import_airflow

_TONES: dict[str, display.Tone] = {"answers": "good", "hidden": "warn", "failed": "bad", "nothing": "quiet"}
_MOST_NEAR_NAMES = 3


@dataclass(frozen=True, repr=False)
class Diagnosis(display.Shown):
    """The places in the order of the search. It holds no secret."""

    conn_id: str
    places: list[Place]
    near: list[str]

    @property
    def task(self) -> Place | None:
        """The place whose connection a task gets."""
        return next((place for place in self.places if place.status == "answers"), None)

    @property
    def cell(self) -> Place | None:
        """The place whose connection a cell or a plain script gets."""
        return self.task if self.task and self.task.seen_by_cell else None

    def verdict(self) -> list[str]:
        if self.cell:
            sentences = [f"A cell and a task both get it from the {self.cell.name}."]
        elif self.task:
            sentences = [
                f'A task gets it from the {self.task.name}. A cell does not look there: "isn\'t defined".'
            ]
        else:
            sentences = ['A cell and a task are both told that it "isn\'t defined".']
        return sentences + ([f"Near names: {'; '.join(self.near)}."] if self.near else [])

    def text(self) -> str:
        lines = [self._heading()]
        for number, place in enumerate(self.places, 1):
            lines.append(
                f"{number}. {place.name}: {place.status}" + f" ({place.detail})" * bool(place.detail)
            )
            lines += [f"   {problem_text(problem)}" for problem in place.problems]
        return "\n".join(lines + self.verdict())

    def html(self) -> Markup:
        rows = [
            (
                f"{number}.",
                display.prose(place.name),
                display.coloured(place.status, _TONES[place.status]),
                display.join([display.prose(place.detail), *map(problem_html, place.problems)]),
            )
            for number, place in enumerate(self.places, 1)
        ]
        is_calm = all(place.status in ("answers", "nothing") and not place.problems for place in self.places)
        return display.panel(
            "bad" if not self.task else "good" if self.cell and is_calm else "warn",
            display.tag("div", display.prose(self._heading())),
            display.table([], rows),
            *(display.tag("div", display.prose(sentence)) for sentence in self.verdict()),
        )

    def _heading(self) -> str:
        return f"Airflow looks for `{written(self.conn_id)}` in this order:"


def diagnose(conn_id: str) -> Diagnosis:
    """Every place searched for this id: which answers, which it hides, and which cannot be read."""
    if not isinstance(conn_id, str) or not conn_id or "://" in conn_id or set(conn_id) & set("{@="):
        raise LabError(
            "diagnose needs a connection's id, such as 'warehouse'. For a URI or JSON, use explain."
        )
    import_airflow()
    places, names = search(conn_id)
    answering = [place for place in places if place.status == "answers"]
    places = [replace(place, status="hidden") if place in answering[1:] else place for place in places]
    near = [] if answering else [label for name, label in names if _is_near(conn_id, name)]
    return Diagnosis(conn_id, places, near[:_MOST_NEAR_NAMES])


def _is_near(conn_id: str, name: str) -> bool:
    short, long = sorted((squeezed(conn_id), squeezed(name)), key=len)
    return bool(nearest(conn_id, [name])) or (len(short) > 3 and short in long)
