"""Each check tries the answer on frames, files and tables that the lesson did not show."""

import csv
import gc
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from itertools import zip_longest
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
import psycopg

from helpers import recipes
from helpers.checker import NotYet, exercise, trying
from helpers.exercises._support import brief
from helpers.exercises._warehouse import CONN_ID, explaining_waits, fresh_warehouse, raises
from helpers.lab import current_lab

PLANES = "CREATE TABLE planes (tailnum text, manufacturer text, model text, seats integer)"
DELAYS = """CREATE TABLE delays (flight_date date, flight integer, dep_delay integer,
    PRIMARY KEY (flight_date, flight));
    CREATE TABLE delays_staging (LIKE delays);
    INSERT INTO delays VALUES ('2013-03-01', 9, 90), ('2013-03-05', 5, 50)"""
EXPORTED_ROWS = 35_000  # Four chunks of the default size.


def _new_file(name: str) -> Path:
    path = current_lab().home / f"check_{name}"
    path.unlink(missing_ok=True)
    return path


@exercise(
    hints=[
        "Look at `pair.where(pair.notna(), None)` and at its `dtypes`. Where did the `None` go?",
        "A column of floats turns `None` back into `NaN`. A column of dtype `object` keeps it.",
        "Call `astype(object)` before `where`.",
    ],
    done="Every driver reads `None` as NULL.",
)
def clean_rows(answer: Any) -> None:
    noon = pd.Timestamp("2013-03-01 12:00")
    frames: dict[str, dict[str, list]] = {
        "floats with a gap": {"delay": [0.0, None]},
        "big integers beside floats": {"id": [2**53 + 1, 2], "delay": [0.5, None]},
        "text and times with gaps": {"note": ["", None, "nan"], "left_at": [noon, noon, None]},
        "`Int64` integers with a gap": {"seats": [None, 0], "full": [False, True]},
    }
    for what, columns in frames.items():
        frame = pd.DataFrame(columns)
        with trying(f"For a frame of {what}"):
            result = answer(frame.astype({"seats": "Int64"}) if "seats" in frame else frame)
            if result is None or isinstance(result, pd.DataFrame):
                raise NotYet(
                    f"the result was a `{type(result).__name__}`. `insert_rows` needs a list of rows."
                )
            rows = list(result)
            if any(isinstance(row, dict) for row in rows):
                raise NotYet(
                    "the rows were dicts. `insert_rows` needs each row as a list or tuple of values."
                )
            _compare_rows([tuple(row) for row in rows], list(zip(*columns.values(), strict=True)))


def _compare_rows(found: list[tuple], expected: list[tuple]) -> None:
    if len(found) != len(expected):
        raise NotYet(f"the rows were `{brief(found)}`. Keep all {len(expected)} rows, gaps or not.")
    if list(map(len, found)) != list(map(len, expected)):
        raise NotYet(
            f"the rows were `{brief(found)}`. Give one value for each column, and leave the index out."
        )
    for row, wanted_row in zip(found, expected, strict=True):
        for value, wanted in zip(row, wanted_row, strict=True):
            if wanted is None and value is not None:
                raise NotYet(f"a gap came out as `{value!r}`, not `None`.")
            exact = value.item() if isinstance(value, np.number) else value  # NumPy compares as floats.
            if wanted is not None and (pd.isna(value) or exact != wanted):
                raise NotYet(f"`{wanted!r}` came out as `{value!r}`. Only the gaps may change.")


