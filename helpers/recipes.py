"""Move DataFrames in and out of PostgreSQL and SQLite through an Airflow hook.

This file stands alone: copy it beside your DAGs. It needs pandas 3, pyarrow and, for PostgreSQL, psycopg 3.
"""

import json
import math
import re
import sqlite3
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from decimal import Decimal
from itertools import chain
from typing import Any, Literal, NamedTuple
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from pyarrow import types

Batch = list[Any]  # Some of a frame's rows, column by column: Arrow arrays for PostgreSQL, lists for SQLite.
Holds = Literal["integers", "floats", "numbers", "text", "anything"]


class Target(NamedTuple):
    """A column that values are loaded into."""

    declared: str
    holds: (
        Holds  # What the database turns a number into. "numbers" are 64-bit integers, or failing that floats.
    )
    sqlite: bool

    @property
    def makes_numbers(self) -> bool:
        """Whether SQLite converts, without a word, whatever looks like a number."""
        return self.sqlite and self.holds in ("integers", "floats", "numbers")


def load_frame(
    hook: Any, table: str | tuple[str, ...], frame: pd.DataFrame, *, batch_rows: int = 10_000
) -> int:
    """Append a frame to an existing table by column name, all or nothing, and return the number of rows."""
    postgres = is_postgres(hook)
    name = tuple(table.split(".")) if isinstance(table, str) else table
    with closing(hook.get_conn()) as conn:
        declared = postgres_columns(conn, name) if postgres else sqlite_columns(conn, name)
        check_labels(frame, declared, quoted(name, "."))
        if len(frame):
            write = copy_batches if postgres else insert_batches
            write(conn, quoted(name, "."), list(frame.columns), batches(frame, declared, batch_rows))
            conn.commit()  # An error skips this line, and closing the connection then undoes every row.
    return len(frame)


def read_chunks(
    hook: Any, sql: str, parameters: Sequence | Mapping | None = None, *, chunk_rows: int = 10_000
) -> Generator[pd.DataFrame, None, None]:
    """Yield a query's result as frames of at most `chunk_rows` rows, holding only one at a time."""
    postgres = is_postgres(hook)
    check_size(chunk_rows)
    with closing(hook.get_conn()) as conn:
        # A cursor with a name leaves the result on the PostgreSQL server. SQLite's cursors always stream.
        cursor = postgres_cursor(conn, name="chunks") if postgres else conn.cursor()
        with closing(cursor):
            start, fetch = (start_postgres, fetch_postgres) if postgres else (start_sqlite, fetch_sqlite)
            names = start(cursor, sql, parameters)
            yield chunk(names, fetch(cursor, chunk_rows))  # Even when it is empty.
            while has_rows(columns := fetch(cursor, chunk_rows)):
                yield chunk(names, columns)


# The two databases


def is_postgres(hook: Any) -> bool:
    """Whether the hook is PostgreSQL's rather than SQLite's. Any other is refused."""
    if getattr(hook, "conn_type", None) not in ("postgres", "sqlite"):
        raise TypeError(f"Expected a PostgresHook or a SqliteHook, not {type(hook).__name__}.")
    return hook.conn_type == "postgres"


def quoted(names: Iterable[str], separator: str) -> str:
    """Names that SQL reads as names, whatever they hold."""
    return separator.join('"' + name.replace('"', '""') + '"' for name in names)


def postgres_cursor(conn: Any, name: str = "") -> Any:
    """A cursor that gives tuples inside a transaction, whatever the connection's extras ask for."""
    from psycopg.rows import tuple_row

    conn.autocommit = False
    return conn.cursor(name, row_factory=tuple_row)


