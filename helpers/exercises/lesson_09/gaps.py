"""The exercise on missing values."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from helpers.checker import NotYet, exercise, trying
from helpers.checker.kit.values import brief

NOON = pd.Timestamp("2013-03-01 12:00:00.123456")
FRAMES: dict[str, dict[str, list]] = {
    "floats with a gap": {"delay": [0.0, None]},
    "big integers beside floats": {"id": [2**53 + 1, 2], "delay": [0.5, None]},
    "text and times with gaps": {"note": ["", None, "nan"], "left_at": [NOON, NOON, None]},
    "`Int64` integers with a gap": {"seats": [None, 0, 2**53 + 1], "full": [False, True, True]},
    "values that only look like gaps": {
        "note": ["None", "NaT", "<NA>", "NaN", " NA "],
        "delay": [float("inf"), -1.0, 1 / 3, None, -999.0],
    },
    "other types with gaps": {
        "origin": ["JFK", None, "JFK"],
        "late": [False, None, False],
        "landed_at": [NOON.tz_localize("America/New_York"), None, NOON.tz_localize("America/New_York")],
        "taxi": [pd.Timedelta(0), None, pd.Timedelta(0)],
    },
    "integers with no gap": {"id": [3, 1, 2]},
    "no rows": {"id": [], "delay": []},
}
DTYPES = {"seats": "Int64", "origin": "category", "late": "boolean"}


@exercise(
    hints=[
        "Look at `pair.where(pair.notna(), None)` and at its `dtypes`. Where did the `None` go?",
        "A column of floats turns `None` back into `NaN`. A column of dtype `object` keeps it.",
        "Call `astype(object)` before `where`.",
    ],
    done="Every driver reads `None` as NULL.",
)
def clean_rows(answer: Any) -> None:
    for what, columns in FRAMES.items():
        frame = pd.DataFrame(
            {name: pd.Series(values, dtype=DTYPES.get(name)) for name, values in columns.items()}
        )
        frame.index = frame.index[::-1] * 2  # As after a filter and a sort.
        with trying(f"For a frame of {what}"):
            _compare_rows(_as_rows(answer(frame)), list(zip(*columns.values(), strict=True)))


def _as_rows(result: Any) -> list[tuple]:
    if not _holds_values(result):
        raise NotYet(f"the result was a `{type(result).__name__}`. `insert_rows` needs a list of rows.")
    rows = list(result)
    for row in rows:
        if not _holds_values(row):
            raise NotYet(
                f"a row was `{brief(row)}`. `insert_rows` needs each row as a list or tuple of values."
            )
    return [tuple(row) for row in rows]


def _holds_values(thing: object) -> bool:
    """Whether a loop over it gives its values, rather than keys, labels or letters."""
    return isinstance(thing, Iterable) and not isinstance(thing, str | Mapping | pd.DataFrame)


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
                raise NotYet(f"a gap came out as `{brief(value)}`, not `None`.")
            if wanted is not None and not _is_unchanged(value, wanted):
                raise NotYet(f"`{wanted!r}` came out as `{brief(value)}`. Only the gaps may change.")


def _is_unchanged(value: Any, wanted: object) -> bool:
    if isinstance(value, np.integer | np.floating | np.bool_):
        value = value.item()  # NumPy compares big integers as floats.
    if not pd.api.types.is_scalar(value) or pd.isna(value):
        return False
    return isinstance(value, bool) == isinstance(wanted, bool) and bool(value == wanted)
