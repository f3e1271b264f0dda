"""Fills a throwaway Airflow home. The metadata database is migrated once and copied ever after."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

from helpers import airflow_import, scratch
from helpers.errors import LabError


def migrated_database() -> Path:
    """An empty metadata database for the installed Airflow, kept in the user's cache folder."""
    cached = user_cache_path("hooklab", ensure_exists=True) / f"airflow-{version('apache-airflow-core')}.db"
    if not cached.exists():
        from filelock import FileLock

        with FileLock(cached.with_suffix(".lock")):
            if not cached.exists():
                _migrate(cached)
    return cached


def _migrate(destination: Path) -> None:
    home = scratch.new_folder(destination.parent)
    inherited = {name: value for name, value in os.environ.items() if "AIRFLOW" not in name}
    result = subprocess.run(
        [sys.executable, "-m", "airflow", "db", "migrate"],
        env=inherited | airflow_import.settings(home),
        cwd=home,
        capture_output=True,
        text=True,
    )
    if result.returncode:
        raise LabError(f"`airflow db migrate` failed:\n{(result.stdout + result.stderr)[-2000:]}")
    with closing(sqlite3.connect(home / "airflow.db")) as database:
        database.execute("VACUUM INTO ?", [str(home / "whole.db")])  # One file, with no journal beside it.
    (home / "whole.db").replace(destination)
    shutil.rmtree(home)


def copy_migrated_database(home: Path) -> None:
    """Copy into the existing file, if there is one, so that Airflow's pooled connections to it stay good."""
    with (
        closing(sqlite3.connect(migrated_database())) as source,
        closing(sqlite3.connect(home / "airflow.db")) as copy,
    ):
        copy.execute("PRAGMA synchronous = OFF")
        source.backup(copy)


def refill(home: Path) -> None:
    """Leave in `home` only a migrated database and an empty DAG folder."""
    for entry in home.iterdir():
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        elif not entry.name.startswith("airflow.db"):
            entry.unlink()
    (home / "dags").mkdir()
    copy_migrated_database(home)