def postgres_columns(conn: Any, name: tuple[str, ...]) -> dict[str, Target]:
    """Each column of a table. A domain counts as the type beneath it, however deep that is."""
    sql = """WITH RECURSIVE layers AS (
                 SELECT attnum, attname, atttypid AS type FROM pg_attribute
                 WHERE attrelid = to_regclass(%s) AND attnum > 0
                 UNION ALL
                 SELECT attnum, attname, typbasetype FROM layers JOIN pg_type ON oid = type AND typtype = 'd')
             SELECT attname, format_type(type, NULL)
             FROM layers JOIN pg_type ON oid = type AND typtype <> 'd' ORDER BY attnum"""
    columns = postgres_cursor(conn).execute(sql, [quoted(name, ".")])
    return {label: Target(declared, postgres_holds(declared), sqlite=False) for label, declared in columns}


def postgres_holds(declared: str) -> Holds:
    """Every other type, `numeric` among them, is given the digits as text."""
    if declared in ("smallint", "integer", "bigint"):
        return "integers"
    return "floats" if declared in ("real", "double precision") else "text"


def sqlite_columns(conn: Any, name: tuple[str, ...]) -> dict[str, Target]:
    """Each column of a table."""
    table = {"name": name[-1], "schema": ".".join(name[:-1]) or None}
    columns = dict(conn.execute("SELECT name, lower(type) FROM pragma_table_info(:name, :schema)", table))
    strict = False
    if "any" in columns.values() and sqlite3.sqlite_version_info >= (3, 37):  # The first with STRICT tables.
        sql = "SELECT strict FROM pragma_table_list(:name) WHERE schema = coalesce(lower(:schema), schema)"
        (strict,) = conn.execute(sql, table).fetchone()
    return {label: Target(kind, sqlite_holds(kind, strict), sqlite=True) for label, kind in columns.items()}


def sqlite_holds(declared: str, strict: bool) -> Holds:
    """SQLite's rules of affinity, in its own order: https://sqlite.org/datatype3.html"""
    if "int" in declared:  # Stored just as NUMERIC is, so POINT and INTERVAL may keep their fractions.
        return "integers" if re.search("(?<!po)int(?!erval)", declared) else "numbers"
    if re.search("char|clob|text", declared):
        return "text"
    if "blob" in declared or not declared or (strict and declared == "any"):
        return "anything"
    return "floats" if re.search("real|floa|doub", declared) else "numbers"


def copy_batches(conn: Any, table: str, columns: list[str], batches: Iterable[Batch]) -> None:
    """Send PostgreSQL one COPY. Arrow quotes every text and leaves NULL bare, so '' is not NULL."""
    sql = f"COPY {table} ({quoted(columns, ', ')}) FROM STDIN (FORMAT csv, ENCODING 'UTF8')"
    with conn.cursor().copy(sql) as copy:
        for batch in batches:
            csv = pa.BufferOutputStream()
            rows = pa.table([hexadecimal(array) for array in batch], names=columns)
            pa.csv.write_csv(rows, csv, pa.csv.WriteOptions(include_header=False))
            copy.write(memoryview(csv.getvalue()))


def insert_batches(conn: Any, table: str, columns: list[str], batches: Iterable[Batch]) -> None:
    """Send SQLite one prepared INSERT, with each row's values bound to it."""
    sql = f"INSERT INTO {table} ({quoted(columns, ', ')}) VALUES ({', '.join('?' * len(columns))})"
    for batch in batches:
        conn.executemany(sql, zip(*batch, strict=True))


def hexadecimal(array: pa.Array) -> pa.Array:
    """Bytes as COPY spells them. Other values pass through."""
    if array.type != pa.large_binary():
        return array
    return pa.array([None if value is None else "\\x" + value.hex() for value in array.to_pylist()])


# From a frame to values that a database takes unchanged

TEXT_TYPES = (pa.string(), pa.large_string())
FLOAT_CLASSES = {float, np.float16, np.float32, np.float64}
SQLITE_NUMBER = r"^[\s\v]*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?[\s\v]*($|\x00)"


def check_size(rows: int) -> None:
    """Refuse a batch or chunk that could hold nothing."""
    if rows < 1:
        raise ValueError(f"A batch or chunk needs at least one row, not {rows}.")


