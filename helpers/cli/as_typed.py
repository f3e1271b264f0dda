"""Spells a `hooklab` command so that it runs as printed, in the terminal that the learner is using."""

import os
import shlex
import shutil
import sys
from pathlib import Path

# Taken out of the environment: a program that we start may run in another folder.
_launcher = os.environ.pop("HOOKLAB_COMMAND", None)


def as_typed(*arguments: str | Path) -> str:
    """The command with these arguments, begun as the learner began the one that is running."""
    return shlex.join([*_program(), *map(str, arguments)])


def _program() -> list[str]:
    if _launcher:
        return [_launcher]
    if Path(sys.argv[0]).name != "hooklab":
        return [sys.executable, "-m", "helpers"]
    return ["hooklab" if shutil.which("hooklab") == sys.argv[0] else sys.argv[0]]
