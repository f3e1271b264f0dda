"""What lessons 08 and 09 say about databases and no cell shows. A failure means that a lesson needs mending."""

import os
import signal
import socket
import sqlite3
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pandas as pd
import psycopg
import pytest
import sqlalchemy
from airflow.providers.common.sql.operators.sql import SQLCheckOperator
from airflow.providers.postgres.hooks.postgres import PostgresHook
from airflow.providers.sqlite.hooks.sqlite import SqliteHook
from airflow.sdk.exceptions import AirflowException
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from helpers.exercises.lesson_09.solutions.clean_rows import clean_rows
from helpers.lab import register
from helpers.recipes import load_frame
from helpers.services.postgres import Postgres

postgres = pytest.mark.postgres
pytestmark = [
    pytest.mark.usefixtures("lab"),
    pytest.mark.filterwarnings("ignore:pandas only supports SQLAlchemy"),
]

NUMBERS = "CREATE TABLE numbers (n integer PRIMARY KEY, word text)"
LAST_ROW_FAILS = "SELECT 1 / (10000 - n) FROM generate_series(1, 10000) AS n"
IS_ENCRYPTED = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"


@pytest.fixture(scope="module")
def server():
    running = Postgres()
    yield running
    running.stop()


@pytest.fixture
def warehouse(server):
    server.reset()
    hook = hook_for(server)
    hook.run(NUMBERS)
    return hook


@pytest.fixture
def sqlite(tmp_path):
    hook = SqliteHook(register("file", {"conn_type": "sqlite", "host": str(tmp_path / "numbers.db")}))
    hook.run(NUMBERS)
    return hook


