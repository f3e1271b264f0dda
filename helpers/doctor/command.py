"""`hooklab doctor`."""

import json
import os
import sys
from pathlib import Path
from textwrap import indent

import click

from helpers.common.errors import LabError
from helpers.common.redaction import mask_address
from helpers.doctor.report import Report, written
from helpers.doctor.sources import Entry, entries_of_environment, entries_of_file, entries_of_input


class _Unreadable(click.ClickException):
    exit_code = 2


# Surplus arguments are refused below, since click's own message would quote them.
@click.command(context_settings={"allow_extra_args": True})
@click.argument("file", required=False)
@click.option("--env", is_flag=True, help="Read this shell's AIRFLOW_CONN_* variables.")
@click.option(
    "--format",
    "file_format",
    type=click.Choice(["env", "json", "yaml"]),
    help="Read the input as a file of this format, whatever its name.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
@click.option("--show-secrets", is_flag=True, help="Print passwords and extras as they are.")
def doctor(file: str | None, env: bool, file_format: str | None, as_json: bool, show_secrets: bool) -> None:
    """Say what is wrong with Airflow connections, without connecting to anything.

    FILE is a .env, or what `airflow connections export` writes. Without it, or with -, one URI or
    JSON connection is read from standard input.

    Exits 0 if there is no error, 1 if there is, and 2 if the input cannot be read or holds no connection.
    """
    if click.get_current_context().args or (env and (file or file_format)):
        raise click.UsageError("Give one source: a file, - for standard input, or --env.")
    reports = {entry.name: entry.report() for entry in _entries(file, env, file_format)}
    if show_secrets:
        reports = {name: report.with_secrets_shown() for name, report in reports.items()}
    click.echo(_json(reports) if as_json else _text(reports, show_secrets))
    sys.exit(1 if any(report.errors for report in reports.values()) else 0)


def _entries(file: str | None, env: bool, file_format: str | None) -> list[Entry]:
    try:
        if env:
            entries = entries_of_environment(os.environ)
        elif file is None or file == "-":
            if sys.stdin.isatty():
                click.echo("Paste one connection, then press Enter and Ctrl-D.", err=True)
            entries = entries_of_input(sys.stdin.buffer, file_format)
        elif os.path.exists(file) or not set(file) & set(":{=@"):
            entries = entries_of_file(Path(file), file_format)
        else:
            raise LabError("No such file. Give a connection on standard input, so that `ps` cannot show it.")
    except LabError as refusal:
        raise _Unreadable(str(refusal)) from None
    if not entries:
        raise _Unreadable("Found no connection: no AIRFLOW_CONN_* variable, no URI and no connection's JSON.")
    return entries


def _shown_name(name: str) -> str:
    """In a file that is not what it should be, a whole URI can end up as a name."""
    return written(mask_address(name) if set(name) & set(":@=") else name)


def _json(reports: dict[str, Report]) -> str:
    connections = [{"name": _shown_name(name), **report.data()} for name, report in reports.items()]
    return json.dumps({"connections": connections, **_counts(reports)}, indent=2)


def _text(reports: dict[str, Report], show_secrets: bool) -> str:
    """Of several connections, a healthy one gets a single line."""
    blocks = [
        f"{_shown_name(name)}:\n{indent(report.text(), '  ')}"
        if report.problems or show_secrets or len(reports) == 1
        else f"{_shown_name(name)}: no problems found."
        for name, report in reports.items()
    ]
    counts = {"connections": len(reports), **_counts(reports)}
    summary = ", ".join(f"{count:,} {noun[:-1] if count == 1 else noun}" for noun, count in counts.items())
    if not show_secrets and any(report.fixed for report in reports.values()):
        summary += ". Add --show-secrets to print the corrections in full"
    return "\n".join([*blocks, "", f"{summary}."])


def _counts(reports: dict[str, Report]) -> dict[str, int]:
    severities = [problem.severity for report in reports.values() for problem in report.problems]
    return {"errors": severities.count("error"), "hints": severities.count("hint")}