def check_labels(frame: pd.DataFrame, declared: dict[str, Target], table: str) -> None:
    """Refuse a frame whose columns do not each name one column of the table."""
    labels = list(frame.columns)
    if not declared:
        raise ValueError(f"There is no table {table}.")
    if unknown := [label for label in labels if label not in declared]:
        raise ValueError(f"{table} has no columns {unknown}. It has {list(declared)}.")
    if frame.columns.has_duplicates or (len(frame) and not labels):
        raise ValueError(f"The frame needs at least one column, and each only once. It has {labels}.")
    if hidden := [label for label in frame.index.names if label in declared and label not in labels]:
        raise ValueError(f"{hidden} is in the frame's index, which is not loaded. Call reset_index() first.")


def batches(frame: pd.DataFrame, declared: dict[str, Target], batch_rows: int) -> Iterator[Batch]:
    """The frame a batch at a time, so that only one batch is ever held twice."""
    check_size(batch_rows)
    for start in range(0, len(frame), batch_rows):
        batch = []
        for label, column in frame.iloc[start : start + batch_rows].items():
            try:
                batch.append(converted(column, declared[label]))
            except (ValueError, TypeError, OverflowError, pa.ArrowException) as error:
                kind = declared[label].declared
                raise ValueError(f"Cannot load {label!r} ({kind}) exactly: {error}") from None
        yield batch


def converted(column: pd.Series, target: Target) -> pa.Array | list:
    """One column of a batch, with every kind of missing value as null."""
    if (array := typed_array(column)) is None:
        objects = column.astype(object).where(column.notna(), None).tolist()
        classes = set(map(type, objects)) - {type(None)}
        for width in classes & FLOAT_CLASSES:
            check_whole_floats(pa.array([value for value in objects if type(value) is width]), target)
        if target.makes_numbers and Decimal in classes and all(map(is_number, classes)):
            return [None if value is None else exact_number(value, target) for value in objects]
        array = guessed_array([plain(value, target) for value in objects], classes)
    if target.makes_numbers and array.type in TEXT_TYPES:
        return numbers_among_text(array, target)
    array = storable(array, target)
    return array.to_pylist() if target.sqlite else array


def typed_array(column: pd.Series) -> pa.Array | None:
    """A column as an Arrow array, unless its values must be looked at one by one."""
    if column.dtype.name == "category" and column.cat.categories.dtype.kind == "f":
        column = column.astype(column.cat.categories.dtype)  # As objects, floats would lose their width.
    if column.dtype.name in ("object", "category"):
        return None
    array = pa.array(column, from_pandas=True)
    if types.is_dictionary(array.type):
        return array.cast(array.type.value_type) if types.is_floating(array.type.value_type) else None
    return None if types.is_decimal(array.type) else array


def guessed_array(values: list, classes: set[type]) -> pa.Array:
    """Arrow guesses one type for all the objects. The guess stands if they all come back from it."""
    names = {kind.__name__ for kind in classes}
    with suppress(pa.ArrowException, OverflowError):
        array = pa.array(values)
        if array.to_pylist() == values and ("bool" not in names or len(names) == 1):  # True == 1.0
            return array
    raise TypeError(f"no one type holds its values ({', '.join(sorted(names))}). Try astype('str') first.")


def plain(value: object, target: Target) -> object:
    """Text for the objects that a database takes as text."""
    if isinstance(value, dict | list):
        return json.dumps(value, allow_nan=False, ensure_ascii=False)
    if isinstance(value, Decimal) and (target.holds == "floats" or target.makes_numbers):
        return exact_number(value, target)
    if isinstance(value, Decimal | UUID):
        return str(value)
    if target.declared == "numeric" and not target.sqlite and isinstance(value, int | float):
        return str(value)
    return value


def is_number(kind: type) -> bool:
    """Whether a class is one of numbers, which to Python `bool` is too."""
    return issubclass(kind, Decimal | int | float | np.integer | np.floating) and kind is not bool


def exact_number(value: Any, target: Target) -> int | float:
    """The integer or float that a column holds for a number, if that prints as the same number."""
    value = value.item() if isinstance(value, np.generic) else value
    if target.holds != "floats" and -(2**63) <= value < 2**63 and value == int(value):
        return int(value)
    nearest = float(value)
    if isinstance(value, float) or Decimal(str(nearest)) == value:
        return nearest
    raise ValueError(f"the column would round a {type(value).__name__} to a float. Use a text column.")


