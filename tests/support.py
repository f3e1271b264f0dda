"""Tools that several test modules share."""

import os
import subprocess
import sys
import tarfile
import time
from pathlib import Path

from helpers.common.course_files import lessons


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"not true within {seconds} s"
        time.sleep(0.02)
    return result


def python(code, **variables):
    """What `code` prints in a new interpreter that has these variables set."""
    command = [sys.executable, "-c", code]
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def lesson(number):
    return next(path for path in lessons() if path.name.startswith(number))


def released_folder(parent):
    """A working folder of format 1, just as commit 5c1b418 made it."""
    with tarfile.open(Path(__file__).parent / "released" / "format-1.tar.xz") as archive:
        archive.extractall(parent, filter="data")
    return parent / "my-course"
