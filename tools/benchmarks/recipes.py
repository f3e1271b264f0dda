"""`load_frame` and `read_chunks` beside the hooks' own methods and `psql \\copy`, on three shapes of table."""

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
from typing import Any

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa

from helpers.recipes import load_frame, read_chunks
from helpers.sandbox import logs, scratch
from helpers.sandbox.airflow_import import import_airflow
from helpers.services.postgres import Postgres
from tools.benchmarks import Figure, seconds

SMALL = 10_000  # With this few rows, connecting is much of the time.
MILLION = 1_000_000
MIXED, NARROW, LONG = "ten mixed columns", "three numeric columns", "four long texts"
COLUMNS = {
    MIXED: """id bigint, flight integer, dep_time integer, delay double precision, fare double precision,
        cancelled boolean, carrier text, tailnum text, note text, departure timestamptz""",
    NARROW: "id bigint, flight integer, fare double precision",
    LONG: "a text, b text, c text, d text",
}
SELECT = "SELECT * FROM trips"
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


def long_texts(rows: int) -> pd.DataFrame:
    """Four columns of 400 characters, where moving the bytes is most of the work."""
    random = np.random.default_rng(0)
    return pd.DataFrame({label: [random.bytes(200).hex() for _ in range(rows)] for label in "abcd"})


def hook_for(kind: str) -> Any:
    import_airflow()
    logs.take_over()
    from airflow.sdk import BaseHook

    return BaseHook.get_hook(f"bench_{kind}")


def new_table(hook: Any, shape: str) -> None:
    hook.run(["DROP TABLE IF EXISTS trips", f"CREATE TABLE trips ({COLUMNS[shape]})"])


def in_turns(
    *ways: Callable[[], object], turns: int = 2, before: Callable[[], object] = lambda: None
) -> list[float]:
    """The best time of each way. They take turns, so that a busy moment does not favour one."""
    times: list[list[float]] = [[] for _ in ways]
    for _ in range(turns):
        for way, taken in zip(ways, times, strict=True):
            before()
            taken.append(seconds(way, repeats=1))
    return [min(taken) for taken in times]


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
    new_table(hook, MIXED)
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


def times(kind: str, shape: str, frame: pd.DataFrame, server: Postgres, folder: Path) -> Iterator[Figure]:
    """Load the frame and read it back, each beside the plain way."""
    hook, large = hook_for(kind), len(frame) > SMALL
    what, empty = f"{len(frame):,} rows, {shape}, {NAMES[kind]}", partial(new_table, hook, shape)
    load = partial(load_frame, hook, "trips", frame)
    # `insert_rows` has its defaults. Turning the frame into clean rows is not counted against it.
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    plain, ours = in_turns(partial(hook.insert_rows, "trips", rows, list(frame.columns)), load, before=empty)
    del rows  # They would slow every later collection of garbage.
    target = "≥ 1×" if not large or shape != MIXED else "≥ 10×" if kind == "postgres" else "≥ 4×"
    yield Figure(f"`load_frame`, {what}; `insert_rows`", ours, plain, target=target)
    if kind == "postgres" and large and shape == MIXED:
        psql(server, f"\\copy trips TO '{folder}/trips.csv' csv")
        copy = partial(psql, server, f"\\copy trips FROM '{folder}/trips.csv' csv")
        plain, ours = in_turns(copy, load, before=empty)
        yield Figure("The same; `psql \\copy` of a ready file", ours, plain, target="≥ 0.77×")

    target = "≥ 1.2×" if kind == "postgres" and large else "≥ 1×"
    queries = {f"`read_chunks`, {what}; `get_df_by_chunks`": SELECT}
    if kind == "postgres" and large and shape == MIXED:
        queries["The same with a `real` column, so sent as text"] = "SELECT *, fare::real FROM trips"
    for label, sql in queries.items():
        ours, plain = in_turns(
            partial(read_all, hook, sql, True), partial(read_all, hook, sql, False), turns=7
        )
        yield Figure(label, ours, plain, target=target)


def memory(kind: str, parquet: Path) -> Iterator[Figure]:
    what = f"{MILLION:,} rows, {MIXED}, {NAMES[kind]}: extra memory"
    ours = in_new_process(load_megabytes, kind, parquet)
    yield Figure(f"`load_frame`, {what}", ours, unit="MB", target="≤ 100 MB")
    ours, plain = (in_new_process(read_megabytes, kind, SELECT, side) for side in (True, False))
    yield Figure(f"`read_chunks`, {what}", ours, plain, unit="MB", target="≤ 50 MB")
    ours = in_new_process(read_megabytes, kind, f"{SELECT} LIMIT {MILLION // 10}", True)
    yield Figure("The same, a tenth of the rows", ours, unit="MB", target="≤ 50 MB")


def measure() -> Iterator[Figure]:
    folder, server = scratch.new_folder(), Postgres()
    os.environ["AIRFLOW_CONN_BENCH_POSTGRES"] = json.dumps(server.connection())
    os.environ["AIRFLOW_CONN_BENCH_SQLITE"] = json.dumps(
        {"conn_type": "sqlite", "host": f"{folder}/trips.db"}
    )
    try:
        mixed = trips(MILLION)
        mixed.to_parquet(folder / "trips.parquet")
        frames = [
            (MIXED, mixed.head(SMALL)),
            (MIXED, mixed.head(200_000)),
            (NARROW, mixed.head(100_000)[["id", "flight", "fare"]]),
            (LONG, long_texts(30_000)),
        ]
        for kind in NAMES:
            for shape, frame in frames:
                yield from times(kind, shape, frame, server, folder)
            yield from memory(kind, folder / "trips.parquet")
    finally:
        server.stop()
