"""The exercises that load a file and a frame."""

from collections import Counter
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import psycopg

from helpers.checker import NotYet, exercise, trying
from helpers.checker.kit.refusals import refusal_by, require_refusal
from helpers.checker.kit.warehouse import Warehouse, explaining_waits
from helpers.lab import current_lab

PLANES = "CREATE TABLE planes (tailnum text, manufacturer text, model text, seats integer)"
# For each header, the file's other lines and the row that each must become.
GOOD_FILES: dict[str, dict[str, tuple]] = {
    "tailnum,manufacturer,model,seats": {"N1,BOEING,737,149": ("N1", "BOEING", "737", 149)},
    "model,tailnum,manufacturer,seats": {'G-IV,N2,"AERO, INC",': ("N2", "AERO, INC", "G-IV", None)},
    "seats,manufacturer,tailnum,model": {
        "55,EMBRAER,N3,145": ("N3", "EMBRAER", "145", 55),
        ',"O\'NEIL ""AIR""",N4,G-V': ("N4", 'O\'NEIL "AIR"', "G-V", None),
        "0,NA,N5,": ("N5", "NA", None, 0),
    },
    '"manufacturer","seats","model","tailnum"': {'"PIPER",4,"028","N6"': ("N6", "PIPER", "028", 4)},
    "tailnum,seats,model,manufacturer": {},
}
BAD_FILES = {
    # Pasted into a COPY, this header is a valid list of columns and a harmless comment.
    "tailnum,manufacturer,model,seats /* or any SQL */": "N7,BOEING,757,178",
    # So is this one, though each of the four names stands in it between commas.
    "tailnum,manufacturer,model /*,model,seats,*/,seats": "N7,BOEING,757,178",
    "tailnum,manufacturer,model,seats,year": "N7,BOEING,757,178,1999",
    "tailnum,maker,model,seats": "N7,BOEING,757,178",
}

DELAYS = """CREATE TABLE delays (flight_date date, flight integer, dep_delay integer,
    PRIMARY KEY (flight_date, flight));
    CREATE TABLE delays_staging (LIKE delays)"""
DAY, NEW_DAY, DAYS_AROUND = date(2013, 3, 2), date(2013, 3, 3), (date(2013, 3, 1), date(2013, 3, 5))
LEFT_BY_A_KILLED_RUN = [(DAY, 77, 7), (NEW_DAY, 88, 8)]
EMPTY_IT_FIRST = "Empty the staging table before you fill it."


@exercise(
    hints=[
        "Read the file's first line yourself. That also fails when the file is missing.",
        "`next(csv.reader(file))` gives the header as a list. Raise unless it holds just the four names.",
        "Then name the columns in that order: `COPY planes (model, seats, ...) FROM STDIN (FORMAT csv, HEADER)`.",
    ],
    done="Each field finds its column, and neither a missing file nor a strange header goes unnoticed.",
)
def load_planes(answer: Any) -> None:
    warehouse = Warehouse(PLANES)
    with TemporaryDirectory(dir=current_lab().home) as folder:
        path, expected = Path(folder, "planes.csv"), list[tuple]()
        for header, lines in GOOD_FILES.items():
            path.write_text("\n".join([header, *lines, ""]))
            expected += lines.values()
            with trying(f"For a file headed `{header}`" + ("" if lines else " with no rows")):
                _load_keeping_file(answer, path)
                _compare_planes(warehouse.query("SELECT * FROM planes"), expected)
        for header, line in BAD_FILES.items():
            path.write_text(f"{header}\n{line}\n")
            with trying(f"For a file headed `{header}`"):
                error = refusal_by(_load_keeping_file, answer, path)
                if warehouse.value("SELECT count(*) FROM planes") > len(expected):
                    raise NotYet(
                        "the row was loaded. A header can carry SQL, so refuse any name but the table's four."
                    )
                if error is None:
                    raise NotYet("no error came out, so the task would pass with nothing loaded. Raise one.")
                _compare_planes(warehouse.query("SELECT * FROM planes"), expected)
        path.unlink()
        with trying("For a missing file"):
            silence = "no error came out, so the task would pass with nothing loaded."
            require_refusal(answer, warehouse.conn_id, str(path), otherwise=silence)


def _load_keeping_file(answer: Any, path: Path) -> None:
    """Harm to the file is reported ahead of any error, which it would explain."""
    sent = path.read_bytes()
    try:
        answer(Warehouse.conn_id, str(path))
    finally:
        left = path.read_bytes() if path.exists() else None
        if left == b"":
            raise NotYet("the file was emptied. Is `FROM STDIN` on the line with the table's name?")
        if left != sent:
            raise NotYet("the supplier's file was changed. Only read it: a second run needs it as it came.")


