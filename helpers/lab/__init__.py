"""`start_lab()`: a clean, throwaway Airflow for one lesson, and the services that the lesson starts."""

from __future__ import annotations

import importlib
import json
import os
import re
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, TypeVar, cast

from helpers import airflow_import, logs
from helpers.course_files import DATA
from helpers.errors import LabError
from helpers.internals.kernel import forget_backends
from helpers.internals.logs import forget_secrets
from helpers.isolation import isolate
from helpers.lab import edited_modules, home, magic, tracebacks
from helpers.services import Service

if TYPE_CHECKING:
    from helpers.services.live_airflow import LiveAirflow
    from helpers.services.postgres import Postgres
    from helpers.services.s3 import S3
    from helpers.services.sqlite import Sqlite
    from helpers.services.weather_api import WeatherApi

S = TypeVar("S", bound=Service)

_services: dict[tuple[str, str | None], Service] = {}
_current: Lab | None = None


class Lab:
    """Each method starts a service, or resets it if it is running. With an id, it registers a connection."""

    def __init__(self) -> None:
        self.home = airflow_import.home()
        self.data = DATA
        self.hints_shown: dict[str, int] = {}

    def __repr__(self) -> str:
        return f"A lab with Airflow {sys.modules['airflow'].__version__} and a throwaway home"

    def sqlite(self, conn_id: str | None = None) -> Sqlite:
        """A SQLite file with the tables flights, airlines, planes and weather."""
        from helpers.services.sqlite import Sqlite

        name = re.sub(r"[^\w.-]", "_", conn_id or "course")
        return _serve("sqlite", conn_id, lambda: Sqlite(self.home / f"{name}.sqlite"))

    def postgres(self, conn_id: str | None = None) -> Postgres:
        """A PostgreSQL server with an empty database, owned by an ordinary role."""
        from helpers.services.postgres import Postgres

        return _serve("postgres", conn_id, Postgres)

    def s3(self, conn_id: str | None = None) -> S3:
        """An S3 server that checks keys."""
        from helpers.services.s3 import S3

        return _serve("s3", conn_id, S3)

    def weather_api(self, conn_id: str | None = None) -> WeatherApi:
        """The course's weather over HTTP, paged and behind a login."""
        from helpers.services.weather_api import WeatherApi

        return _serve("weather_api", conn_id, WeatherApi)

    def airflow(self, **options: Any) -> LiveAirflow:
        """A real api-server, scheduler, dag-processor and triggerer, in a home of their own."""
        from helpers.services.live_airflow import LiveAirflow

        kind = f"airflow {sorted(options.items())}"
        for key in [key for key in _services if key[0].startswith("airflow") and key[0] != kind]:
            _services.pop(key).stop()
        return _serve(kind, None, lambda: LiveAirflow(prepare_home=home.copy_migrated_database, **options))

    def logs(self) -> AbstractContextManager[None]:
        """In a `with` block, show what hooks log at INFO. Outside it a cell shows warnings and errors only."""
        return logs.sent_to(logs.print_hook_lines)


def register(conn_id: str, fields: dict[str, Any]) -> str:
    """Define a connection in this process's environment, and return its id."""
    os.environ[f"AIRFLOW_CONN_{conn_id.upper()}"] = json.dumps(fields)
    return conn_id


def _serve(kind: str, conn_id: str | None, start: Callable[[], S]) -> S:
    key = (kind, conn_id)
    if key in _services:
        _services[key].reset()
    else:
        _services[key] = start()
    if conn_id:
        register(conn_id, _services[key].connection())
    return cast(S, _services[key])


def start_lab() -> Lab:
    """Start a lesson afresh: no connections, no services, and an empty, migrated Airflow home."""
    global _current
    if airflow_import.imported_elsewhere():
        raise LabError(
            "Airflow was imported before start_lab(), so it is too late to give it a throwaway home. "
            "Restart the kernel (Kernel > Restart Kernel), then run the lesson's first cell first."
        )
    while _services:
        _services.popitem()[1].stop()
    isolate()
    airflow_import.import_airflow()
    logs.take_over()
    _forget_last_run()
    _current = Lab()
    home.refill(_current.home)
    sys.path.append(str(_current.home / "dags"))  # As it is for a task.
    importlib.invalidate_caches()
    if "IPython" in sys.modules and (shell := sys.modules["IPython"].get_ipython()):
        shell.register_magic_function(magic.airflow, "line")
        tracebacks.shorten(shell)
        edited_modules.follow_edits(shell)
    return _current


def current_lab() -> Lab:
    if _current is None:
        raise LabError("The lab is not started. Run the lesson's first cell, the one with start_lab().")
    return _current


def _forget_last_run() -> None:
    """Let go of everything that points into the home, which is about to be emptied."""
    from airflow import settings

    forget_secrets()
    forget_backends()
    if settings.Session:
        settings.Session.remove()
    inside = str(airflow_import.home())
    sys.path[:] = [folder for folder in sys.path if not str(folder).startswith(inside)]
    if _current:
        edited_modules.forget_modules()
