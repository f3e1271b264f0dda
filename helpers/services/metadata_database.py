"""Airflow's metadata database, which is migrated once and copied ever after."""

import sqlite3
import sys
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

from helpers.sandbox import airflow_import
from helpers.sandbox.foreign_variables import without_airflow_settings
from helpers.services.process import ProcessFamily

MIGRATION_SECONDS = 600


def migrated_database() -> Path:
    """An empty metadata database for the installed Airflow, kept in the user's cache folder."""
    cached = user_cache_path("hooklab", ensure_exists=True) / f"airflow-{version('apache-airflow-core')}.db"
    if not _is_sound(cached):
        from filelock import FileLock

        with FileLock(cached.with_suffix(".lock")):
            if not _is_sound(cached):
                _migrate(cached)
    return cached


def _is_sound(path: Path) -> bool:
    """Whether this is a whole, migrated database. SQLite takes an empty file for an empty database."""
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
            pages, page_size = database.execute(
                "SELECT * FROM pragma_page_count, pragma_page_size"
            ).fetchone()
            return (
                pages * page_size == path.stat().st_size
                and database.execute("SELECT count(*) FROM alembic_version").fetchone() == (1,)
                and database.execute("PRAGMA quick_check").fetchone() == ("ok",)
            )
    except sqlite3.DatabaseError:
        return False


def _migrate(destination: Path) -> None:
    family = ProcessFamily()
    with family.stopped_on_error():
        command = [sys.executable, "-m", "airflow", "db", "migrate"]
        variables = without_airflow_settings() | airflow_import.settings(family.folder)
        family.start("`airflow db migrate`", command, env=variables).wait(MIGRATION_SECONDS)
        draft = destination.with_suffix(".draft")
        draft.unlink(missing_ok=True)
        with closing(sqlite3.connect(family.folder / "airflow.db")) as database:
            database.execute("VACUUM INTO ?", [str(draft)])  # One file, with no journal beside it.
        draft.replace(destination)
    family.stop()


def copy_migrated_database(home: Path) -> None:
    """Copy into the existing file, if there is one, so that Airflow's pooled connections to it stay good."""
    with (
        closing(sqlite3.connect(migrated_database())) as source,
        closing(sqlite3.connect(home / "airflow.db")) as copy,
    ):
        copy.execute("PRAGMA synchronous = OFF")
        source.backup(copy)