@exercise(
    hints=[
        "Read the file's first line yourself. That also fails when the file is missing.",
        "`next(csv.reader(file))` gives the header as a list. Raise unless it holds just the four names.",
        "Then name the columns in that order: `COPY planes (model, seats, ...) FROM STDIN (FORMAT csv, HEADER)`.",
    ],
    done="Names cannot be bound as values can, so compare them with the ones you expect before they go into SQL.",
)
def load_planes(answer: Any) -> None:
    hook = fresh_warehouse(PLANES)
    files = {
        "tailnum,manufacturer,model,seats": ("N1,BOEING,737,149", ("N1", "BOEING", "737", 149)),
        "model,tailnum,manufacturer,seats": ('G-IV,N2,"AERO, INC",', ("N2", "AERO, INC", "G-IV", None)),
        "seats,manufacturer,tailnum,model": ("55,EMBRAER,N3,145", ("N3", "EMBRAER", "145", 55)),
    }
    path, expected = _new_file("planes.csv"), []
    for header, (line, row) in files.items():
        path.write_text(f"{header}\n{line}\n")
        expected.append(row)
        with trying(f"For a file headed `{header}`"):
            _load_keeping_file(answer, path)
            found = hook.get_records("SELECT * FROM planes ORDER BY tailnum")
            if found != expected:
                gained = [plane for plane in found if plane not in expected]
                raise NotYet(
                    f"the table gained `{gained[0]}`, not `{row}`. `COPY` goes by position unless you list the columns."
                    if gained
                    else f"the table held {len(found)} rows, not {len(expected)}. Append each file's rows once."
                )
    # Pasted into a COPY, this header is a valid list of columns and a harmless comment.
    path.write_text("tailnum,manufacturer,model,seats /* or any SQL */\nN4,BOEING,757,178\n")
    with trying("For a file whose last column is headed `seats /* or any SQL */`"):
        raised = raises(answer, CONN_ID, str(path))
        if not raised and hook.get_first("SELECT count(*) FROM planes")[0] > len(expected):
            raise NotYet(
                "the row was loaded. A header can carry SQL, so refuse any name but the table's four."
            )
        if not raised:
            raise NotYet("no error came out, so the task would pass with nothing loaded. Raise one.")
    path.unlink()
    if not raises(answer, CONN_ID, str(path)):
        raise NotYet("For a missing file, no error came out, so the task would pass with nothing loaded.")


def _load_keeping_file(answer: Any, path: Path) -> None:
    """Harm to the file is reported ahead of any error, which it would explain."""
    sent = path.read_bytes()
    try:
        answer(CONN_ID, str(path))
    finally:
        left = path.read_bytes() if path.exists() else None
        if left == b"":
            raise NotYet("the file was emptied. Keep `FROM STDIN` on the line with the table's name.")
        if left != sent:
            raise NotYet("the supplier's file was changed. Only read it: a second run needs it as it came.")


@exercise(
    hints=[
        "There are three steps: empty the staging table, fill it, and move its rows across.",
        "The move is a `DELETE` and an `INSERT INTO delays SELECT * FROM delays_staging`, in one transaction.",
        'Pass both to one `hook.run([...], parameters={"day": day})`, with `%(day)s` in the `DELETE`.',
    ],
    done="The slow part touches only the staging table, and readers of `delays` see the old day or the new one.",
)
def reload_day(answer: Any) -> None:
    hook = fresh_warehouse(DELAYS)
    expected: dict[int, list[tuple]] = {1: [(9, 90)], 5: [(5, 50)]}
    loads: list[tuple[str, int, list[tuple], bool]] = [
        ("a day that was already there", 1, [(1, 10), (2, None)], True),
        ("the same day again", 1, [(1, 10), (2, None)], True),
        ("a frame with a delay of 0.5, which cannot be loaded", 1, [(3, 0.5)], False),
        ("a frame that repeats a flight, which `delays` refuses", 1, [(3, 30), (3, 30)], False),
        ("a new day, after a run that failed", 2, [(4, 40)], True),
        ("an empty frame", 2, [], True),
    ]
    for what, number, rows, good in loads:
        day = date(2013, 3, number)
        frame = pd.DataFrame([(day, *row) for row in rows], columns=["flight_date", "flight", "dep_delay"])
        with trying(f"For {what}"):
            if good:
                _reload(answer, day, frame)
                expected[number] = rows
            elif not raises(answer, CONN_ID, day.isoformat(), frame):
                raise NotYet("no error came out, so the task would pass.")
            found = hook.get_records("SELECT flight_date, flight, dep_delay FROM delays ORDER BY 1, 2")
            _compare_days(found, expected, good)


def _reload(answer: Any, day: date, frame: pd.DataFrame) -> None:
    try:
        with explaining_waits(
            "`load_frame` opens a link of its own. Fill the staging table before the block."
        ):
            answer(CONN_ID, day.isoformat(), frame)
    except psycopg.errors.UniqueViolation:
        raise NotYet(
            "`delays` refused a flight that it already had. Empty the staging table before you fill it, "
            "and delete the day before you insert it."
        ) from None


