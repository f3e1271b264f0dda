"""The working folder, through the commands that a learner types."""

import os
import shutil
import subprocess
import sys

import nbformat
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from helpers.cli import main
from helpers.common import course_files
from helpers.workspace.cells import carried_over, version_of
from helpers.workspace.copy import State
from helpers.workspace.location import FOLDER_VARIABLE
from helpers.workspace.working_folder import copies_in
from tests.support import released_folder

FIRST, SECOND = "00_start_here.ipynb", "01_connection_fields.ipynb"
ANSWER = 'planes = 2137\n\ncheck("count_planes", planes)'


@pytest.fixture
def release(tmp_path, monkeypatch):
    """A copy of the course that a test may change, as a newer release would."""
    copy = shutil.copytree(course_files.NOTEBOOKS, tmp_path / "release")
    monkeypatch.setattr(course_files, "NOTEBOOKS", copy)
    return copy


@pytest.fixture(autouse=True)
def served(monkeypatch):
    calls = []
    monkeypatch.delenv(FOLDER_VARIABLE)
    monkeypatch.setattr("helpers.cli.jupyter.serve", lambda *arguments: calls.append(arguments))
    return calls


@pytest.fixture
def folder(tmp_path, release, served):
    """A working folder that has been started once."""
    hooklab("start", tmp_path / "mon cours é")
    served.clear()
    return tmp_path / "mon cours é"


def hooklab(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False).output


def cells(path):
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    return notebook.cells


def sources(path):
    return [cell.source for cell in cells(path)]


def change(path, how):
    """Change a notebook's cells, and save it as Jupyter does."""
    notebook = nbformat.read(path, 4)
    how(notebook.cells)
    nbformat.write(notebook, path)


def replace(path, old, new):
    def in_the_first_that_has_it(cells):
        cell = next(cell for cell in cells if old in cell.source)
        cell.source = cell.source.replace(old, new)

    change(path, in_the_first_that_has_it)


def answer(path):
    replace(path, "planes = ...", "planes = 2137")


def correct(release):
    replace(release / FIRST, "Five words", "Six words")


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def states(folder):
    return {copy.state() for copy in copies_in(folder)}


def test_lessons_are_copied_without_outputs(release, folder):
    assert sources(folder / FIRST) == sources(release / FIRST)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells(folder / FIRST))
    assert (folder / "pipeline" / "dags" / "daily_flights.py").exists()
    assert not list(folder.rglob("__pycache__"))


def test_a_start_with_nothing_new_changes_nothing_but_what_is_missing(folder):
    answer(folder / FIRST)
    (folder / "pipeline" / "README.md").write_text("my notes")
    before = contents(folder)
    (folder / "pipeline" / "pytest.ini").unlink()
    (folder / SECOND).unlink()
    assert "Added: 01_connection_fields\nOpening" in hooklab("start", folder)
    assert contents(folder) == before


def test_a_copy_that_was_only_run_is_brought_up_to_date_with_its_outputs(release, folder):
    def run(cells):
        cells[1].outputs = [new_output("stream", text="my output")]
        cells.append(new_code_cell())

    change(folder / FIRST, run)
    correct(release)
    (release / "pipeline" / "README.md").write_text("newer")
    (release / "pipeline" / "pytest.ini").unlink()
    (folder / "pipeline" / "mine.py").write_text("mine")
    assert "Brought up to date: 00_start_here, pipeline\n" in hooklab("start", folder)
    assert sources(folder / FIRST) == [*sources(release / FIRST), ""]
    assert cells(folder / FIRST)[1].outputs[0].text == "my output"
    assert (folder / "pipeline" / "README.md").read_text() == "newer"
    assert (folder / "pipeline" / "mine.py").exists()
    assert not (folder / "pipeline" / "pytest.ini").exists()
    assert not list(folder.glob("*.old-*"))


def test_a_start_leaves_edits_and_progress_whole(release, folder):
    answer(folder / FIRST)
    (folder / "pipeline" / "README.md").write_text("my notes")
    (folder / ".hooklab" / "done").mkdir()
    for name in ("count_planes", "an_exercise_since_removed"):
        (folder / ".hooklab" / "done" / name).touch()
    before = contents(folder)
    correct(release)
    (release / "pipeline" / "pytest.ini").write_text("newer")
    assert "newer version: 00_start_here, pipeline\n" in hooklab("start", folder)
    assert contents(folder) == before
    assert hooklab("progress", folder).startswith("1 of ")