def numbers_among_text(array: pa.Array, target: Target) -> list:
    """Text for a column in which SQLite would turn '007' into 7. Only '7' may become 7."""
    values = array.to_pylist()
    looks_numeric = pc.match_substring_regex(array, SQLITE_NUMBER)
    for n in pc.indices_nonzero(looks_numeric).to_pylist():
        values[n] = spelled_number(values[n], target)
    return values


def spelled_number(text: str, target: Target) -> int | float:
    """The number that a column holds for a text, if that prints as the same text."""
    with suppress(ValueError, ArithmeticError):
        number = exact_number(Decimal(text), target) + 0  # Like SQLite, this makes 0.0 of -0.0.
        if text in (str(number), str(number).removesuffix(".0")):
            return number
    raise ValueError(
        "SQLite would store text such as '007' or '1.10' as a number that reads differently. "
        "Use a text column, or pd.to_numeric to do so on purpose."
    )


def storable(array: pa.Array, target: Target) -> pa.Array:
    """An array as numbers, booleans, text or bytes. Arrow's casts raise rather than drop a digit."""
    kind, declared = array.type, target.declared
    if array.null_count == len(array):
        return pa.nulls(len(array))
    if types.is_boolean(kind) or kind in TEXT_TYPES:
        return array
    if types.is_integer(kind):
        return array.cast(pa.float64()) if target.holds == "floats" else array
    if types.is_floating(kind):
        return floats(array, target)
    if types.is_timestamp(kind) or types.is_date(kind):
        return moments(array, declared)
    if types.is_time(kind):
        return iso_text(array.cast(pa.time64("us")))
    if types.is_duration(kind) and declared == "interval":
        return suffixed(array.cast(pa.duration("us")).cast(pa.string()), " microseconds")
    if kind in (pa.binary(), pa.large_binary()) and (
        target.holds == "anything" or declared in ("bytea", "any")
    ):
        return array.cast(pa.large_binary())
    raise TypeError(f"it holds values of type {kind}. Convert them first.")


def floats(array: pa.Array, target: Target) -> pa.Array:
    """Floats for a column of any type. pandas makes floats of integers with gaps, so 5.0 may stand for 5."""
    check_whole_floats(array, target)
    array = array.cast(pa.float64())
    array = pc.if_else(pc.is_nan(array), None, array)
    if target.holds == "integers":
        return array.cast(pa.int64())
    if target.holds == "text":
        whole = array.cast(pa.int64(), safe=False)
        is_whole = pc.and_(pc.equal(pc.floor(array), array), pc.less(pc.abs(array), 2.0**63))
        return pc.if_else(is_whole, whole.cast(pa.string()), array.cast(pa.string()))
    return array


def check_whole_floats(array: pa.Array, target: Target) -> None:
    """Refuse a float that may be a rounded 64-bit integer, unless the column keeps it as a float."""
    if target.holds in ("floats", "anything"):
        return
    bits = {16: 11, 32: 24, 64: 53}[array.type.bit_width]  # 2^53 is also what 2^53 + 1 rounds to.
    size = pc.abs(array.cast(pa.float64()))
    if pc.any(pc.and_(pc.greater_equal(size, 2.0**bits), pc.less_equal(size, 2.0**64))).as_py():
        raise ValueError(
            f"a float of 2^{bits} or more may be an integer that has already been rounded. "
            "Keep integers as Int64 from the start, or use a float column."
        )


