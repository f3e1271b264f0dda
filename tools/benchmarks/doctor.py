"""The doctor: one call, the command beside Airflow's own, and files of many connections."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from helpers import explain, start_lab
from tools.benchmarks import Figure, seconds

BIN = Path(sys.executable).parent
SAMPLES = (
    "postgres://etl:tulip{n}@db{n}.example.com:5432/shop?sslmode=require",
    "postgresql+psycopg2://etl:2024/tulip{n}@db.example.com/shop?conect_timeout=5",
    "aws://KEYID:abc/def{n}@?region=eu-west-1",
    '{{"conn_type": "http", "host": "https://api{n}.example.com", "extra": {{"verify": "false"}},}}',
)


def measure() -> Iterator[Figure]:
    start_lab()
    texts = _connections(400)
    yield Figure(
        "explain and its HTML, warm; three in four are broken",
        seconds(lambda: [explain(text)._repr_html_() for text in texts]) * 1000 / len(texts),
        unit="ms",
        target="under 5 ms",
    )
    yield Figure(
        "hooklab doctor on one connection, beside airflow connections get",
        seconds(lambda: _run("hooklab", "doctor", "--env")),
        seconds(lambda: _run("airflow", "connections", "get", "shop")),
        target="2x faster",
    )
    small, large = _file_seconds(1_000), _file_seconds(10_000)
    yield Figure("hooklab doctor on a .env of 1,000 connections", small)
    yield Figure("the same for 10,000, beside ten times that for 1,000", large, 10 * small, target="linear")


def _connections(count: int) -> list[str]:
    return [SAMPLES[n % len(SAMPLES)].format(n=n) for n in range(count)]


def _file_seconds(count: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / ".env"
        path.write_text(
            "".join(f"AIRFLOW_CONN_C{n}='{text}'\n" for n, text in enumerate(_connections(count)))
        )
        return seconds(lambda: _run("hooklab", "doctor", str(path), status=1))


def _run(program: str, *arguments: str, status: int = 0) -> None:
    environment = os.environ | {"AIRFLOW_CONN_SHOP": _connections(1)[0]}
    result = subprocess.run([BIN / program, *arguments], env=environment, capture_output=True, text=True)
    if result.returncode != status:
        raise RuntimeError(f"{program} exited with {result.returncode}: {result.stderr}")
