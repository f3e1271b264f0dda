"""`load_frame` stores each value exactly, or stores nothing."""

import datetime as dt
import math
import sqlite3
from contextlib import closing
from decimal import Decimal
from types import SimpleNamespace
from uuid import UUID

import numpy as np
import pandas as pd
import psycopg
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers.recipes import load_frame
from tests.recipes.tables import AWKWARD_TEXTS, BIG, DAY, NOON, NOON_UTC, as_held, create, round_trip, stored


def objects(*values):
    return pd.Series(values, dtype=object)


def arrow(kind, *values):
    return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values, kind)))


def times(*texts, zone=None):
    return pd.Series(pd.to_datetime(texts, format="ISO8601")).dt.tz_localize(zone)


EXACT = {
    "every gap": ("text", objects(None, np.nan, pd.NA, pd.NaT, Decimal("NaN"), ""), [None] * 5 + [""]),
    "only gaps": ("date", pd.Series([np.nan, np.nan]), [None, None]),
    "only empty text": ("text", pd.Series([""]), [""]),
    "awkward text": ("text", pd.Series(AWKWARD_TEXTS), AWKWARD_TEXTS),
    "awkward text as objects": ("text", objects(*AWKWARD_TEXTS), AWKWARD_TEXTS),
    "text held by Python": ("text", pd.Series(["a", None], dtype="string[python]"), ["a", None]),
    "text in two pieces": ("text", pd.concat([pd.Series(["a"]), pd.Series(["", None])]), ["a", "", None]),
    "big integers": ("bigint", pd.Series([BIG, -(2**63), 2**63 - 1]), [BIG, -(2**63), 2**63 - 1]),
    "nullable integers": ("bigint", pd.Series([BIG, None], dtype="Int64"), [BIG, None]),
    "integers as objects": ("bigint", objects(BIG, np.nan, np.int32(1)), [BIG, None, 1]),
    "unsigned integers": ("integer", pd.Series([255], dtype="uint8"), [255]),
    "integers with gaps": ("smallint", pd.Series([1, None, -0.0]), [1, None, 0]),
    "big whole floats": ("bigint", pd.Series([1e15, 2.0**53 - 1, None]), [10**15, 2**53 - 1, None]),
    "big whole floats as text": ("text", pd.Series([1e15, 12.0, None]), ["1000000000000000", "12", None]),
    "fractions as text": ("varchar(30)", pd.Series([0.1 + 0.2, 1e30]), ["0.30000000000000004", "1e+30"]),
    "infinities": ("float8", pd.Series([math.inf, -math.inf, math.nan]), [math.inf, -math.inf, None]),
    "float32": ("float8", pd.Series([0.1], dtype="float32"), [float(np.float32(0.1))]),
    "nullable floats": ("float8", pd.Series([0.1, None], dtype="Float64"), [0.1, None]),
    "Arrow's NaN": ("float8", arrow(pa.float64(), 0.5, math.nan, None), [0.5, None, None]),
    "integers and floats": ("float8", objects(1, 2.5, None), [1, 2.5, None]),
    "booleans": ("boolean", pd.Series([True, False]), [True, False]),
    "nullable booleans": ("boolean", pd.Series([False, None], dtype="boolean"), [False, None]),
    "booleans as objects": ("boolean", objects(True, np.nan, np.False_), [True, None, False]),
    "categories": ("text", pd.Series(["", None, "a"], dtype="category"), ["", None, "a"]),
    "integer categories": ("bigint", pd.Series(pd.Categorical.from_codes([0, -1], [BIG])), [BIG, None]),
    "Arrow integers": ("bigint", arrow(pa.int64(), BIG, None), [BIG, None]),
    "Arrow text": ("text", arrow(pa.string(), "", None), ["", None]),
    "Arrow categories": ("text", arrow(pa.dictionary(pa.int8(), pa.string()), "a", None), ["a", None]),
    "Arrow times": ("time", arrow(pa.time32("s"), dt.time(5), None), [dt.time(5), None]),
    "Arrow dates": ("date", arrow(pa.date32(), DAY, None), [DAY, None]),
    "Arrow decimals": ("numeric", arrow(pa.decimal128(5, 2), Decimal("1.25"), None), [1.25, None]),
    "Arrow bytes": ("bytea", arrow(pa.binary(), b"\xff", None), [b"\xff", None]),
    "bytes": ("bytea", objects(b"\x00\xff\\x41", b"", None), [b"\x00\xff\\x41", b"", None]),
    "dates": ("date", objects(DAY, None, dt.date.min, dt.date.max), [DAY, None, dt.date.min, dt.date.max]),
    "midnights as dates": ("date", times("2013-02-08", None), [DAY, None]),
    "times of day": ("time", objects(dt.time(5), dt.time(5, 0, 0, 10)), [dt.time(5), dt.time(5, 0, 0, 10)]),
    "timestamps": ("timestamp", times("2013-02-08 12:00", None), [NOON, None]),
    "whole nanoseconds": ("timestamp", times("2013-02-08 12:00").dt.as_unit("ns"), [NOON]),
    "a time zone": (
        "timestamptz",
        times("2013-02-08 07:00", None, zone="America/New_York"),
        [NOON_UTC, None],
    ),
    "an offset with seconds": (
        "timestamptz",
        times("1880-01-01 07:03:58", zone="America/New_York"),
        [dt.datetime(1880, 1, 1, 12, tzinfo=dt.UTC)],
    ),
    "two time zones": (
        "timestamptz",
        objects(NOON_UTC, pd.Timestamp("2013-02-08 17:30+05:30")),
        [NOON_UTC] * 2,
    ),
    "UUIDs": ("uuid", objects(UUID(int=2**127 + 10), None), [UUID(int=2**127 + 10), None]),
    "decimals as text": ("text", objects(Decimal("0.12345678901234567890")), ["0.12345678901234567890"]),
    "JSON": ("text", objects({"a": [1, None]}, ["é"], None), ['{"a": [1, null]}', '["é"]', None]),
}