def _compare_planes(found: list[tuple], expected: list[tuple]) -> None:
    if len(found) != len(expected):
        raise NotYet(f"the table held {len(found)} rows, not {len(expected)}. Append each file's rows once.")
    for row, wanted in zip(
        Counter(found) - Counter(expected), Counter(expected) - Counter(found), strict=False
    ):
        problem = f"the table gained `{row}`, not `{wanted}`."
        if Counter(row) == Counter(wanted):
            raise NotYet(
                f"{problem} Fields go to columns by position, so list the columns in the header's order."
            )
        raise NotYet(f"{problem} Each field must arrive unchanged, and only an empty one is NULL.")


@exercise(
    hints=[
        "There are three steps: empty the staging table, fill it, and move its rows across.",
        "The move is a `DELETE` and an `INSERT INTO delays SELECT * FROM delays_staging`, in one transaction.",
        'Pass both to one `hook.run([...], parameters={"day": day})`, with `%(day)s` in the `DELETE`.',
    ],
    done="Whatever fails, `delays` holds the old day or the new one, and the load can run again.",
)
def reload_day(answer: Any) -> None:
    warehouse = Warehouse(DELAYS)
    expected: dict[date, list[tuple]] = {day: [(9, 90)] for day in (DAY, *DAYS_AROUND)}
    warehouse.insert("delays", [(day, 9, 90) for day in expected])

    def load(what: str, day: date, rows: list[tuple]) -> None:
        with trying(f"For {what}"):
            _reload(answer, warehouse, day, rows)
            expected[day] = rows
            _compare_days(warehouse, expected, "The day must hold just the frame's rows.", only=day)
            _compare_days(warehouse, expected, "Replace the rows of `day`, and no others.")

    def fail_to_load(what: str, rows: list[tuple]) -> None:
        with trying(f"For {what}"):
            silence = "no error came out, so the task would pass."
            require_refusal(answer, warehouse.conn_id, str(DAY), _frame(DAY, rows), otherwise=silence)
            _compare_days(
                warehouse,
                expected,
                "Delete only once the staging table is full, in the same transaction as the insert.",
            )

    load("a day that was already there", DAY, [(1, 10), (2, None), (3, -5)])
    load("the same day again", DAY, [(1, 10), (2, None), (3, -5)])
    load("that day with new delays", DAY, [(1, 0), (3, 0)])
    fail_to_load("a frame with a delay too large for its column", [(4, 40), (5, 2**40)])
    fail_to_load("a frame that repeats a flight, which `delays` refuses", [(4, 40), (4, 41)])
    load("a new day, after a run that failed", NEW_DAY, [(4, 40)])
    warehouse.query("CREATE TABLE IF NOT EXISTS delays_staging (LIKE delays); TRUNCATE delays_staging")
    warehouse.insert("delays_staging", LEFT_BY_A_KILLED_RUN)
    load("a run after one that was killed halfway", DAY, [(6, 60)])
    load("an empty frame", NEW_DAY, [])


def _frame(day: date, rows: list[tuple]) -> pd.DataFrame:
    return pd.DataFrame([(day, *row) for row in rows], columns=["flight_date", "flight", "dep_delay"])


def _reload(answer: Any, warehouse: Warehouse, day: date, rows: list[tuple]) -> None:
    try:
        with explaining_waits(
            "`load_frame` and the hook's methods open links of their own. Call them before the block."
        ):
            answer(warehouse.conn_id, str(day), _frame(day, rows))
    except psycopg.errors.UniqueViolation:
        has_staging = warehouse.value("SELECT to_regclass('delays_staging')")
        if has_staging and warehouse.value("SELECT count(*) FROM delays_staging") > len(rows):
            raise NotYet(
                "`delays` refused a repeated flight: `delays_staging` still held an earlier run's rows. "
                + EMPTY_IT_FIRST
            ) from None
        raise


def _compare_days(
    warehouse: Warehouse, expected: dict[date, list[tuple]], advice: str, only: date | None = None
) -> None:
    found = warehouse.query("SELECT flight_date, flight, dep_delay FROM delays ORDER BY 1, 2")
    if any(row in found for row in LEFT_BY_A_KILLED_RUN):
        raise NotYet(
            f"`delays` gained rows that the killed run had left in `delays_staging`. {EMPTY_IT_FIRST}"
        )
    for day in [only] if only else sorted(expected.keys() | {row[0] for row in found}):
        rows, wanted = [row[1:] for row in found if row[0] == day], expected.get(day, [])
        if rows != wanted:
            raise NotYet(f"{day} was left with `{rows}`, not `{wanted}`. {advice}")