def _compare_days(found: list[tuple], expected: dict[int, list[tuple]], good: bool) -> None:
    for number, wanted in expected.items():
        rows = [row[1:] for row in found if row[0].day == number]
        if rows != wanted:
            advice = (
                "Replace the rows of `day`, and no others."
                if good
                else "Delete only once the staging table is full, in the same transaction as the insert."
            )
            raise NotYet(f"2013-03-0{number} was left with `{rows}`, not `{wanted}`. {advice}")


@exercise(
    hints=[
        "Loop over `read_chunks(hook, sql)`, and write each chunk as it comes.",
        'Open the file once, with mode `"w"`, so that a second run starts afresh. `to_csv` takes an open file.',
        "Use `enumerate`, and `chunk.to_csv(file, header=number == 0, index=False)`.",
    ],
    done="Memory now depends on the size of a chunk, and not on the size of the result.",
)
def export_csv(answer: Any) -> None:
    fresh_warehouse(f"CREATE TABLE numbers AS SELECT generate_series(1, {EXPORTED_ROWS}) AS id")
    sql = "SELECT id, nullif(id, 20000) AS delay FROM numbers ORDER BY id"
    expected = [
        ["id", "delay"],
        *([str(n), "" if n == 20_000 else str(n)] for n in range(1, EXPORTED_ROWS + 1)),
    ]
    path = _new_file("export.csv")
    for run in ("first", "second"):
        with trying(f"On the {run} run"):
            with _results_fetched_whole() as sizes, _refusing_hoarded_chunks():
                answer(CONN_ID, sql, str(path))
            if EXPORTED_ROWS in sizes:
                raise NotYet(
                    f"the driver fetched all {EXPORTED_ROWS:,} rows at once. "
                    "Fetch a few at a time from a named cursor, as `read_chunks` does."
                )
            if not path.exists():
                raise NotYet("no file was written at `path`.")
            _compare_lines(list(csv.reader(path.read_text().splitlines())), expected)


@contextmanager
def _results_fetched_whole() -> Iterator[list[int]]:
    """The size of each result that arrives whole: at an ordinary cursor's `execute`, or a named one's `fetchall`."""
    sizes: list[int] = []
    execute, fetchall = psycopg.Cursor.execute, psycopg.ServerCursor.fetchall

    def executing(cursor: Any, *arguments: Any, **options: Any) -> Any:
        result = execute(cursor, *arguments, **options)
        sizes.append(cursor.rowcount if cursor.description else 0)
        return result

    def fetching(cursor: Any) -> Any:
        sizes.append(len(rows := fetchall(cursor)))
        return rows

    with (
        patch.object(psycopg.Cursor, "execute", executing),
        patch.object(psycopg.ServerCursor, "fetchall", fetching),
    ):
        yield sizes


@contextmanager
def _refusing_hoarded_chunks() -> Iterator[None]:
    """Refuse an answer that still holds three chunks when it asks for the fourth. A sound loop may hold two."""
    earlier: list[weakref.ref] = []
    chunk = recipes.chunk

    def watching(*arguments: Any) -> pd.DataFrame:
        if len(earlier) == 3 and all(frame() is not None for frame in earlier):
            gc.collect()
            if all(frame() is not None for frame in earlier):
                raise NotYet(
                    "every chunk was kept in memory. Write each as it comes, with no `concat` or `list`."
                )
        earlier.append(weakref.ref(frame := chunk(*arguments)))
        return frame

    with patch.object(recipes, "chunk", watching):
        yield


def _compare_lines(found: list[list[str]], expected: list[list[str]]) -> None:
    if (headers := found.count(expected[0])) > 1:
        raise NotYet(
            f"the file held {headers} header lines. Start it afresh, and write only the first chunk's."
        )
    first = ",".join(found[0]) if found else ""
    rows = sum(line[0][:1].isdigit() for line in found if line)
    if rows != EXPORTED_ROWS:
        raise NotYet(
            f"the file held {rows:,} rows, not {EXPORTED_ROWS:,}. Each chunk must be written once, and kept."
        )
    if found[:1] != expected[:1]:
        raise NotYet(
            f"the first line was `{first}`, not `id,delay`. Write CSV with a header, and leave the index out."
        )
    for line, wanted in zip_longest(found, expected, fillvalue=[""]):
        if line != wanted:
            raise NotYet(f"a line was `{','.join(line)}` in place of `{','.join(wanted)}`.")
