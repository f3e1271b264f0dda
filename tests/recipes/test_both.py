"""What holds for both recipes, and for a frame that goes through one and then the other."""

import ast
import datetime as dt
from pathlib import Path

import pandas as pd
import psycopg
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import recipes
from helpers.recipes import load_frame, read_chunks
from tests.recipes.tables import (
    AWKWARD_TEXTS,
    NOON_UTC,
    as_held,
    create,
    postgres_with,
    round_trip,
    stored,
)


def column_of(values, dtype):
    return st.tuples(st.just(dtype), st.lists(st.none() | values, min_size=8, max_size=8))


TEXTS = st.sampled_from(AWKWARD_TEXTS) | st.text(st.characters(codec="utf-8", min_codepoint=1))
TEXTS |= st.text('\\.\n\r\t",N ')
INTEGERS = st.integers(-(2**63), 2**63 - 1)
ZONED = st.datetimes(dt.datetime(2, 1, 1), dt.datetime(9998, 1, 1), timezones=st.just(dt.UTC))
KINDS = {
    "text": st.one_of(column_of(TEXTS, dtype) for dtype in ("str", "string", "category", object)),
    "bigint": st.one_of(column_of(INTEGERS, dtype) for dtype in ("Int64", "int64[pyarrow]", object))
    | column_of(st.integers(1 - 2**53, 2**53 - 1).map(float), "float64"),
    "float8": st.one_of(column_of(st.floats(allow_nan=False), dtype) for dtype in ("float64", "Float64")),
    "boolean": st.one_of(column_of(st.booleans(), dtype) for dtype in ("boolean", object)),
    "bytea": column_of(st.binary(), object),
    "date": column_of(st.dates(), object),
    "timestamp": column_of(st.datetimes(), "datetime64[us]"),
    "timestamptz": column_of(ZONED, "datetime64[us, UTC]") | column_of(ZONED, object),
}
TABLES = st.lists(
    st.one_of(st.tuples(st.just(name), kind) for name, kind in KINDS.items()), min_size=1, max_size=4
)
QUICK = settings(max_examples=80)


@QUICK
@given(table=TABLES, rows=st.integers(0, 8), size=st.integers(1, 9))
def test_any_frame_comes_back_as_it_went_in(hook, table, rows, size):
    create(hook, ", ".join(["n integer", *(f"c{i} {declared}" for i, (declared, _) in enumerate(table))]))
    columns = {f"c{i}": pd.Series(values[:rows], dtype=dtype) for i, (_, (dtype, values)) in enumerate(table)}
    expected = [(n, *(as_held(hook, values[n]) for _, (_, values) in table)) for n in range(rows)]

    assert load_frame(hook, "t", pd.DataFrame({**columns, "n": range(rows)}), batch_rows=size) == rows

    assert hook.get_records("SELECT * FROM t ORDER BY n") == expected
    chunks = list(read_chunks(hook, "SELECT * FROM t ORDER BY n", chunk_rows=size))
    read = [row for chunk in chunks for row in chunk.itertuples(index=False)]
    assert [tuple(None if pd.isna(value) else value for value in row) for row in read] == expected
    if hook.conn_type == "postgres":
        assert len({tuple(chunk.dtypes) for chunk in chunks}) == 1


@QUICK
@given(values=st.lists(st.none() | TEXTS, max_size=6))
def test_any_single_column_of_text_survives(hook, values):
    assert round_trip(hook, "text", pd.Series(values, dtype="str")) == values


@pytest.mark.parametrize(
    "name",
    ["Mixed Case", "order", "100%", "%s", "?", 'say "hi"', "it's", "a.b", "é", 'x"); DROP TABLE t; --'],
)
def test_awkward_names_are_only_names(hook, name):
    create(hook, "v integer")
    spelled = '"' + name.replace('"', '""') + '"'
    hook.run(f"CREATE TABLE {spelled} ({spelled} integer)")
    load_frame(hook, (name,) if "." in name else name, pd.DataFrame({name: [7]}))
    assert [chunk.to_dict("list") for chunk in read_chunks(hook, f"SELECT * FROM {spelled}")] == [{name: [7]}]
    assert stored(hook) == []


@pytest.mark.parametrize(
    "extra",
    [
        {"cursor": "dictcursor"},
        {"autocommit": True},
        {"client_encoding": "LATIN1"},
        {"options": "-c TimeZone=Japan"},
    ],
)
@pytest.mark.postgres
def test_extras_do_not_change_the_values(postgres, monkeypatch, extra):
    create(postgres, "name text, moment timestamptz")
    hook = postgres_with(monkeypatch, **extra)
    load_frame(hook, "t", pd.DataFrame({"name": ["é"], "moment": [NOON_UTC]}))
    assert stored(postgres) == [("é", NOON_UTC)]
    assert pd.concat(read_chunks(hook, "SELECT * FROM t")).to_numpy().tolist() == [["é", NOON_UTC]]


@pytest.mark.postgres
def test_both_recipes_obey_sslmode(postgres, monkeypatch):
    hook = postgres_with(monkeypatch, sslmode="require")
    with pytest.raises(psycopg.OperationalError, match="SSL"):
        load_frame(hook, "t", pd.DataFrame())
    with pytest.raises(psycopg.OperationalError, match="SSL"):
        next(read_chunks(hook, "SELECT 1"))


def test_other_hooks_and_sizes_below_one_are_refused(sqlite):
    with pytest.raises(TypeError, match="PostgresHook or a SqliteHook, not str"):
        load_frame("warehouse", "t", pd.DataFrame())
    with pytest.raises(ValueError, match="at least one row"):
        load_frame(sqlite, "airlines", pd.DataFrame({"carrier": ["ZZ"]}), batch_rows=-1)
    with pytest.raises(ValueError, match="at least one row"):
        next(read_chunks(sqlite, "SELECT 1", chunk_rows=0))


def test_the_file_can_be_copied_out_of_the_course():
    nodes = list(ast.walk(ast.parse(Path(recipes.__file__).read_text())))
    imported = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    imported |= {"." * node.level + (node.module or "") for node in nodes if isinstance(node, ast.ImportFrom)}
    assert not [name for name in imported if name.startswith(("helpers", "."))]
