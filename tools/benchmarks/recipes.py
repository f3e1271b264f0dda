"""`load_frame` and `read_chunks` beside the hooks' own methods and `psql \\copy`, on ten mixed columns."""

import json
import multiprocessing
import os
import subprocess
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa

from helpers import logs, scratch
from helpers.airflow_import import import_airflow
from helpers.recipes import load_frame, read_chunks
from helpers.services.postgres import Postgres
from tools.benchmarks import Figure, seconds

MILLION = 1_000_000
CREATE = """CREATE TABLE trips (id bigint, flight integer, dep_time integer, delay double precision,
    fare double precision, cancelled boolean, carrier text, tailnum text, note text, departure timestamptz)"""
SELECT = "SELECT * FROM trips"
SELECT_TEN_TIMES = "SELECT trips.* FROM trips, (VALUES (1),(2),(3),(4),(5),(6),(7),(8),(9),(10)) AS copies"
NAMES = {"postgres": "PostgreSQL", "sqlite": "SQLite"}


def trips(rows: int) -> pd.DataFrame:
    """Integers, floats, booleans, texts and timestamps; three of the columns have gaps."""
    random = np.random.default_rng(0)

    def with_gaps(values: Any) -> pd.Series:
        return pd.Series(values).mask(random.random(rows) < 0.1)

    def texts(prefix: str, kinds: int) -> pd.Series:
        return prefix + pd.Series(random.integers(kinds, size=rows)).astype("str")

    start = pd.Timestamp("2013-02-01", tz="UTC")
    return pd.DataFrame(
        {
            "id": np.arange(rows) + 2**53,
            "flight": random.integers(9999, size=rows),
            "dep_time": with_gaps(random.integers(2400, size=rows)),
            "delay": with_gaps(random.normal(10, 30, rows).round(1)),
            "fare": random.random(rows) * 1000,
            "cancelled": random.random(rows) < 0.1,
            "carrier": texts("C", 16),
            "tailnum": with_gaps(texts("N", 99_999)),
            "note": texts('gate "B", stand ', 200),
            "departure": start + pd.to_timedelta(random.integers(14 * 86_400, size=rows), unit="s"),
        }
    )


def hook_for(kind: str) -> Any:
    import_airflow()
    logs.take_over()
    from airflow.sdk import BaseHook

    return BaseHook.get_hook(f"bench_{kind}")


def load_seconds(hook: Any, load: Callable[[], object], repeats: int) -> float:
    """The median time of a load into a new table."""
    times = []
    for _ in range(repeats):
        hook.run(["DROP TABLE IF EXISTS trips", CREATE])
        times.append(seconds(load, repeats=1))
    return median(times)


def insert_rows_seconds(hook: Any, frame: pd.DataFrame, repeats: int) -> float:
    """`insert_rows` with its defaults. Turning the frame into clean rows is not counted against it."""
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    return load_seconds(hook, partial(hook.insert_rows, "trips", rows, list(frame.columns)), repeats)


def psql(server: Postgres, command: str) -> None:
    address = f"postgresql://{server.login}@{server.host}:{server.port}/{server.database}"
    arguments = [str(server.binaries / "psql"), "--no-psqlrc", "--quiet", address, "--command", command]
    subprocess.run(arguments, env={"PGPASSWORD": server.password}, check=True)


def extra_megabytes(action: Callable[[], object]) -> float:
    """How far this process's resident memory rises during the action."""
    process, done = psutil.Process(), threading.Event()
    pa.default_memory_pool().release_unused()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.005):
            sizes.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        action()
    finally:
        done.set()
        watcher.join()
    return (max(sizes) - sizes[0]) / 1e6


def load_megabytes(kind: str, parquet: Path) -> float:
    hook, frame = hook_for(kind), pd.read_parquet(parquet)
    hook.run("DELETE FROM trips")
    return extra_megabytes(lambda: load_frame(hook, "trips", frame))


def read_megabytes(kind: str, sql: str, ours: bool) -> float:
    hook = hook_for(kind)
    hook.get_first("SELECT 1")
    return extra_megabytes(lambda: read_all(hook, sql, ours))


def read_all(hook: Any, sql: str, ours: bool) -> None:
    with logs.sent_to(lambda line: None):  # pandas warns at each get_df_by_chunks on PostgreSQL.
        deque(read_chunks(hook, sql) if ours else hook.get_df_by_chunks(sql, chunksize=10_000), maxlen=0)


def in_new_process(function: Callable[..., float], *arguments: object) -> float:
    """Memory that an earlier step freed would otherwise be used again, and not be seen."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def loading(kind: str, server: Postgres, folder: Path) -> Iterator[Figure]:
    hook, name = hook_for(kind), NAMES[kind]
    for rows, repeats, target in ((10_000, 5, "1×"), (MILLION, 1, "10×" if kind == "postgres" else "4×")):
        frame = trips(rows)
        plain = insert_rows_seconds(hook, frame, repeats)
        ours = load_seconds(hook, partial(load_frame, hook, "trips", frame), max(repeats, 3))
        yield Figure(f"`load_frame`, {rows:,} rows, {name}; `insert_rows`", ours, plain, target=f"≥ {target}")
    if kind == "postgres":
        psql(server, f"\\copy trips TO '{folder}/trips.csv' csv")
        plain = load_seconds(hook, lambda: psql(server, f"\\copy trips FROM '{folder}/trips.csv' csv"), 3)
        yield Figure("The same; `psql \\copy` of a ready file", ours, plain, target="≥ 0.77×")
    frame.to_parquet(folder / "trips.parquet")
    extra = in_new_process(load_megabytes, kind, folder / "trips.parquet")
    yield Figure(f"`load_frame`, {MILLION:,} rows, {name}: extra memory", extra, unit="MB", target="≤ 100 MB")


def reading(kind: str) -> Iterator[Figure]:
    hook, what = hook_for(kind), f"`read_chunks`, {MILLION:,} rows, {NAMES[kind]}"
    ours, plain = (seconds(partial(read_all, hook, SELECT, side), repeats=1) for side in (True, False))
    yield Figure(f"{what}; `get_df_by_chunks`", ours, plain)
    ours, plain = (in_new_process(read_megabytes, kind, SELECT, side) for side in (True, False))
    yield Figure(f"{what}: extra memory", ours, plain, unit="MB", target="≤ 50 MB")
    ours = in_new_process(read_megabytes, kind, SELECT_TEN_TIMES, True)
    yield Figure("The same, ten times the rows", ours, unit="MB", target="≤ 50 MB")


def measure() -> Iterator[Figure]:
    folder, server = scratch.new_folder(), Postgres()
    os.environ["AIRFLOW_CONN_BENCH_POSTGRES"] = json.dumps(server.connection())
    os.environ["AIRFLOW_CONN_BENCH_SQLITE"] = json.dumps(
        {"conn_type": "sqlite", "host": f"{folder}/trips.db"}
    )
    try:
        for kind in NAMES:
            yield from loading(kind, server, folder)
            yield from reading(kind)
    finally:
        server.stop()