@pytest.mark.parametrize(("declared", "column", "expected"), EXACT.values(), ids=EXACT)
def test_values_arrive_unchanged(hook, declared, column, expected):
    assert round_trip(hook, declared, column) == [as_held(hook, value) for value in expected]


@pytest.mark.parametrize(
    ("declared", "values"),
    [
        (
            "numeric",
            [Decimal("0.1234567890123456789012345678901234567890"), Decimal("1E+40"), Decimal("-inf")],
        ),
        ("numeric", [2**64 - 1]),
        ("numeric", [Decimal("1.5"), 0, 10**30, 0.25]),
        ("numeric", [2.0**52, 0.5]),
        ("interval", [dt.timedelta(days=-3, microseconds=1), dt.timedelta(days=99_999), None]),
        ("jsonb", [{"a": 'x"\n'}, {"b": BIG}, [1, 2]]),
    ],
)
@pytest.mark.postgres
def test_types_that_only_postgres_has(postgres, declared, values):
    assert round_trip(postgres, declared, pd.Series(values)) == values


REFUSED = {
    "a fraction": ("integer", pd.Series([1.5]), "truncated"),
    "infinity as an integer": ("bigint", pd.Series([math.inf]), "inf"),
    "a big integer as a float": ("float8", pd.Series([BIG]), "not in range"),
    "a long decimal as a float": ("float8", objects(Decimal("0.12345678901234567890")), "round a Decimal"),
    "a float past bigint": ("bigint", pd.Series([1e30]), "truncated"),
    "numbers and text": ("text", objects(1, "a"), r"\(int, str\)"),
    "a boolean among floats": ("text", objects(1.5, True), r"\(bool, float\)"),
    "a decimal and a boolean": ("text", objects(Decimal(1), True), r"\(Decimal, bool\)"),
    "a time of day in nanoseconds": ("time", arrow(pa.time64("ns"), 1), "lose data"),
    "Arrow lists": ("text", arrow(pa.list_(pa.int64()), [1, 2]), "list"),
    "text and bytes": ("bytea", objects("a", b"a"), r"\(bytes, str\)"),
    "a big integer among floats": ("text", objects(BIG, 0.5), r"\(float, int\)"),
    "an integer past 64 bits": ("text", objects(2**64), r"\(int\)"),
    "dates and timestamps": ("timestamp", objects(DAY, NOON), r"\(date, datetime\)"),
    "with and without a zone": ("timestamptz", objects(NOON_UTC, NOON), r"\(datetime\)"),
    "a time of day with a zone": ("time", objects(NOON_UTC.timetz()), r"\(time\)"),
    "nanoseconds": ("timestamp", times("2013-02-08 12:00:00.000000001"), "lose data"),
    "nanoseconds as objects": ("timestamp", objects(pd.Timestamp(1)), "Timestamp"),
    "noon as a date": ("date", times("2013-02-08 12:00"), "drop the time of day"),
    "a zone as a date": ("date", times("2013-02-08", zone="UTC"), "drop the time zone"),
    "a duration as a number": ("bigint", pd.Series([dt.timedelta(1)]), "duration"),
    "bytes as text": ("text", objects(b"a"), "binary"),
    "periods": ("text", pd.Series(pd.period_range("2013", periods=1, freq="M")), "Period"),
    "complex numbers": ("text", pd.Series([1j]), "Unsupported"),
    "tuples": ("text", objects((1, 2)), "tuple"),
    "half a character": ("text", objects("\ud800"), "surrogate"),
    "NaN inside JSON": ("text", objects([math.nan]), "JSON"),
}


