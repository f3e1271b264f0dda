"""Turns an answer's DataFrame into rows that can be compared with a query's."""

from numbers import Real
from typing import Any

import pandas as pd

from helpers.checker import NotYet
from helpers.checker.kit.values import require_type


def plain_rows(frame: Any, columns: list[str]) -> list[tuple[Any, ...]]:
    """These columns of each row, with each cell as a number, text or `None`."""
    require_type(frame, pd.DataFrame, "a DataFrame")
    if any(list(frame.columns).count(column) != 1 for column in columns):
        raise NotYet(f"the columns were `{list(frame.columns)}`, not `{columns}`.")
    return [tuple(map(_plain, row)) for row in frame[columns].itertuples(index=False)]


def _plain(cell: Any) -> float | str | None:
    if pd.isna(cell) is True:  # For a list in a cell, it is an array.
        return None
    if isinstance(cell, Real):
        return int(float(cell)) if float(cell).is_integer() else float(cell)
    return str(cell)
