"""The `hooklab` command."""

import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from helpers.cli.as_typed import as_typed
from helpers.common.course_files import IN_CHECKOUT, ROOT
from helpers.common.errors import LabError
from helpers.doctor.command import doctor
from helpers.workspace import location, saved_progress
from helpers.workspace.copy import Copy, State
from helpers.workspace.working_folder import copy_named, renew_what_is_not_edited

folder_argument = click.argument("folder", required=False, type=click.Path(file_okay=False, path_type=Path))


class _Commands(click.Group):
    def main(self, *arguments: Any, **options: Any) -> Any:
        """Click's own suggestions, such as `--help`, must run as printed too."""
        options["prog_name"] = as_typed()
        return super().main(*arguments, **options)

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
    folder = location.for_a_command(folder)
    click.echo(f"Your lessons are in {folder}")
    if edited := _renew_and_report(folder)[State.OLD_AND_EDITED]:
        click.echo(f"You have edited these, and they have a newer version: {_names(edited)}")
        click.echo(
            "To get it with your answers in it, save and close them, and run this here in another terminal:"
        )
        click.echo(f"  {_command(folder, 'update')}")
    click.echo("Opening JupyterLab. Press Ctrl-C twice to stop it.")
    import_module("helpers.cli.jupyter").serve(folder, jupyter_arguments or [])


@main.command()
@folder_argument
def update(folder: Path | None) -> None:
    """Get the lessons' new versions, with your answers carried over. Your old copies are kept."""
    folder = _existing(folder)
    found = _renew_and_report(folder)
    for copy in found[State.OLD_AND_EDITED]:
        kept = copy.duplicate()
        copy.renew()
        click.echo(f"{copy.name} is up to date. Your old copy is {kept.name}.")
    renewed = found[State.OLD] + found[State.OLD_AND_EDITED]
    if any(copy.path.is_file() for copy in renewed):
        _advise_on_open_tabs("one of these lessons", _command(folder, "update"))
    for copy in renewed:
        if copy.path.is_dir():
            _advise_on_open_tabs(f"a file of {copy.name}", _command(folder, "reset", copy.name))
    if not renewed:
        click.echo("No copy needed an update.")


@main.command()
@folder_argument
def progress(folder: Path | None) -> None:
    """Show the exercises done, by lesson."""
    from helpers.checker import catalogue, results

    click.echo(results.Progress(catalogue.by_lesson(), saved_progress.done(_existing(folder))).text())


@main.command()
@click.argument("lesson")
@folder_argument
def reset(lesson: str, folder: Path | None) -> None:
    """Make a fresh copy of LESSON, such as 04. The old one is kept beside it."""
    if folder is None and location.is_working_folder(Path(lesson).parent):
        folder = Path(lesson).parent
    folder = _existing(folder)
    copy = copy_named(lesson, folder)
    kept = copy.path.rename(copy.spare_path()) if copy.path.exists() else None
    copy.renew()
    click.echo(f"{copy.name} is fresh." + (f" Your old copy is {kept.name}." if kept else ""))
    _advise_on_open_tabs(
        "it" if copy.path.is_file() else "a file of it", _command(folder, "reset", copy.name)
    )


@main.command()
@click.argument("lesson", required=False)
def test(lesson: str | None) -> None:
    """Run every check that CI runs, or one LESSON and its exercises (clone only)."""
    if not IN_CHECKOUT:
        raise LabError("The tests are not in the installed package. Run ./hooklab test in a clone.")
    os.execv(sys.executable, [sys.executable, str(ROOT / "tools" / "check_all.py"), *filter(None, [lesson])])


def _renew_and_report(folder: Path) -> dict[State, list[Copy]]:
    """Renew whatever holds none of the learner's work, and say what was done."""
    found = renew_what_is_not_edited(folder)
    if 0 < len(found[State.MISSING]) < sum(map(len, found.values())):
        click.echo(f"Added: {_names(found[State.MISSING])}")
    if found[State.OLD]:
        click.echo(f"Brought up to date: {_names(found[State.OLD])}")
    for copy in found[State.UNREADABLE]:
        click.echo(f"{copy.name} is damaged, and was left as it is. To set it aside for a fresh copy:")
        click.echo(f"  {_command(folder, 'reset', copy.name)}")
    return found


def _advise_on_open_tabs(what: str, command: str) -> None:
    """`command` keeps whatever the tab then saves, and puts the new version back."""
    click.echo(f"If {what} is open in JupyterLab, save it (choose Overwrite if asked), close it, and run:")
    click.echo(f"  {command}")


def _existing(folder: Path | None) -> Path:
    folder = location.for_a_command(folder)
    if not folder.is_dir() and folder != location.for_a_command():
        raise LabError(f"There is no folder {folder}. To make it:\n  {_command(folder, 'start')}")
    return folder


def _command(folder: Path, *arguments: str) -> str:
    """A command for this folder, which is named unless it is the default."""
    return as_typed(*arguments) if folder == location.for_a_command() else as_typed(*arguments, folder)


def _names(copies: list[Copy]) -> str:
    return ", ".join(copy.path.stem for copy in copies)
