"""The `hooklab` command."""

import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from helpers import workspace
from helpers.course_files import IN_CHECKOUT, ROOT
from helpers.doctor.command import doctor
from helpers.errors import LabError

folder_argument = click.argument("folder", required=False, type=click.Path(file_okay=False, path_type=Path))


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except (LabError, PermissionError, NotADirectoryError) as error:
            raise click.ClickException(str(error)) from None


class _Start(click.Command):
    def parse_args(self, context: click.Context, arguments: list[str]) -> list[str]:
        """Keep what follows `--` for JupyterLab. Click would take its first word for the folder."""
        split = arguments.index("--") if "--" in arguments else len(arguments)
        context.obj = arguments[split + 1 :]
        return super().parse_args(context, arguments[:split])


@click.group(cls=_Commands, invoke_without_command=True)
@click.version_option(package_name="hooklab", message="hooklab %(version)s")
@click.pass_context
def main(context: click.Context) -> None:
    """A course on Apache Airflow connections and hooks. With no command, this is `start`."""
    if context.invoked_subcommand is None:
        context.invoke(start)


main.add_command(doctor)


@main.command(cls=_Start)
@folder_argument
@click.pass_obj
def start(jupyter_arguments: list[str] | None, folder: Path | None) -> None:
    """Copy the lessons to FOLDER (my-course) and open JupyterLab.

    Anything after -- goes to JupyterLab, as in: hooklab start -- --no-browser --port 9000
    """
    folder = workspace.locate(folder)
    added, outdated = workspace.fill(folder)
    click.echo(f"Your lessons are in {folder}")
    if added and len(added) < len(workspace.items()):
        click.echo(f"Added: {', '.join(added)}")
    if outdated:
        click.echo(f"These have a newer version: {', '.join(outdated)}")
        click.echo("`hooklab reset NAME` gives you the new one, and keeps yours beside it.")
    click.echo("Opening JupyterLab. Press Ctrl-C twice to stop it.")
    import_module("helpers.jupyter").serve(folder, jupyter_arguments or [])


@main.command()
@folder_argument
def progress(folder: Path | None) -> None:
    """Show the exercises done, by lesson."""
    from helpers.checker import catalogue, results, store

    click.echo(results.Progress(catalogue.by_lesson(), store.done(workspace.existing(folder))).text())


@main.command()
@click.argument("lesson")
@folder_argument
def reset(lesson: str, folder: Path | None) -> None:
    """Make a fresh copy of LESSON, such as 04. The old one is kept beside it."""
    fresh, kept = workspace.reset(workspace.existing(folder), lesson)
    click.echo(f"{fresh.name} is fresh." + (f" Your old copy is {kept.name}." if kept else ""))
    click.echo("If it is open in JupyterLab, close its tab without saving and open it again.")


@main.command()
def test() -> None:
    """Run every check that CI runs (checkout only)."""
    if not IN_CHECKOUT:
        raise LabError("The tests are not in the installed package. Run ./hooklab test in a clone.")
    os.execv(sys.executable, [sys.executable, str(ROOT / "tools" / "check_all.py")])