def moments(array: pa.Array, declared: str) -> pa.Array:
    """Dates and timestamps as ISO text; those with a time zone in UTC."""
    zoned = getattr(array.type, "tz", None) is not None
    if zoned and declared in ("date", "timestamp without time zone"):
        raise TypeError("the column would drop the time zone. Use dt.tz_localize(None) to do so on purpose.")
    if not zoned and declared == "timestamp with time zone":
        raise TypeError("the values have no time zone. Give them one with dt.tz_localize.")
    if declared.startswith("time with"):
        raise TypeError("the column would drop the date. Use dt.time to do so on purpose.")
    exact = array.cast(pa.timestamp("us"))
    if declared == "date" or types.is_date(array.type):
        days = exact.cast(pa.date32())
        if not days.cast(exact.type).equals(exact):
            raise ValueError("the column would drop the time of day. Use dt.date to do so on purpose.")
        return iso_text(days)
    return suffixed(iso_text(exact), "+00:00") if zoned else iso_text(exact)


def iso_text(array: pa.Array) -> pa.Array:
    """Dates and times as Python prints them: without a fraction when it is zero."""
    return pc.replace_substring(array.cast(pa.string()), ".000000", "")


def suffixed(texts: pa.Array, suffix: str) -> pa.Array:
    """Each text with the suffix after it."""
    return pc.binary_join_element_wise(texts, suffix, "")


# From a query to frames

POSTGRES_TYPES = {  # By the number that PostgreSQL gives each type. Any other type stays Python objects.
    16: pa.bool_(),
    **dict.fromkeys([20, 21, 23], pa.int64()),  # bigint, smallint, integer
    **dict.fromkeys([700, 701], pa.float64()),  # real, double precision
    **dict.fromkeys([25, 1042, 1043], pa.large_string()),  # text, char, varchar
    1114: pa.timestamp("us"),
    1184: pa.timestamp("us", "UTC"),
}
# A result comes in binary, which is quicker, only if all its types are among these. Others would come as
# bytes (an enum), as another value (a real of 0.1 as 0.10000000149) or more slowly (numeric).
BINARY_TYPES = {
    *(POSTGRES_TYPES.keys() - {700}),
    *(17, 19, 114, 1082, 1083, 2950, 3802),  # bytea, name, json, date, time, uuid, jsonb
}
SQLITE_TYPES = {int: pa.int64(), float: pa.float64(), str: pa.large_string()}
DTYPES = {  # Left to itself, Arrow would pick another dtype for a chunk with NULLs in it.
    pa.int64(): pd.Int64Dtype(),
    pa.bool_(): pd.BooleanDtype(),
    pa.large_string(): pd.StringDtype(na_value=float("nan")),
}


Columns = list[
    Any
]  # A chunk, column by column: an Arrow array where there is a dtype for it, or else a list.


def start_postgres(cursor: Any, sql: str, parameters: Sequence | Mapping | None) -> list[str]:
    """Declare the cursor, which takes only one query, and return the names of its columns."""
    # What a function writes is undone when the connection closes, but a sequence is never put back.
    # Only a read-only transaction stops setval, and it stops nextval too, so it is not the rule.
    if "setval" in str(sql).lower():
        cursor.connection.read_only = True
    cursor.execute(sql, parameters or None)
    return [column.name for column in cursor.description or ()]


def start_sqlite(cursor: Any, sql: str, parameters: Sequence | Mapping | None) -> list[str]:
    """Start a statement that may only read, and return the names of its columns."""
    cursor.execute("PRAGMA query_only = ON")
    cursor.connection.set_authorizer(leave_files_alone)
    if cursor.execute(sql, parameters or ()).description is None:
        raise ValueError("Expected a query, but the statement gives no result.")
    return [column[0] for column in cursor.description]


def leave_files_alone(action: int, name: str | None, value: str | None, *_: str | None) -> int:
    """Deny what `query_only` lets through: making a file, by ATTACH or VACUUM INTO, and a new journal mode."""
    sets_mode = action == sqlite3.SQLITE_PRAGMA and str(name).lower() == "journal_mode" and value is not None
    return sqlite3.SQLITE_DENY if sets_mode or action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK


