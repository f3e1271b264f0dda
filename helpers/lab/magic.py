"""`%airflow`: Airflow's own command line, without the seconds that a new process spends on imports."""

import io
import logging
import os
import shlex
import subprocess
import sys
import traceback
from contextlib import redirect_stderr, redirect_stdout

from helpers.common.errors import LabError
from helpers.internals.kernel import rich_outside_jupyter
from helpers.sandbox import airflow_import, logs
from helpers.sandbox.isolation import environment_kept
from helpers.services.process import children_ending_with_the_kernel

# Commands that neither run DAG code nor reconfigure the process. The rest get a process of their own.
IN_KERNEL = ("connections", "variables", "pools", "providers", "config", "version", "cheat-sheet")
SERVERS = ("standalone", "api-server", "scheduler", "dag-processor", "triggerer", "kerberos")


class _Output(io.StringIO):
    def close(self) -> None:
        """Stay open: `connections export -` closes standard output."""


def airflow(line: str) -> None:
    """Run an `airflow` command, print what it prints, and raise if it fails."""
    try:
        arguments = _words(line)
    except ValueError as error:
        raise LabError(f"The command cannot be read: {str(error).lower()}.") from None
    command = arguments[0] if arguments else ""
    wants_help = not {"-h", "--help"}.isdisjoint(arguments)
    if command in SERVERS and not wants_help:
        raise LabError(
            f"`airflow {command}` would never return. To start a real Airflow, call lab.airflow()."
        )
    in_kernel = (command in IN_KERNEL or wants_help) and _settings_unchanged()
    status = _run_in_kernel(arguments) if in_kernel else _run_in_process(arguments)
    if status:
        raise LabError(f"The airflow command failed, with exit status {status}.")


def _words(line: str) -> list[str]:
    """The line as a shell splits it. A `#` starts a comment only where it starts a word."""
    rest = io.StringIO(line)
    lexer = shlex.shlex(rest, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    words = []
    while not line[rest.tell() :].lstrip().startswith("#") and (word := lexer.get_token()) is not None:
        words.append(word)
    return words


def _settings_unchanged() -> bool:
    """Whether a new process would be configured as this kernel was. The kernel caches many settings."""
    now = {
        name: value for name, value in os.environ.items() if name.startswith(("AIRFLOW__", "AIRFLOW_HOME"))
    }
    return now == airflow_import.settings(airflow_import.home())


def _run_in_process(arguments: list[str]) -> int:
    command = [sys.executable, "-P", "-m", "airflow", *arguments]
    with children_ending_with_the_kernel():
        result = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
        )
    print(result.stdout, end="")
    print(result.stderr, end="", file=sys.stderr)
    return result.returncode


def _run_in_kernel(arguments: list[str]) -> int:
    out, err = _Output(), _Output()
    root = logging.getLogger()
    gates: list[logging.Logger | logging.Handler] = [root, *root.handlers]
    levels = {each: each.level for each in gates}  # --verbose lowers them.
    try:
        with (
            environment_kept(),
            rich_outside_jupyter(),
            redirect_stdout(out),
            redirect_stderr(err),
            logs.sent_to(logs.print_warnings),
        ):
            return _exit_status(arguments)
    finally:
        for each, level in levels.items():
            each.setLevel(level)
        print(out.getvalue(), end="")
        print(err.getvalue(), end="", file=sys.stderr)


def _exit_status(arguments: list[str]) -> int:
    """Run the command, and end it as the interpreter would."""
    from airflow.cli.cli_parser import get_parser

    try:
        parsed = get_parser().parse_args(arguments)
        parsed.func(parsed)
    except SystemExit as stop:
        if stop.code is None or isinstance(stop.code, int):
            return stop.code or 0
        print(stop.code, file=sys.stderr)
        return 1
    except Exception:
        traceback.print_exc()
        return 1
    return 0
