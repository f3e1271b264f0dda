"""The one step that imports Airflow, shared by `start_lab` and the doctor so that either may come first.

Airflow fixes its home and its logging at import, so both are chosen here, before it.
"""

import base64
import gc
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path

from helpers.sandbox import scratch
from helpers.sandbox.foreign_variables import is_airflow_setting

_fernet_key = base64.urlsafe_b64encode(os.urandom(32)).decode()
_imported_here = False


@cache
def home() -> Path:
    """This process's throwaway AIRFLOW_HOME."""
    return scratch.new_folder()


def settings(airflow_home: Path) -> dict[str, str]:
    """The variables that point Airflow at a throwaway home and keep its logs short."""
    return {
        "AIRFLOW_HOME": str(airflow_home),
        "AIRFLOW__CORE__FERNET_KEY": _fernet_key,
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "AIRFLOW__LOGGING__COLORED_CONSOLE_LOG": "False",
        "AIRFLOW__LOGGING__LOG_FORMAT": "%(levelname)s - %(message)s",
        "AIRFLOW__LOGGING__LOGGING_LEVEL": "WARNING",
        "AIRFLOW__LOGGING__NAMESPACE_LEVELS": "airflow.task=INFO",
    }


def imported_elsewhere() -> bool:
    """Whether other code imported Airflow first, with settings that are not ours."""
    return "airflow" in sys.modules and not _imported_here


def import_airflow() -> None:
    """Import Airflow into a throwaway home, unless it is imported already. Connection variables are kept."""
    global _imported_here
    if "airflow" in sys.modules:
        return
    for name in list(os.environ):
        if is_airflow_setting(name):
            del os.environ[name]
    os.environ.update(settings(home()))
    _imported_here = True
    with quick_imports():
        import_module("airflow")


@contextmanager
def quick_imports() -> Iterator[None]:
    """Import parts of Airflow in half the time, and whole."""
    # jsonschema loads this optional checker of IRIs, whose grammar takes half of Airflow's import time.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    gc.disable()  # An import makes many objects and frees almost none.
    with _interrupts_held():
        try:
            yield
        finally:
            gc.freeze()
            gc.enable()


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Deliver an interrupt only after the block. Airflow's models, once half imported, cannot be imported again."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, frame: held.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if held:
        signal.raise_signal(signal.SIGINT)