@pytest.mark.parametrize(("declared", "column", "reason"), REFUSED.values(), ids=REFUSED)
def test_a_value_that_would_change_is_refused_by_column_name(hook, declared, column, reason):
    with pytest.raises(ValueError, match=f"Cannot load 'v' .*{reason}"):
        round_trip(hook, declared, column)
    assert stored(hook) == []


@pytest.mark.parametrize(
    ("declared", "value", "reason"),
    [
        ("timestamp", NOON_UTC, "drop the time zone"),
        ("timestamptz", NOON, "no time zone"),
        ("timestamptz", DAY, "no time zone"),
        ("time", NOON, "drop the date"),
    ],
)
@pytest.mark.postgres
def test_postgres_is_not_left_to_guess_or_drop_part_of_a_timestamp(postgres, declared, value, reason):
    with pytest.raises(ValueError, match=reason):
        round_trip(postgres, declared, pd.Series([value]))


def test_a_decimal_that_sqlite_would_round_is_refused(sqlite):
    assert round_trip(sqlite, "NUMERIC(30, 20)", objects(Decimal("19.99"))) == [19.99]
    with pytest.raises(ValueError, match="round a Decimal"):
        round_trip(sqlite, "NUMERIC(30, 20)", objects(Decimal("0.12345678901234567890")))


@pytest.mark.postgres
def test_a_domain_counts_as_the_type_beneath_it(postgres):
    postgres.run("CREATE DOMAIN counter AS bigint")
    assert round_trip(postgres, "counter", pd.Series([1e15])) == [10**15]


@pytest.mark.postgres
def test_a_domain_is_followed_to_any_depth(postgres):
    postgres.run(
        """CREATE DOMAIN local1 AS timestamp; CREATE DOMAIN local2 AS local1; CREATE DOMAIN local3 AS local2;
           CREATE DOMAIN zoned1 AS timestamptz; CREATE DOMAIN zoned2 AS zoned1"""
    )
    assert round_trip(postgres, "local3", pd.Series([NOON])) == [NOON]
    assert round_trip(postgres, "zoned2", pd.Series([NOON_UTC])) == [NOON_UTC]
    with pytest.raises(ValueError, match="drop the time zone"):
        round_trip(postgres, "local3", pd.Series([NOON_UTC]))
    with pytest.raises(ValueError, match="no time zone"):
        round_trip(postgres, "zoned2", pd.Series([NOON]))


@pytest.mark.postgres
def test_a_postgres_type_is_not_judged_by_part_of_its_name(postgres):
    postgres.run(f"CREATE TYPE realm AS ENUM ('{BIG}')")
    assert round_trip(postgres, "realm", pd.Series([BIG])) == [str(BIG)]


MAYBE_ROUNDED = {
    "float64": pd.Series([BIG, None]),
    "negative": pd.Series([-(2.0**62)]),
    "once unsigned": pd.Series([2**64 - 1], dtype="float64"),
    "float32": pd.Series([2**24 + 1], dtype="float32"),
    "float16": pd.Series([2**11 + 1], dtype="float16"),
    "nullable": pd.Series([2**24 + 1, None], dtype="Float32"),
    "categories": pd.Series([2**24 + 1, None], dtype="float32").astype("category"),
    "Arrow categories": arrow(pa.dictionary(pa.int8(), pa.float32()), 2.0**24, None),
    "objects": objects(1, 2.0**60),
    "float32 among objects": objects(1.0, np.float32(2**24 + 1)),
}


@pytest.mark.parametrize("column", MAYBE_ROUNDED.values(), ids=MAYBE_ROUNDED)
def test_a_float_that_may_be_a_rounded_integer_goes_only_into_a_float_column(hook, column):
    for declared in ("bigint", "numeric", "numeric(20, 0)", "text"):
        with pytest.raises(ValueError, match="already been rounded"):
            round_trip(hook, declared, column)
    assert round_trip(hook, "float8", column) == [None if pd.isna(v) else float(v) for v in column]