def fetch_postgres(cursor: Any, size: int) -> Columns:
    """The next rows. PostgreSQL states each column's type."""
    codes = [column.type_code for column in cursor.description or ()]
    kinds, binary = [POSTGRES_TYPES.get(code) for code in codes], BINARY_TYPES.issuperset(codes)
    pieces = [typed_columns(rows, kinds) for rows in fetch_pieces(cursor, size, binary)]
    columns = []
    for kind, parts in zip(kinds, zip(*pieces, strict=True), strict=True):
        column = list(chain(*parts)) if kind is None else pa.concat_arrays(parts)
        columns.append(from_year_2000(column) if binary and isinstance(kind, pa.TimestampType) else column)
    return columns


def fetch_pieces(cursor: Any, size: int, binary: bool) -> Iterator[list[tuple]]:
    """Exactly the next `size` rows, in up to four pieces: the server makes one while the last is converted."""
    from psycopg import Cursor, Pipeline
    from psycopg.pq import Format
    from psycopg.rows import tuple_row

    def ask(rows: int) -> Any:
        piece: Any = Cursor(cursor.connection, row_factory=tuple_row)
        if (
            binary
        ):  # A timestamp is sent as a bigint of microseconds. Making a datetime of it is the slow part.
            for code in (1114, 1184):
                piece.adapters.register_loader(code, piece.adapters.get_loader(20, Format.BINARY))
        return piece.execute(f"FETCH {rows} FROM {cursor.name}", binary=binary, prepare=False)

    step = max(2500, math.ceil(size / 4)) if Pipeline.is_supported() else size
    piece = ask(min(step, size))
    for done in range(step, size, step):
        if piece.rowcount < step:
            break
        with cursor.connection.pipeline():  # In here, a request is sent and not waited for.
            following = ask(min(step, size - done))
            yield piece.fetchall()
        piece = following
    yield piece.fetchall()


def typed_columns(rows: list[tuple], kinds: list[pa.DataType | None]) -> Columns:
    """Rows as columns of these types."""
    if kinds and None not in kinds:  # Arrow can take the rows as they are.
        return pa.array(rows, pa.struct([(str(n), kind) for n, kind in enumerate(kinds)])).flatten()
    columns = zip(transposed(rows, len(kinds)), kinds, strict=True)
    return [values if kind is None else pa.array(values, kind) for values, kind in columns]


def from_year_2000(array: pa.Array) -> pa.Array:
    """Mend timestamps that came in binary: PostgreSQL counts from 2000, and Arrow from 1970."""
    from psycopg import DataError

    micros, day = array.cast(pa.int64()), 86_400_000_000
    least, most = (end or 0 for end in pc.min_max(micros).as_py().values())
    # The years that the driver allows, with a day to spare for time zones.
    if least < -730_120 * day or most >= 2_921_941 * day:
        raise DataError("A timestamp is infinite, or outside the years 1 to 9999.")
    return pc.add(micros, 10_957 * day).cast(array.type)


def fetch_sqlite(cursor: Any, size: int) -> Columns:
    """The next rows. SQLite has a type only for each value, so a column has one if its values agree."""
    columns = []
    for values in transposed(cursor.fetchmany(size), len(cursor.description)):
        classes = set(map(type, values)) - {type(None)}
        kind = SQLITE_TYPES.get(classes.pop()) if len(classes) == 1 else None
        columns.append(values if kind is None else pa.array(values, kind))
    return columns


def transposed(rows: list[tuple], width: int) -> list[list]:
    """Rows as columns."""
    values = list(chain.from_iterable(rows))
    return [values[n::width] for n in range(width)]


def has_rows(columns: Columns) -> bool:
    """Whether a fetch found anything."""
    return bool(columns and len(columns[0]))


def chunk(names: list[str], columns: Columns) -> pd.DataFrame:
    """Columns as a frame. They go by position, because two may share a name."""
    frame = pd.DataFrame(dict(enumerate(map(pandas_values, columns))))
    frame.columns = names
    return frame


def pandas_values(column: pa.Array | list) -> Any:
    """One column, in a form from which pandas guesses nothing."""
    if isinstance(column, list):
        return pd.Series(column, dtype=object)
    if column.type in DTYPES:
        return DTYPES[column.type].__from_arrow__(column)
    return column.to_numpy(zero_copy_only=False) if column.type == pa.float64() else column.to_pandas()
