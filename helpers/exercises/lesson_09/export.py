"""The exercise that exports a result of any size.

When a result's last row is on its way, a right answer has written earlier rows out and let go of them.
Nor does it load them all again from the file.
"""

import csv
import tempfile
from collections.abc import Iterable
from itertools import zip_longest
from pathlib import Path
from typing import Any
from unittest.mock import patch

from helpers.checker import NotYet, exercise, trying
from helpers.checker.kit.trials import AWKWARD_TEXTS
from helpers.checker.kit.values import brief
from helpers.checker.kit.warehouse import Warehouse
from helpers.exercises.lesson_09.footprint import Footprint
from helpers.exercises.lesson_09.relay import relayed
from helpers.exercises.lesson_09.rereading import Rereading
from helpers.lab import current_lab

NOTES = list(enumerate([*AWKWARD_TEXTS, "two\nlines", "NA", "007", None], 1))
# The first is enough to judge chunks of the default size. Only an answer that seems to hold it gets the second.
SIZES = (32_000, 220_000)
ROW_WITH_A_GAP = 15_000
REMARK_LENGTH, LAST_REMARK = 40, "the last row of the result"


@exercise(
    hints=[
        "Loop over `read_chunks(hook, sql)`, and write each chunk as it comes.",
        'Open the file once, with mode `"w"`, so that a second run starts afresh. `to_csv` takes an open file.',
        "Use `enumerate`, and `chunk.to_csv(file, header=number == 0, index=False)`.",
    ],
    done="Rows leave memory as they are written, so the result may be of any size.",
)
def export_csv(answer: Any) -> None:
    warehouse = Warehouse("CREATE TABLE notes (id integer, note text)")
    warehouse.insert("notes", NOTES)
    with (
        tempfile.TemporaryDirectory(dir=current_lab().home) as folder,
        patch.object(tempfile, "tempdir", folder),  # So that rows in a temporary file count as written.
    ):
        _try_small_results(answer, Path(folder, "notes.csv"))
        for size in SIZES:
            with trying(f"For a result of {size:,} rows"):
                if _streams(answer, warehouse, Path(folder, f"{size}.csv"), size):
                    return


def _try_small_results(answer: Any, path: Path) -> None:
    runs = {
        "On the first run": len(NOTES),
        "On the second run": len(NOTES),
        "On a later run, whose result has fewer rows": 2,
        "On a later run, whose result has no rows": 0,
    }
    for situation, size in runs.items():
        with trying(situation):
            answer(
                Warehouse.conn_id,
                f"SELECT note, id FROM notes WHERE id <= {size} ORDER BY id DESC",
                str(path),
            )
            _compare_file(path, ["note", "id"], [[note or "", str(n)] for n, note in reversed(NOTES[:size])])


def _streams(answer: Any, warehouse: Warehouse, path: Path, size: int) -> bool:
    """Whether the answer exports this many rows without holding them all. At the largest size, it must."""
    warehouse.query(
        f"""CREATE VIEW departures_{size} AS SELECT nullif(n, {ROW_WITH_A_GAP}) AS flight,
                CASE WHEN n < {size} THEN rpad('flight ' || n, {REMARK_LENGTH}, '.') ELSE '{LAST_REMARK}' END AS remark
            FROM generate_series(1, {size}) AS n"""
    )
    footprint, rereading, signs = Footprint(path.parent), Rereading(size, size * REMARK_LENGTH), []

    def inspect() -> None:
        if feedback := _sign_of_holding(footprint, size):
            signs.append(feedback)
        else:
            rereading.watch()

    with rereading, relayed(warehouse, LAST_REMARK.encode(), inspect) as conn_id:
        answer(conn_id, f"SELECT flight, remark FROM departures_{size}", str(path))
    if rereading.took_too_much:
        signs.append(
            "your code wrote the rows out and then read them back, taking enough memory to hold them all. "
            "If you need to read the file, go through it a line at a time."
        )
    if signs and size == SIZES[-1]:
        raise NotYet(signs[0])
    if signs:
        return False
    rows = (
        [
            "" if n == ROW_WITH_A_GAP else str(n),
            f"flight {n}".ljust(REMARK_LENGTH, ".") if n < size else LAST_REMARK,
        ]
        for n in range(1, size + 1)
    )
    _compare_file(path, ["flight", "remark"], rows)
    return True


def _sign_of_holding(footprint: Footprint, size: int) -> str | None:
    """Feedback, if the answer has most of the result in memory as the last of its `size` rows is sent."""
    text_bytes = size * REMARK_LENGTH
    if footprint.bytes_written() < text_bytes / 10:
        return (
            "your code had fetched the whole result before it wrote the rows out. Fetch some thousands "
            "at a time from a named cursor, as `read_chunks` does, and write each chunk as it comes."
        )
    if footprint.holds_more_than(objects=2 * size, frame_bytes=text_bytes):
        return (
            "most rows were still in memory when the last one arrived. "
            "Fetch some thousands at a time, and keep no chunk once it is written."
        )
    return None


def _compare_file(path: Path, header: list[str], expected: Iterable[list[str]]) -> None:
    if not path.is_file():
        raise NotYet("no file was written at `path`.")
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            lines = csv.reader(file)
            _compare_header(next(lines, None), header)
            _compare_rows(lines, expected, header)
    except (UnicodeError, csv.Error) as error:
        raise NotYet(f"the file could not be read as CSV in UTF-8: {error}.") from None


def _compare_header(first: list[str] | None, header: list[str]) -> None:
    if first is None:
        raise NotYet(f"the file was empty, without even the header `{','.join(header)}`.")
    if first[1:] == header:
        raise NotYet(f"the header was `{','.join(first)}`, with a column too many. Leave the index out.")
    if first != header:
        raise NotYet(f"the first line held `{brief(first)}`, not the header `{','.join(header)}`.")


def _compare_rows(rows: Iterable[list[str]], expected: Iterable[list[str]], header: list[str]) -> None:
    headers, found, due, difference = 1, 0, 0, ""
    for row, wanted in zip_longest(rows, expected):
        headers += row == header
        found += row is not None
        due += wanted is not None
        if row != wanted and found == due and not difference:
            difference = f" Row {found:,} reads back as `{brief(row)}`, not `{brief(wanted)}`."
    if headers > 1:
        raise NotYet(f"the file held {headers} header lines, not one.")
    if found != due:
        raise NotYet(f"the file held {found:,} rows, not {due:,}.{difference}")
    if difference:
        raise NotYet(f"the file did not match the result.{difference}")