@pytest.fixture(params=[pytest.param("warehouse", marks=postgres), "sqlite"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def tls_server(lab):
    """A second server, with a certificate that it signed itself for a name that is not its own."""
    server = lab.postgres()
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name, day = x509.Name.from_rfc4514_string("CN=other.example.com"), timedelta(days=1)
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    pem, data = serialization.Encoding.PEM, server._data
    files = {
        "server.crt": certificate.sign(key, hashes.SHA256()).public_bytes(pem),
        "server.key": key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()),
        "postgresql.auto.conf": b"ssl = on\n",
    }
    for file, content in files.items():
        (data / file).write_bytes(content)
        (data / file).chmod(0o600)
        os.chown(data / file, data.stat().st_uid, data.stat().st_gid)
    os.kill(int((data / "postmaster.pid").read_text().split()[0]), signal.SIGHUP)
    wait_until(lambda: hook_for(server).get_first(IS_ENCRYPTED)[0])
    return server


def hook_for(server, **changes):
    hook = PostgresHook(register("warehouse", server.connection() | changes))
    assert hook.connection  # Looked up now, before the id is used again.
    return hook


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def rows_of(hook):
    return hook.get_records("SELECT * FROM numbers ORDER BY n")


def spoiled():
    """2,500 good rows, and then the first one again."""
    return [(n % 2500, "word") for n in range(2501)]


@postgres
def test_a_wrong_login_or_another_server_is_refused_as_a_wrong_password_is(server, lab):
    """Lesson 08: the refusal shows that a PostgreSQL answered, and not that it was the right one."""
    for change in [{"password": "wrong"}, {"login": "mistyped"}, {"port": lab.postgres().port}]:
        with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
            hook_for(server, **change).get_first("SELECT 1")


@postgres
def test_a_stricter_database_refuses_text_in_a_number_column_but_not_swapped_texts(warehouse):
    """Lesson 08: PostgreSQL enforces its types, which is all that it can do."""
    with pytest.raises(psycopg.errors.InvalidTextRepresentation):
        warehouse.insert_rows("numbers", [("Fajar", 88)])
    warehouse.run("CREATE TABLE routes (origin text, dest text)")
    warehouse.insert_rows("routes", [("a destination", "an origin")])
    assert warehouse.get_first("SELECT origin FROM routes") == ("a destination",)


@postgres
def test_get_df_takes_a_tuple_or_a_dict_and_not_a_list(warehouse):
    """Lesson 08: the list of parameters that every other method takes fails in `get_df`."""
    assert warehouse.get_records("SELECT %s", parameters=["JFK"]) == [("JFK",)]
    for sql, parameters in [("SELECT %s", ["JFK"]), ("SELECT 'JFK' = ANY(%s)", [["JFK", "LGA"]])]:
        with pytest.raises(pd.errors.DatabaseError, match="List argument must consist only of tuples"):
            warehouse.get_df(sql, parameters=parameters)
        assert warehouse.get_df(sql, parameters=tuple(parameters)).iloc[0, 0]
    assert warehouse.get_df("SELECT %(origin)s", parameters={"origin": "JFK"}).iloc[0, 0] == "JFK"


@postgres
def test_in_with_a_tuple_worked_with_psycopg_2(server, warehouse):
    """Lesson 08: that driver pasted the values into the text."""
    psycopg2 = pytest.importorskip("psycopg2")
    conn = psycopg2.connect(
        host=server.host,
        port=server.port,
        user=server.login,
        password=server.password,
        dbname=server.database,
    )
    cursor = conn.cursor()
    cursor.execute("SELECT 1 IN %s", [(1, 2)])
    assert (cursor.query, cursor.fetchone()) == (b"SELECT 1 IN (1, 2)", (True,))
    conn.close()


@postgres
def test_any_takes_an_empty_list_and_never_reads_a_value_as_sql(warehouse):
    """Lesson 08: `= ANY(%s)` takes a list of any length."""
    for origins in [[], ["x') OR ('1' = '1"], ["LGA,JFK"]]:
        assert warehouse.get_first("SELECT 'JFK' = ANY(%s)", parameters=[origins]) == (False,)


@postgres
def test_a_statement_can_leave_a_name_unused_but_not_a_position(warehouse):
    """Lesson 08: every statement in a list gets the same `parameters`."""
    by_name = ["DELETE FROM numbers", "INSERT INTO numbers VALUES (%(n)s)"]
    warehouse.run(by_name, parameters={"n": 1, "word": "unused"})
    assert rows_of(warehouse) == [(1, None)]
    with pytest.raises(psycopg.ProgrammingError, match="0 placeholders but 1 parameters"):
        warehouse.run(["DELETE FROM numbers", "INSERT INTO numbers VALUES (%s)"], parameters=[2])


@postgres
def test_a_with_block_commits_or_undoes_and_closes_either_way(warehouse):
    """Lesson 08: psycopg 3's link, from `get_conn()`."""
    with warehouse.get_conn() as kept:
        kept.execute("INSERT INTO numbers VALUES (1)")
    with pytest.raises(ValueError), warehouse.get_conn() as undone:
        undone.execute("INSERT INTO numbers VALUES (2)")
        raise ValueError
    assert (rows_of(warehouse), kept.closed, undone.closed) == ([(1, None)], True, True)


@postgres
def test_a_hook_method_inside_the_block_waits_for_it_until_lock_timeout(server, warehouse):
    """Lesson 08: a write to the block's rows waits, and `lock_timeout` limits the wait."""
    warehouse.insert_rows("numbers", [(1, "old")])
    impatient = hook_for(server, extra={"options": "-c lock_timeout=50ms"})
    with warehouse.get_conn() as conn:
        conn.execute("DELETE FROM numbers")
        assert impatient.get_first("SHOW lock_timeout") == ("50ms",)
        with pytest.raises(psycopg.errors.LockNotAvailable):
            impatient.run("UPDATE numbers SET word = 'new'")


@postgres
def test_with_autocommit_a_list_is_not_all_or_nothing(warehouse):
    """Lesson 08: each statement takes effect as it finishes."""
    with pytest.raises(psycopg.IntegrityError):
        warehouse.run(["INSERT INTO numbers VALUES (1)"] * 2, autocommit=True)
    assert rows_of(warehouse) == [(1, None)]


@postgres
def test_an_upsert_takes_a_unique_constraint_overwrites_the_fields_asked_for_and_deletes_nothing(warehouse):
    """Lesson 08: `conflict_fields` and `update_fields`."""
    warehouse.run("CREATE TABLE loads (day text UNIQUE, a integer, b integer)")
    warehouse.insert_rows("loads", [("all", 1, 1), ("one", 1, 1), ("untouched", 1, 1)])
    fields = ["day", "a", "b"]
    warehouse.upsert_rows("loads", [("all", 2, 2)], fields, conflict_fields=["day"])
    warehouse.upsert_rows("loads", [("one", 2, 2)], fields, conflict_fields=["day"], update_fields=["a"])
    rows = warehouse.get_records("SELECT * FROM loads ORDER BY day")
    assert rows == [("all", 2, 2), ("one", 2, 1), ("untouched", 1, 1)]
    with pytest.raises(psycopg.errors.InvalidColumnReference):
        warehouse.upsert_rows("loads", [("all", 2, 2)], fields, conflict_fields=["a"])


@postgres
def test_two_upserts_at_once_do_not_both_insert(server, warehouse):
    """Lesson 08: the second waits for the first, and then updates its row."""
    other = hook_for(server, extra={"options": "-c lock_timeout=0"})
    with ThreadPoolExecutor() as pool, warehouse.get_conn() as first:
        first.execute("INSERT INTO numbers VALUES (1, 'first')")
        second = pool.submit(other.upsert_rows, "numbers", [(1, "second")], ["n", "word"], ["n"])
        wait_until(lambda: second.done() or warehouse.get_first("SELECT 1 FROM pg_locks WHERE NOT granted"))
    second.result()
    assert rows_of(warehouse) == [(1, "second")]


def test_a_task_that_returns_false_succeeds_and_one_that_raises_stops_the_next(live, deploy):
    """Lesson 08: a check must raise. After it, `upstream_failed` means never started."""
    deploy("""
        from airflow.sdk import DAG, task

        with DAG("postgres_checks"):
            returns = task(task_id="returns")(lambda: False)()
            raises = task(task_id="raises")(lambda: 1 / 0)()
            returns >> raises >> task(task_id="report")(lambda: None)()
    """)
    run = live.trigger("postgres_checks").wait(300, expect_failure=True)
    assert run.states == {"returns": "success", "raises": "failed", "report": "upstream_failed"}
    assert run.tasks["report"]["try_number"] == 0


@postgres
def test_sql_check_operator_fails_on_no_row_false_zero_null_or_empty_text(warehouse):
    """Lesson 08: it reads the first row only, and judges each value as Python does."""

    def passes(sql):
        try:
            SQLCheckOperator(task_id="check", conn_id="warehouse", sql=sql).execute({})
        except AirflowException:
            return False
        return True

    failing = ["SELECT 1 WHERE false", "SELECT 1, false", "SELECT 1, 0", "SELECT 1, NULL", "SELECT 1, ''"]
    assert not any(map(passes, failing))
    assert all(map(passes, ["SELECT 1, true", "VALUES (true), (false)", "SELECT 'false'"]))


@postgres
def test_an_extra_that_the_driver_does_not_know_fails_every_link(server):
    """Lesson 08: the hook hands the keys of `extra` to the driver."""
    with pytest.raises(psycopg.ProgrammingError, match='invalid connection option "team"'):
        hook_for(server, extra={"team": "reports"}).get_first("SELECT 1")


def test_connect_timeout_gives_up_on_a_silent_host():
    """Lesson 08: here the host takes the call and says nothing."""
    with socket.create_server(("127.0.0.1", 0)) as silent:
        host, port = silent.getsockname()
        register(
            "silent", {"conn_type": "postgres", "host": host, "port": port, "extra": {"connect_timeout": 2}}
        )
        started = time.monotonic()
        with pytest.raises(psycopg.errors.ConnectionTimeout):
            PostgresHook("silent").get_conn()
        assert time.monotonic() - started < 100  # The driver's own limit is 130 seconds.


@postgres
def test_options_limit_a_statement_and_name_the_link(server):
    """Lesson 08: `statement_timeout` and `application_name`."""
    named = hook_for(server, extra={"application_name": "daily_flights"})
    activity = "SELECT application_name FROM pg_stat_activity WHERE pid = pg_backend_pid()"
    assert named.get_first(activity) == ("daily_flights",)
    with pytest.raises(psycopg.errors.QueryCanceled, match="statement timeout"):
        hook_for(server, extra={"options": "-c statement_timeout=300ms"}).run("SELECT pg_sleep(60)")


@postgres
def test_code_can_switch_off_a_read_only_setting(server, warehouse):
    """Lesson 08: `default_transaction_read_only` guards only against accidents."""
    reports = hook_for(server, extra={"options": "-c default_transaction_read_only=on"})
    with pytest.raises(psycopg.errors.ReadOnlySqlTransaction):
        reports.run("INSERT INTO numbers VALUES (1)")
    reports.run(["SET TRANSACTION READ WRITE", "INSERT INTO numbers VALUES (1)"])
    assert rows_of(warehouse) == [(1, None)]


@postgres
def test_get_df_encrypts_when_it_can_but_loses_the_requirement_and_the_check(tls_server):
    """Lesson 08: without `sqlalchemy_query` it has the driver's default, `prefer`."""
    assert hook_for(tls_server, extra={"sslmode": "require"}).get_df(IS_ENCRYPTED)["ssl"].tolist() == [True]
    verify = {"sslmode": "verify-full", "sslrootcert": str(tls_server._data / "server.crt")}
    with pytest.raises(psycopg.OperationalError, match="does not match host name"):
        hook_for(tls_server, extra=verify).get_first(IS_ENCRYPTED)
    assert hook_for(tls_server, extra=verify).get_df(IS_ENCRYPTED)["ssl"].tolist() == [True]
    with pytest.raises(sqlalchemy.exc.OperationalError, match="does not match host name"):
        hook_for(tls_server, extra={"sqlalchemy_query": verify}).get_df(IS_ENCRYPTED)


@postgres
def test_each_method_reads_its_options_from_one_of_two_places(server):
    """Lesson 08: `get_df` and the engine read `sqlalchemy_query`. `get_df_by_chunks` does not."""
    hook = hook_for(
        server, extra={"application_name": "top", "sqlalchemy_query": {"application_name": "nested"}}
    )
    sql = "SHOW application_name"
    assert hook.get_first(sql)[0] == next(hook.get_df_by_chunks(sql, chunksize=1)).iloc[0, 0] == "top"
    assert (
        hook.get_df(sql).iloc[0, 0] == pd.read_sql(sql, hook.get_sqlalchemy_engine()).iloc[0, 0] == "nested"
    )


@postgres
@pytest.mark.parametrize("value", [10, True, None])
def test_values_under_sqlalchemy_query_must_be_text(server, value):
    """Lesson 08: any other value breaks `get_df`, while the hook's other methods go on working."""
    hook = hook_for(server, extra={"sqlalchemy_query": {"connect_timeout": value}})
    assert hook.get_first("SELECT 1") == (1,)
    with pytest.raises(TypeError, match="Query dictionary values must be strings"):
        hook.get_df("SELECT 1")
    assert (
        len(hook_for(server, extra={"sqlalchemy_query": {"connect_timeout": "10"}}).get_df("SELECT 1")) == 1
    )


@postgres
def test_only_none_becomes_null_and_some_gaps_are_errors(warehouse, sqlite):
    """Lesson 09: PostgreSQL refuses `<NA>`, and `NaN` in an integer column. SQLite stores words."""
    sqlite.insert_rows("numbers", [(1, None), (2, pd.NA)])
    assert rows_of(sqlite) == [(1, None), (2, "<NA>")]
    warehouse.insert_rows("numbers", rows_of(sqlite)[:1])
    assert rows_of(warehouse) == [(1, None)]
    with pytest.raises(psycopg.ProgrammingError, match="cannot adapt type 'NAType'"):
        warehouse.insert_rows("numbers", [(2, pd.NA)])
    with pytest.raises(psycopg.errors.NumericValueOutOfRange):
        warehouse.insert_rows("numbers", [(float("nan"), "word")])


def test_sqlite_hook_stores_booleans_and_bytes_as_words_even_in_clean_rows(sqlite):
    """Lesson 09: its `insert_rows` turns each value but `None` into text."""
    sqlite.run("CREATE TABLE kinds (cancelled boolean, photo blob)")
    sqlite.insert_rows("kinds", clean_rows(pd.DataFrame({"cancelled": [True], "photo": [b"ab"]})))
    assert sqlite.get_records("SELECT * FROM kinds") == [("True", "b'ab'")]
    assert sqlite.get_records("SELECT * FROM kinds WHERE cancelled") == []


@pytest.mark.parametrize("commit_every", [2501, 10**9, None])
def test_a_commit_every_of_at_least_the_row_count_is_all_or_nothing(either, commit_every):
    """Lesson 09: this is the documented way, and it holds on both databases. So does `None`."""
    with pytest.raises((psycopg.IntegrityError, sqlite3.IntegrityError)):
        either.insert_rows("numbers", spoiled(), commit_every=commit_every)
    assert rows_of(either) == []
    either.insert_rows("numbers", spoiled()[:-1], commit_every=commit_every)
    assert len(rows_of(either)) == 2500


def test_the_documented_commit_every_zero_works_only_on_sqlite(either):
    """Lesson 09: with no rows it is harmless on both, so `commit_every=len(rows)` is always safe."""
    assert "Set to 0 to insert all rows in one transaction" in either.insert_rows.__doc__
    either.insert_rows("numbers", [], commit_every=0)
    either.insert_rows("numbers", [(1, "word")], commit_every=0)
    assert len(rows_of(either)) == (1 if isinstance(either, SqliteHook) else 0)


@postgres
def test_a_failed_batch_is_logged_whole_and_a_second_try_fails_on_row_one(warehouse, lab, capsys):
    """Lesson 09: what a load that fails halfway leaves behind."""
    with lab.logs(), pytest.raises(psycopg.IntegrityError):
        warehouse.insert_rows("numbers", spoiled())
    assert "".join(capsys.readouterr()).count("'word'") == 501
    with pytest.raises(psycopg.IntegrityError, match=r"\(n\)=\(0\)"):
        warehouse.insert_rows("numbers", spoiled()[:-1])
    assert len(rows_of(warehouse)) == 2000


@postgres
@pytest.mark.parametrize(("options", "left"), [({}, 2000), ({"commit_every": 2501}, 0)])
def test_upsert_rows_also_commits_every_thousand_rows(warehouse, options, left):
    """Lesson 09: it needs `commit_every` as much as `insert_rows` does."""
    with pytest.raises(psycopg.IntegrityError):
        warehouse.upsert_rows("numbers", [*spoiled()[:-1], (None, "word")], ["n", "word"], ["n"], **options)
    assert len(rows_of(warehouse)) == left


@postgres
def test_copy_is_all_or_nothing(warehouse, tmp_path):
    """Lesson 09: a whole file is one statement."""
    path = tmp_path / "numbers.csv"
    path.write_text("".join(f"{n},{word}\n" for n, word in spoiled()))
    with pytest.raises(psycopg.IntegrityError):
        warehouse.copy_expert("COPY numbers FROM STDIN (FORMAT csv)", str(path))
    assert rows_of(warehouse) == []


@postgres
def test_copy_skips_the_header_unread_and_makes_null_of_unquoted_empty_fields(warehouse, tmp_path):
    """Lesson 09: fields go to columns by position, unless the columns are listed."""
    path = tmp_path / "numbers.csv"
    path.write_text('word,n\n1,\n2,""\n')
    warehouse.copy_expert("COPY numbers FROM STDIN (FORMAT csv, HEADER)", str(path))
    path.write_text("n,word\nthree,3\n")
    warehouse.copy_expert("COPY numbers (word, n) FROM STDIN (FORMAT csv, HEADER)", str(path))
    assert rows_of(warehouse) == [(1, None), (2, ""), (3, "three")]


@postgres
def test_bulk_load_does_not_read_csv(warehouse, tmp_path):
    """Lesson 09: it takes a whole line for the first field."""
    path = tmp_path / "numbers.csv"
    path.write_text("1,one\n")
    with pytest.raises(psycopg.DataError, match="1,one"):
        warehouse.bulk_load("numbers", str(path))


@postgres
def test_postgres_assumes_its_own_zone_for_a_time_without_one(server, warehouse):
    """Lesson 09: which is why `load_frame` refuses such a time."""
    hook = hook_for(server, extra={"options": "-c timezone=EST5"})
    hook.run("CREATE TABLE times (at timestamptz)")
    hook.insert_rows("times", [(datetime(2013, 2, 8, 5),)])
    assert hook.get_first("SELECT at FROM times") == (datetime(2013, 2, 8, 10, tzinfo=UTC),)


@postgres
def test_load_frame_lets_a_column_round_to_its_declared_precision(warehouse):
    """Lesson 09: the recipe does not refuse this change on the way in."""
    warehouse.run("CREATE TABLE delays (minutes numeric(4, 1))")
    load_frame(warehouse, "delays", pd.DataFrame({"minutes": [1.26]}))
    assert warehouse.get_first("SELECT minutes FROM delays") == (Decimal("1.3"),)


@postgres
def test_cursor_stream_and_stream_results_also_stream(warehouse):
    """Lesson 09: each gives the first row of a query whose last row fails, which a plain cursor cannot."""
    with pytest.raises(psycopg.errors.DivisionByZero):
        warehouse.get_first(LAST_ROW_FAILS)
    with pytest.raises(psycopg.errors.DivisionByZero), warehouse.get_conn() as conn:
        seen = []
        for row in conn.cursor().stream(LAST_ROW_FAILS):
            seen.append(row)
    assert len(seen) == 9999
    with warehouse.get_sqlalchemy_engine().connect().execution_options(stream_results=True) as conn:
        chunks = pd.read_sql(LAST_ROW_FAILS, conn, chunksize=10)
        assert len(next(chunks)) == 10
        named = "SELECT count(*) FROM pg_cursors WHERE statement LIKE '%%generate' || '_series%%'"
        assert conn.exec_driver_sql(named).scalar() == 1  # SQLAlchemy does it with a named cursor.


@postgres
def test_copy_to_stdout_writes_rows_as_they_come(warehouse, tmp_path):
    """Lesson 09: rows reach the file before the query has ended, and are not gathered in memory."""
    path = tmp_path / "export.tsv"
    with pytest.raises(psycopg.errors.DivisionByZero):
        warehouse.copy_expert(f"COPY ({LAST_ROW_FAILS}) TO STDOUT", str(path))
    assert len(path.read_text().splitlines()) == 9999
    tracemalloc.start()
    try:
        warehouse.copy_expert(
            "COPY (SELECT repeat('x', 9999) FROM generate_series(1, 1000)) TO STDOUT", str(path)
        )
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < path.stat().st_size / 5