def test_update_carries_answers_notes_and_edits_over_and_keeps_the_old_copy(release, folder):
    answer(folder / FIRST)
    change(folder / FIRST, lambda cells: cells.insert(3, new_markdown_cell("my note")))
    replace(folder / FIRST, "flihgts", "my-experiment")
    replace(folder / FIRST, "print(connection.host)", "print('```', connection.port)")
    mine = (folder / FIRST).read_bytes()
    correct(release)
    replace(release / FIRST, "planes = ...", "planes = ...  # A number.")
    replace(release / FIRST, "print(connection.host)", "print(connection.schema)")
    change(release / FIRST, lambda cells: cells.insert(1, new_markdown_cell("A new paragraph.")))

    assert "Your old copy is 00_start_here.old-1.ipynb" in hooklab("update", folder)
    assert (folder / "00_start_here.old-1.ipynb").read_bytes() == mine
    new, now = sources(release / FIRST), sources(folder / FIRST)
    assert [source for source in now if source not in new] == [
        "my note",
        "*This update changed the cell above. You had edited it to read:*\n\n````python\n"
        + new[5].replace("connection.schema", "'```', connection.port")
        + "\n````",
        new[7].replace("flihgts", "my-experiment"),
        ANSWER,
    ]
    assert [source for source in new if source not in now] == [new[7], new[9]]
    assert now[now.index("my note") - 1] == new[3]
    assert hooklab("update", folder) == "No copy needed an update.\n"


def test_update_finds_the_cells_of_a_notebook_whose_editor_changed_their_ids(release, folder):
    answer(folder / FIRST)
    change(folder / FIRST, lambda cells: [cell.update(id=f"n{n}") for n, cell in enumerate(cells)])
    correct(release)
    hooklab("update", folder)
    assert sources(folder / FIRST) == [
        ANSWER if "planes = ..." in source else source for source in sources(release / FIRST)
    ]


@given(st.data())
def test_no_edit_is_lost_and_no_correction_is_left_out(data):
    def edited(cells, mark):
        result = []
        for number, cell in enumerate(cells):
            action = data.draw(st.sampled_from(["keep", "keep", "edit", "delete", "add"]))
            if action != "delete":
                result.append(cell | {"source": cell["source"] + mark * (action == "edit")})
            if action == "add":
                result.append(new_code_cell(f"added {number}{mark}"))
        return result

    old = [new_code_cell(f"cell {number}") for number in range(6)]
    theirs, new = data.draw(st.permutations(edited(old, " by them"))), edited(old, " by us")
    result = carried_over(theirs, version_of(old), new)
    text = "\n".join(cell["source"] for cell in result)
    assert all(cell["source"] in text for cell in theirs if "by them" in cell["source"])
    assert all(cell in result for cell in new if "by us" in cell["source"])
    assert len({cell["id"] for cell in result}) == len(result)


def test_update_of_an_edited_folder_keeps_all_of_the_old_one(release, folder):
    for name in ("README.md", "pytest.ini", "mine.py"):
        (folder / "pipeline" / name).write_text("mine")
    before = contents(folder / "pipeline")
    (release / "pipeline" / "README.md").write_text("newer")
    hooklab("update", folder)
    assert contents(folder / "pipeline.old-1") == before
    now = [(folder / "pipeline" / name).read_text() for name in ("README.md", "pytest.ini", "mine.py")]
    assert now == ["newer", "mine", "mine"]


@pytest.mark.parametrize("command", [["update"], ["reset", "00"]], ids=" ".join)
def test_an_open_tab_that_overwrites_the_new_version_loses_neither(release, folder, command):
    replace(folder / FIRST, "planes = ...", "planes = 2")
    tab = (folder / FIRST).read_text(encoding="utf-8").replace("planes = 2", "planes = 2137")
    correct(release)
    assert "choose Overwrite" in hooklab(*command, folder)
    (folder / FIRST).write_text(tab, encoding="utf-8")
    assert "newer version: 00_start_here\n" in hooklab("start", folder)
    hooklab(*command, folder)
    assert "Six words" in "".join(sources(folder / FIRST))
    assert ANSWER in sources(folder / "00_start_here.old-2.ipynb")
    assert (ANSWER in sources(folder / FIRST)) == (command == ["update"])


@pytest.mark.parametrize("damage", [b"", b"<<<<<<< HEAD", b"[]", b'{"cells": 1}', b"\xff\xfe\x00"])
def test_a_damaged_copy_is_named_and_left_alone(release, folder, damage):
    (folder / FIRST).write_bytes(damage)
    correct(release)
    assert f"{FIRST} is damaged" in hooklab("update", folder)
    assert (folder / FIRST).read_bytes() == damage


