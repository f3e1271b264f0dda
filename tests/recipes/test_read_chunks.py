"""`read_chunks` gives the driver's values in steady dtypes, a chunk at a time, and changes nothing."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import psycopg
import pyarrow as pa
import pytest

from helpers.recipes import read_chunks
from tests.recipes.tables import AWKWARD_TEXTS, BIG, create, postgres_with, round_trip, stored


def test_chunks_have_the_size_asked_for_and_take_parameters(hook):
    round_trip(hook, "integer", pd.Series(range(10)))
    named = "%(least)s" if hook.conn_type == "postgres" else ":least"
    for mark, parameters in [(hook.placeholder, [5]), (named, {"least": 5})]:
        chunks = read_chunks(hook, f"SELECT v FROM t WHERE v >= {mark} ORDER BY v;", parameters, chunk_rows=2)
        assert [chunk["v"].tolist() for chunk in chunks] == [[5, 6], [7, 8], [9]]


@pytest.mark.postgres
def test_a_list_is_one_parameter_on_postgres(postgres):
    (chunk,) = read_chunks(postgres, "SELECT 2 = ANY(%s) AS found", [[1, 2]])
    assert chunk["found"].tolist() == [True]


def test_a_chunk_can_be_edited(hook):
    (chunk,) = read_chunks(hook, "SELECT 1 AS a, CAST(0.5 AS float8) AS b")
    chunk.loc[0] = [2, 1.5]
    assert chunk.to_numpy().tolist() == [[2, 1.5]]


def test_two_columns_may_share_a_name(hook):
    (chunk,) = read_chunks(hook, "SELECT 1 AS a, 'x' AS a")
    assert (list(chunk.columns), chunk.to_numpy().tolist()) == (["a", "a"], [[1, "x"]])


@pytest.mark.postgres
def test_postgres_dtypes_hold_for_full_null_and_empty_chunks(postgres):
    kinds = {
        "1::smallint": "Int64",
        "1::bigint": "Int64",
        "1::real": "float64",
        "true": "boolean",
        "'a'::varchar": "str",
        "localtimestamp": "datetime64[us]",
        "now()": "datetime64[us, UTC]",
        "current_date": "object",
        "1::numeric": "object",
        "ARRAY[1, 2]": "object",
    }
    columns = ", ".join(f"CASE WHEN n = 1 THEN {value} END" for value in kinds)
    sql = f"SELECT {columns} FROM generate_series(1, 2) n"
    chunks = [*read_chunks(postgres, sql, chunk_rows=1), *read_chunks(postgres, sql + " LIMIT 0")]
    assert [len(chunk) for chunk in chunks] == [1, 1, 0]
    assert [list(map(str, chunk.dtypes)) for chunk in chunks] == [list(kinds.values())] * 3


def test_a_sqlite_column_of_mixed_values_is_not_coerced(sqlite):
    (chunk,) = read_chunks(sqlite, f"SELECT {BIG} AS v UNION ALL SELECT 0.5")
    assert chunk["v"].tolist() == [BIG, 0.5]


def test_rows_are_not_computed_before_they_are_asked_for(hook):
    """The fifth row overflows, so a reader that fetched everything first would give no chunk."""
    round_trip(hook, "bigint", pd.Series([1, 2, 3, 4, -(2**63)]))
    chunks = read_chunks(hook, "SELECT abs(v) AS v FROM t", chunk_rows=2)
    assert next(chunks)["v"].tolist() == [1, 2]
    with pytest.raises((psycopg.DataError, sqlite3.OperationalError), match=r"overflow|out of range"):
        list(chunks)


def test_leaving_the_loop_early_closes_the_connection(hook, monkeypatch):
    round_trip(hook, "integer", pd.Series(range(10)))
    conn = hook.get_conn()
    monkeypatch.setattr(hook, "get_conn", lambda: conn)
    for _ in read_chunks(hook, "SELECT * FROM t", chunk_rows=2):
        break
    with pytest.raises((psycopg.OperationalError, sqlite3.ProgrammingError), match="closed"):
        conn.execute("SELECT 1")


# For each type, values that are hard to get right. A NULL is added to each.
POSTGRES_VALUES = {
    "boolean": ["t", "f"],
    "smallint": ["-32768", "32767"],
    "integer": ["-2147483648", "0"],
    "bigint": [str(BIG), str(-(2**63)), str(2**63 - 1)],
    "real": ["0.1", "16777217", "3.4e38", "NaN", "-Infinity"],
    "float8": ["0.1", "-0", "5e-324", "1e23", "1.7976931348623157e308", "NaN", "Infinity"],
    "numeric": ["1.10", "1e40", "-0.000", "NaN"],
    "text": AWKWARD_TEXTS,
    "varchar(5)": ["é", ""],
    "char(3)": ["a"],
    '"char"': ["a", "\\351"],
    "name": ["é"],
    "bytea": ["\\x00ff", ""],
    "date": ["0001-01-01", "1999-12-31", "9999-12-31"],
    "time": ["00:00", "23:59:59.999999"],
    "timetz": ["12:00+05:30"],
    "timestamp": ["0001-01-01", "1969-12-31 23:59:59.999999", "2000-01-01", "9999-12-31 23:59:59.999999"],
    "timestamptz": ["0001-01-01", "1880-01-01", "2013-11-03 05:30Z", "2013-11-03 06:30Z", "9999-12-31 23:59"],
    "interval": ["-1 year -2 months 3 days 00:00:00.000004"],
    "uuid": ["80000000-0000-0000-0000-00000000000a"],
    "json": ['{"b": 1.10, "a": ["é"]}', "null", '"text"'],
    "jsonb": ['{"b": 1.10, "a": ["é"]}', "[1, 2]", "1e30"],
    "money": ["1.10"],
    "inet": ["192.0.2.1", "192.0.2.1/24", "2001:db8::1"],
    "cidr": ["192.0.2.0/24"],
    "macaddr": ["08:00:2b:01:02:03"],
    "bit(3)": ["101"],
    "point": ["(1,2)"],
    "tsvector": ["a b"],
    "oid": ["4294967295"],
    "regclass": ["pg_class"],
    "integer[]": ["{{1,2},{3,NULL}}", "{}"],
    "real[]": ["{0.1}"],
    "timestamptz[]": ['{"2013-02-08 12:00Z"}'],
    "tsrange": ["[2013-02-08,2013-02-09)", "empty"],
    "mood": ["calm"],
    "mood[]": ["{calm}"],
    "pair": ["(1,a)"],
    "small_real": ["0.1"],
    "deep_moment": ["2013-02-08 12:00Z"],
}
POSTGRES_DTYPES = {
    "Int64": ["smallint", "integer", "bigint"],
    "float64": ["real", "float8", "small_real"],
    "boolean": ["boolean"],
    "str": ["text", "varchar(5)", "char(3)"],
    "datetime64[us]": ["timestamp"],
    "datetime64[us, UTC]": ["timestamptz", "deep_moment"],
}


@pytest.fixture(scope="module")
def user_types(postgres):
    postgres.run(
        """CREATE TYPE mood AS ENUM ('calm'); CREATE TYPE pair AS (a integer, b text);
           CREATE DOMAIN small_real AS real;
           CREATE DOMAIN moment AS timestamptz; CREATE DOMAIN deep_moment AS moment"""
    )


@pytest.mark.parametrize("declared", POSTGRES_VALUES)
@pytest.mark.postgres
def test_every_postgres_type_has_the_values_of_an_ordinary_cursor(user_types, monkeypatch, declared):
    hook = postgres_with(monkeypatch, options="-c TimeZone=America/New_York")
    texts = [[*POSTGRES_VALUES[declared], None]]
    source = f"v::{declared} AS v FROM unnest(%s::text[]) v"
    dtype = next((dtype for dtype, names in POSTGRES_DTYPES.items() if declared in names), object)
    values = [value for (value,) in hook.get_records(f"SELECT {source}", texts)]
    if dtype == "datetime64[us, UTC]":  # In UTC the last moment is past the years that Python has.
        expected = pa.array(values, pa.timestamp("us", "UTC")).to_pandas()
    else:
        expected = pd.Series(values, dtype=dtype)
    form = "datetime64[us]" if expected.dtype.kind == "M" else object

    for beside in ("", "localtimestamp AS other,", "1::money AS other,"):  # These decide the format.
        (chunk,) = read_chunks(hook, f"SELECT {beside} {source}", texts)
        assert chunk["v"].dtype == expected.dtype
        assert list(map(repr, chunk["v"].to_numpy(dtype=form))) == list(
            map(repr, expected.to_numpy(dtype=form))
        )


@pytest.mark.parametrize("declared", ["timestamp", "timestamptz", "date"])
@pytest.mark.parametrize("text", ["infinity", "-infinity", "10001-01-01", "0044-03-15 BC"])
@pytest.mark.postgres
def test_a_moment_that_python_cannot_hold_is_an_error(postgres, declared, text):
    with pytest.raises(psycopg.DataError):
        next(read_chunks(postgres, f"SELECT '{text}'::{declared}"))


@pytest.mark.parametrize("other", ["true", "1.5"])
@pytest.mark.parametrize(("rows", "size"), [(5000, 5000), (5000, 10_000), (5003, 2501), (25_000, 10_001)])
@pytest.mark.postgres
def test_a_chunk_fetched_in_pieces_has_every_row_in_order(postgres, rows, size, other):
    sql = f"SELECT n, to_timestamp(n) AS moment, {other} FROM generate_series(1, {rows}) n"
    chunks = list(read_chunks(postgres, sql, chunk_rows=size))
    assert [len(chunk) for chunk in chunks] == [min(size, rows - done) for done in range(0, rows, size)]
    whole = pd.concat(chunks)
    assert whole["n"].tolist() == (whole["moment"].astype("int64") // 10**6).tolist() == [*range(1, rows + 1)]


@pytest.mark.parametrize("size", [1000, 6000])
@pytest.mark.postgres
def test_postgres_produces_only_the_rows_asked_for(postgres, size):
    postgres.run("DROP SEQUENCE IF EXISTS produced; CREATE SEQUENCE produced")
    sql = "SELECT nextval('produced') FROM generate_series(1, 20000)"
    with closing(read_chunks(postgres, sql, chunk_rows=size)) as chunks:
        for asked in (size, 2 * size):
            next(chunks)
            assert postgres.get_first("SELECT last_value FROM produced") == (asked,)


@pytest.mark.parametrize("row", [1, 3000, 9000])
@pytest.mark.parametrize("failing", ["1 / (n - {})", "CASE n WHEN {} THEN date 'infinity' END"])
@pytest.mark.postgres
def test_an_error_in_any_piece_is_raised(postgres, failing, row):
    with pytest.raises(psycopg.DataError, match=r"division by zero|too large"):
        next(read_chunks(postgres, f"SELECT {failing.format(row)} FROM generate_series(1, 20000) n"))


WRITES = [
    "DROP TABLE t",
    "DELETE FROM t RETURNING *",
    "WITH one AS (SELECT 1) UPDATE t SET v = 2 RETURNING v",
    "WITH gone AS (DELETE FROM t RETURNING v) SELECT * FROM gone",
    "ALTER TABLE t ADD COLUMN w integer",
    "SELECT 1; COMMIT; DROP TABLE t; COMMIT",
]


@pytest.mark.parametrize("sql", WRITES)
def test_a_statement_that_writes_is_refused(hook, sql):
    round_trip(hook, "integer", pd.Series([1]))
    with pytest.raises((psycopg.Error, sqlite3.Error)):
        list(read_chunks(hook, sql))
    assert stored(hook) == [(1,)]


@pytest.mark.parametrize(
    "sql",
    [
        "CREATE TABLE u (v)",
        "PRAGMA user_version = 7",
        "PRAGMA main.Journal_Mode = WAL",
        "PRAGMA query_only = OFF",
        "ANALYZE",
        "VACUUM",
        "VACUUM INTO 'copy.db'",
        "ATTACH 'other.db' AS other",
    ],
)
def test_sqlite_files_are_left_as_they_were(sqlite, sql, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file = Path(sqlite.get_first("SELECT file FROM pragma_database_list")[0])
    before = file.read_bytes()
    with pytest.raises((sqlite3.DatabaseError, ValueError), match=r"readonly|authoriz|no result"):
        list(read_chunks(sqlite, sql))
    assert file.read_bytes() == before
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "sql", ["PRAGMA table_info(t)", "PRAGMA journal_mode", "SELECT * FROM json_each('[1]')", "VALUES (1)"]
)
def test_sqlite_still_answers_whatever_only_reads(sqlite, sql):
    create(sqlite, "v integer")
    (chunk,) = read_chunks(sqlite, sql)
    assert list(chunk.itertuples(index=False)) == sqlite.get_records(sql)


@pytest.mark.parametrize("extra", [{}, {"autocommit": True}])
@pytest.mark.postgres
def test_what_a_postgres_function_writes_is_undone(postgres, monkeypatch, extra):
    round_trip(postgres, "integer", pd.Series([1]))
    postgres.run(
        "CREATE OR REPLACE FUNCTION take() RETURNS integer LANGUAGE sql AS 'DELETE FROM t RETURNING v'"
    )
    (chunk,) = read_chunks(postgres_with(monkeypatch, **extra), "SELECT take()")
    assert (chunk["take"].tolist(), stored(postgres)) == ([1], [(1,)])


@pytest.mark.postgres
def test_a_sequence_cannot_be_set(postgres):
    postgres.run("CREATE SEQUENCE ids START 50")
    with pytest.raises(psycopg.errors.ReadOnlySqlTransaction):
        list(read_chunks(postgres, "SELECT SetVal('ids', 1)"))
    assert postgres.get_first("SELECT last_value FROM ids") == (50,)
    assert next(read_chunks(postgres, "SELECT 'setval(' AS word"))["word"].tolist() == ["setval("]


@pytest.mark.postgres
def test_a_result_without_columns_is_one_empty_frame(postgres):
    assert [chunk.shape for chunk in read_chunks(postgres, "SELECT FROM generate_series(1, 3)")] == [(0, 0)]
