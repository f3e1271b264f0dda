"""Temporary folders that do not pile up.

A process holds a lock on each folder it made. The system drops the lock however the process ends, so
a folder that can be locked has no owner, and the next process to come along removes it.
"""

import atexit
import fcntl
import os
import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

PREFIX = "hooklab-scratch-"
PLAIN_PATH = re.compile(r"[\w ./-]+")


def temporary_folder() -> Path:
    """The system's temporary folder, or /tmp if its path holds a character such as `%`, `?`, `$` or `:`.

    Paths under it go into Airflow's settings, URIs, SQL and PYTHONPATH, where those have a meaning.
    """
    usual = Path(tempfile.gettempdir()).resolve()
    return usual if PLAIN_PATH.fullmatch(str(usual)) else Path("/tmp").resolve()


def new_folder(parent: Path | None = None) -> Path:
    """A private folder that lasts as long as this process."""
    parent = (parent or temporary_folder()).resolve()
    sweep(parent)
    while True:
        folder = Path(tempfile.mkdtemp(prefix=PREFIX, dir=parent))
        with suppress(FileNotFoundError):  # Another process may sweep it before we hold the lock.
            fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX)
            folder.stat()
            atexit.register(_remove, folder, os.getpid())
            return folder


def sweep(parent: Path) -> None:
    """Remove the folders whose process has ended."""
    for folder in parent.glob(PREFIX + "?" * 8):
        with suppress(OSError):  # In use, already gone, or another user's.
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(folder)
            finally:
                os.close(descriptor)


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # A forked child inherits this exit handler.
        shutil.rmtree(folder, ignore_errors=True)