def test_a_copy_saved_on_windows_is_not_taken_for_edited(release, folder):
    for path in (folder / FIRST, folder / "pipeline" / "pytest.ini"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    (folder / FIRST).write_bytes(b"\xef\xbb\xbf" + (folder / FIRST).read_bytes().replace(b'\\n"', b'\\r\\n"'))
    correct(release)
    (release / "pipeline" / "README.md").write_text("newer")
    assert "Brought up to date: 00_start_here, pipeline\n" in hooklab("start", folder)


def test_an_unedited_folder_of_format_1_becomes_todays(tmp_path, folder):
    old = released_folder(tmp_path)
    hooklab("start", old)
    assert states(old) == {State.CURRENT}
    for lesson in course_files.lessons():
        assert sources(old / lesson.name) == sources(lesson)
    assert contents(old / "pipeline") == contents(folder / "pipeline")
    assert not list(old.glob("*.old-*"))


def test_every_answer_in_a_folder_of_format_1_is_carried_over(tmp_path):
    def answered(sources):
        return [source for source in sources if source.startswith("# My answer")]

    def answer_all(cells):
        for cell in cells:
            if cell.cell_type == "code" and "\ncheck(" in cell.source:
                cell.source = "# My answer\n" + cell.source

    old = released_folder(tmp_path)
    for path in old.glob("*.ipynb"):
        change(path, answer_all)
    before = {path.name: sources(path) for path in old.glob("*.ipynb")}
    assert sum(len(answered(lesson)) for lesson in before.values()) == 71
    hooklab("start", old)
    assert {name: sources(old / name) for name in before} == before
    hooklab("update", old)
    assert states(old) == {State.CURRENT}
    for name, was in before.items():
        now, todays = sources(old / name), sources(course_files.NOTEBOOKS / name)
        assert answered(now) == answered(was)
        assert len(now) == len(todays)
        assert [source for source in now if source not in todays] == answered(was)


@pytest.mark.parametrize("name", ["0", "00", "00_start_here", FIRST, f"my-course/{FIRST}"])
def test_reset_keeps_every_old_copy(release, folder, name):
    correct(release)
    for work in ("first", "second"):
        (folder / FIRST).write_text(work)
        hooklab("reset", name, folder)
    assert [path.read_text() for path in sorted(folder.glob("*.old-*"))] == ["first", "second"]
    assert sources(folder / FIRST) == sources(release / FIRST)
    assert states(folder) == {State.CURRENT}


def test_reset_of_a_path_resets_the_copy_at_that_path(folder):
    hooklab("reset", folder / FIRST)
    assert (folder / "00_start_here.old-1.ipynb").exists()


@pytest.mark.parametrize("name", [".", "", "..", "/", "./", ".ipynb", "77", "000", "start_here"])
def test_reset_refuses_what_names_no_lesson(folder, name):
    before = contents(folder)
    assert f"There is no lesson {name!r}" in hooklab("reset", name, folder)
    assert contents(folder) == before


def test_the_originals_are_never_a_working_folder(release):
    (release / ".hooklab" / "done").mkdir(parents=True, exist_ok=True)
    (release / ".hooklab" / "done" / "count_planes").touch()
    assert "00_start_here                   ●" in hooklab("progress", release)
    for command in (["reset", "00"], ["update"], ["start"]):
        assert "course's own lessons" in hooklab(*command, release)


@pytest.mark.parametrize("program", ["./hooklab", "hooklab", "bin/hooklab", "python -m helpers"])
def test_printed_commands_run_as_printed(tmp_path, program):
    def shell(line):
        result = subprocess.run(line, shell=True, cwd=tmp_path, env=variables, capture_output=True, text=True)
        return result.stdout + result.stderr

    commands = os.path.dirname(sys.executable)
    (tmp_path / "bin").symlink_to(commands)
    (tmp_path / "hooklab").write_text(
        f'#!/bin/sh\nHOOKLAB_COMMAND=$0 exec "{sys.executable}" -m helpers "$@"'
    )
    (tmp_path / "hooklab").chmod(0o755)
    variables = os.environ | {"PATH": os.defpath if "/" in program else commands}
    old = released_folder(tmp_path).rename(tmp_path / "it's $mine")
    printed = shell(rf"{program} reset 00 it\'s\ \$mine").splitlines()[-1]
    assert "Your old copy is 00_start_here.old-2.ipynb" in shell(printed)
    assert (old / "00_start_here.old-2.ipynb").exists()
    assert "Copy the lessons" in shell(shell(f"{program} progress nowhere").splitlines()[-1] + " --help")
    assert "Commands:" in shell(shell(f"{program} nonsense").split("'")[1])


def test_what_follows_two_dashes_goes_to_jupyter(folder, served, monkeypatch):
    hooklab("start", folder, "--", "--port", "9000")
    monkeypatch.chdir(folder)
    hooklab("start", "--", "--no-browser")
    hooklab()
    assert served == [(folder, ["--port", "9000"]), (folder, ["--no-browser"]), (folder, [])]
