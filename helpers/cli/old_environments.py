"""Removes the environments that the launcher built and no longer needs, once nothing is using them.

Usage: python -m helpers.cli.old_environments CURRENT_ENVIRONMENT
"""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import psutil

CHECKSUM = re.compile(rb"\d+ \d+\n")  # What the launcher writes to `.built`, as `cksum` prints it.


def remove_unused(current: Path) -> None:
    """Remove each of the launcher's environments but `current`, unless a running program uses it."""
    in_use = set(_paths_in_use())
    for environment in _made_by_the_launcher(current.parent):
        claim = environment.with_name(f"{environment.name}.claim")
        is_used = any(path == claim or path.is_relative_to(environment) for path in in_use)
        if environment != current and not is_used and not environment.is_symlink():
            (environment / ".built").unlink(missing_ok=True)  # First, so that half of one is never run.
            shutil.rmtree(environment, ignore_errors=True)
            if environment.parent == current.parent and not environment.exists():
                claim.unlink(missing_ok=True)


def _made_by_the_launcher(environments: Path) -> Iterator[Path]:
    """Each folder that has a claim beside it, and a `.venv` folder that holds the launcher's own mark."""
    yield from (claim.with_suffix("") for claim in environments.glob("*.claim"))
    mark = environments.parent / ".venv" / ".built"
    if mark.is_file() and CHECKSUM.fullmatch(mark.read_bytes()):
        yield mark.parent


def _paths_in_use() -> Iterator[Path]:
    """The program, folder, arguments and open files of every process that we may inspect."""
    for process in psutil.process_iter(["exe", "cwd", "cmdline", "open_files"]):
        facts = process.info
        folder, arguments = Path(facts["cwd"] or "/"), facts["cmdline"] or []
        yield from (folder / name for name in [".", facts["exe"] or ".", *arguments])
        yield from (Path(file.path) for file in facts["open_files"] or [])
        if arguments:  # A virtual environment's Python is a link, so only the way to it is followed.
            yield Path(os.path.realpath((folder / arguments[0]).parent))


if __name__ == "__main__":
    remove_unused(Path(sys.argv[1]))