LONG = Decimal("0.12345678901234567890")
NUMERIC_IN_SQLITE = ["NUMBER", "MONEY", "DECIMAL(9, 2)", "STRING", "ANY", "DATETIME", "FLOATING POINT"]
INTEGER_IN_SQLITE = ["tinyint", "int(11)", "UNSIGNED BIG INT", "INT8", "CHARINT"]


@pytest.mark.parametrize("declared", [*NUMERIC_IN_SQLITE, *INTEGER_IN_SQLITE, "REAL", "DOUB"])
def test_sqlite_is_not_left_to_make_a_different_number(sqlite, declared):
    for text in ["007", "1.10", "+1", " 1", "1e3", ".5", "-0.0", str(LONG), str(2**64 + 1), "1e999"]:
        with pytest.raises(ValueError, match="reads differently"):
            round_trip(sqlite, declared, pd.Series(["a", text]))
    for number in [LONG, Decimal(2**64 + 1), Decimal("1E+999")]:
        with pytest.raises(ValueError, match="round a Decimal"):
            round_trip(sqlite, declared, objects(number))
    assert round_trip(sqlite, declared, pd.Series(["7", "1.1", "0x7", "", None])) == [7, 1.1, "0x7", "", None]
    assert round_trip(sqlite, declared, objects(Decimal("1.10"), 2, Decimal("inf"))) == [1.1, 2, math.inf]


@pytest.mark.parametrize("declared", [*NUMERIC_IN_SQLITE, *INTEGER_IN_SQLITE])
def test_sqlite_keeps_whole_numbers_to_64_bits(sqlite, declared):
    decimals = objects(Decimal(f"{BIG}.0"), Decimal("1.234567890123457E+18"), Decimal("0.5"), None)
    assert round_trip(sqlite, declared, decimals) == [BIG, 1234567890123457000, 0.5, None]
    assert round_trip(sqlite, declared, pd.Series([BIG])) == [BIG]
    assert round_trip(sqlite, declared, pd.Series([str(BIG)])) == [BIG]


@pytest.mark.parametrize("declared", INTEGER_IN_SQLITE)
def test_any_sqlite_integer_column_refuses_a_fraction(sqlite, declared):
    with pytest.raises(ValueError, match="truncated"):
        round_trip(sqlite, declared, pd.Series([1.5]))


@pytest.mark.parametrize(
    ("declared", "value", "expected"),
    [
        ("CLOB", 0.1 + 0.2, "0.30000000000000004"),
        ("FLOATING POINT", 1.5, 1.5),
        ("REAL TEXT", BIG, str(BIG)),
        ("LONGBLOB", b"a", b"a"),
        ("", "007", "007"),
        ("", 2.0**62, 2.0**62),
    ],
)
def test_sqlite_columns_go_by_their_affinity(sqlite, declared, value, expected):
    assert repr(round_trip(sqlite, declared, pd.Series([value]))) == repr([expected])


@pytest.mark.parametrize("table", ["t", "MAIN.T"])
def test_any_converts_nothing_in_a_strict_table(sqlite, table):
    sqlite.run(["DROP TABLE IF EXISTS t", "CREATE TABLE t (a ANY, b ANY, c ANY) STRICT"])
    load_frame(sqlite, table, pd.DataFrame({"a": ["007"], "b": [LONG], "c": [2.0**62]}))
    assert repr(stored(sqlite)) == repr([("007", str(LONG), 2.0**62)])


@pytest.mark.postgres
def test_a_column_still_rounds_to_its_declared_precision(postgres):
    assert round_trip(postgres, "numeric(5, 1)", pd.Series([1.26])) == [Decimal("1.3")]


WORDS = ["INT", "point", "CHAR", "clob", "text", "BLOB", "real", "FLOA", "doub", "NUMBER", "money", "any"]
SQLITE_COLUMNS = st.one_of(
    st.lists(st.sampled_from(WORDS), max_size=2).map(lambda words: f"(v {' '.join(words)})"),
    st.sampled_from(["INT", "REAL", "TEXT", "ANY"]).map("(v {}) STRICT".format),
)
NUMBERS = st.one_of(
    st.integers(-(2**65), 2**65),
    st.floats(allow_nan=False),
    st.integers(-(2**65), 2**65).map(float),
    st.decimals(allow_nan=False),
    st.floats(allow_nan=False).map(lambda number: Decimal(str(number))),
)


def is_same(value, held):
    """Text reads the same, and a number is the same number. A float stands for the digits that it prints."""
    if isinstance(value, str):
        return value == str(held) or (isinstance(held, float) and f"{value}.0" == str(held))
    if isinstance(value, int) and isinstance(held, float):
        return value == held
    return Decimal(str(value)) == Decimal(str(held))


