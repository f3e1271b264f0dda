"""Saved progress: one empty file for each exercise done, in `.hooklab/done/` of the working folder.

A file either exists or does not, so neither two writers nor a kill can damage what is saved.
"""

from pathlib import Path

from helpers.workspace.location import STATE


def record(name: str, folder: Path) -> None:
    marks = folder / STATE / "done"
    marks.mkdir(parents=True, exist_ok=True)
    (marks / name).touch()


def done(folder: Path) -> set[str]:
    return {mark.name for mark in (folder / STATE / "done").glob("*")}