@settings(max_examples=600)
@given(column=SQLITE_COLUMNS, value=NUMBERS | NUMBERS.map(str) | st.text("017.eE+- \t\v\0x_", max_size=5))
def test_sqlite_holds_the_same_value_or_none_whatever_the_column(column, value):
    address = "file:any_column?mode=memory&cache=shared"
    hook = SimpleNamespace(conn_type="sqlite", get_conn=lambda: sqlite3.connect(address, uri=True))
    with closing(hook.get_conn()) as conn:
        conn.execute(f"CREATE TABLE t {column}")
        try:
            load_frame(hook, "t", pd.DataFrame({"v": [value]}))
        except (ValueError, OverflowError, sqlite3.IntegrityError):
            assert conn.execute("SELECT * FROM t").fetchall() == []
        else:
            assert is_same(value, *conn.execute("SELECT * FROM t").fetchone())


@settings(max_examples=80)
@given(declared=st.sampled_from(["int2", "bigint", "numeric", "float8", "text", "jsonb"]), value=NUMBERS)
@pytest.mark.postgres
def test_postgres_holds_the_same_number_or_none(postgres, declared, value):
    try:
        round_trip(postgres, declared, pd.Series([value]))
    except (ValueError, psycopg.DataError):
        assert stored(postgres) == []
    else:
        assert is_same(
            value, *postgres.get_first(f"SELECT v{'' if declared == 'float8' else '::text'} FROM t")
        )


@pytest.mark.postgres
def test_a_schema_chooses_between_tables_of_one_name(postgres):
    create(postgres, "v integer")
    postgres.run(['CREATE SCHEMA "Staging"', 'CREATE TABLE "Staging".t (w integer)'])
    load_frame(postgres, "Staging.t", pd.DataFrame({"w": [1]}))
    assert (postgres.get_records('SELECT * FROM "Staging".t'), stored(postgres)) == ([(1,)], [])


def test_sqlite_takes_a_schema_too(sqlite):
    create(sqlite, "v integer")
    load_frame(sqlite, "main.t", pd.DataFrame({"v": [1]}))
    assert stored(sqlite) == [(1,)]


def test_rows_are_appended_by_name_and_the_frame_is_left_alone(hook):
    create(hook, "a integer, b text, c text DEFAULT 'default'")
    frame = pd.DataFrame({"b": ["x", "y"], "a": [1, None]}, index=pd.Index([9, 9], name="row"))
    before = frame.copy()
    for _ in range(2):
        load_frame(hook, "t", frame, batch_rows=1)
    assert stored(hook) == [(1, "x", "default"), (None, "y", "default")] * 2
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize("frame", [pd.DataFrame(), pd.DataFrame(columns=["a"])])
def test_an_empty_frame_loads_nothing_but_still_needs_its_table(hook, frame):
    create(hook, "a integer")
    assert load_frame(hook, "t", frame) == 0
    with pytest.raises(ValueError, match='no table "missing"'):
        load_frame(hook, "missing", frame)


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pd.DataFrame({"A": [1]}), r"no columns \['A'\]. It has \['a', 'b'\]"),
        (pd.DataFrame([[1, 2]]), r"no columns \[0, 1\]"),
        (pd.DataFrame({("a", "b"): [1]}), r"no columns \[\('a', 'b'\)\]"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "each only once"),
        (pd.DataFrame(index=[0]), "at least one column"),
        (pd.DataFrame({"a": [1], "b": [2]}).set_index("a"), "reset_index"),
    ],
)
def test_labels_must_match_the_table(hook, frame, message):
    create(hook, "a integer, b integer")
    with pytest.raises(ValueError, match=message):
        load_frame(hook, "t", frame)


@pytest.mark.parametrize(
    ("last", "error"), [(0.5, ValueError), (0, (psycopg.IntegrityError, sqlite3.IntegrityError))]
)
def test_a_failure_in_a_late_batch_leaves_nothing(hook, last, error):
    create(hook, "v integer UNIQUE")
    hook.run("INSERT INTO t VALUES (-1)")
    with pytest.raises(error):
        load_frame(hook, "t", pd.DataFrame({"v": [*range(25_000), last]}))
    assert stored(hook) == [(-1,)]


def test_what_only_the_database_refuses_leaves_nothing(hook):
    column = pd.Series(["a", "a\0b"] if hook.conn_type == "postgres" else [1, 2**64 - 1])
    with pytest.raises((psycopg.DataError, OverflowError)):
        round_trip(hook, "text", column)
    assert stored(hook) == []
