import json
import shutil

import pytest
from click.testing import CliRunner

from helpers import course_files, workspace
from helpers.cli import main

FIRST, SECOND = "00_start_here.ipynb", "01_connection_fields.ipynb"


@pytest.fixture
def release(tmp_path, monkeypatch):
    """A copy of the course that a test may change, as a newer release would."""
    copy = shutil.copytree(course_files.NOTEBOOKS, tmp_path / "release")
    monkeypatch.setattr(course_files, "NOTEBOOKS", copy)
    monkeypatch.setattr(workspace, "NOTEBOOKS", copy)
    return copy


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "mon cours é"


@pytest.fixture
def served(monkeypatch):
    calls = []
    monkeypatch.setattr("helpers.jupyter.serve", lambda *arguments: calls.append(arguments))
    return calls


def hooklab(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    return result.exit_code, result.output


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def test_lessons_are_copied_without_outputs(folder):
    assert workspace.fill(folder) == (workspace.items(), [])
    cells = [
        cell for cell in json.loads((folder / FIRST).read_bytes())["cells"] if cell["cell_type"] == "code"
    ]
    assert cells and all(cell["outputs"] == [] and cell["execution_count"] is None for cell in cells)
    assert (folder / "pipeline" / "dags" / "daily_flights.py").exists()
    assert not list(folder.rglob("__pycache__"))


def test_a_newer_release_leaves_edits_and_progress_whole(release, folder, served):
    workspace.fill(folder)
    (folder / FIRST).write_text("my work")
    (folder / "pipeline" / "README.md").write_text("my notes")
    (folder / ".hooklab" / "done").mkdir()
    for name in ("count_planes", "an_exercise_since_removed"):
        (folder / ".hooklab" / "done" / name).touch()
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    edit(release / FIRST, "Five words", "Six words")
    edit(release / SECOND, '"execution_count": 1,', '"execution_count": 99,')
    (release / "pipeline" / "README.md").write_text("newer")
    shutil.copy(release / SECOND, release / "99_new.ipynb")

    _, said = hooklab("start", folder)
    assert "Added: 99_new.ipynb\n" in said
    assert f"newer version: {FIRST}, pipeline\n" in said
    assert {path: path.read_bytes() for path in before} == before
    assert hooklab("progress", folder)[1].startswith("1 of ")


@pytest.mark.parametrize("name", ["0", "00", "00_start_here", FIRST, f"my-course/{FIRST}"])
def test_reset_keeps_every_old_copy(release, folder, name):
    workspace.fill(folder)
    edit(release / FIRST, "Five words", "Six words")
    for work in ("first", "second"):
        (folder / FIRST).write_text(work)
        assert hooklab("reset", name, folder)[0] == 0
    assert [path.read_text() for path in sorted(folder.glob("*.old-*"))] == ["first", "second"]
    assert b"Six words" in (folder / FIRST).read_bytes()
    assert workspace.fill(folder) == ([], [])


def test_mistakes_get_a_message(folder):
    assert "There is no folder" in hooklab("progress", folder)[1]
    workspace.fill(folder)
    assert hooklab("reset", "77", folder) == (
        1,
        "Error: There is no lesson 77. Give its number, from 00 to 18.\n",
    )
    assert "course's own lessons" in hooklab("reset", "00", course_files.NOTEBOOKS)[1]


def test_progress_made_in_the_originals_can_be_read(release):
    (release / ".hooklab" / "done").mkdir(parents=True, exist_ok=True)
    (release / ".hooklab" / "done" / "count_planes").touch()
    assert "00_start_here                   ●" in hooklab("progress", release)[1]


def test_what_follows_two_dashes_goes_to_jupyter(folder, served, monkeypatch):
    hooklab("start", folder, "--", "--port", "9000")
    monkeypatch.chdir(folder)
    hooklab("start", "--", "--no-browser")
    hooklab()
    assert served == [(folder, ["--port", "9000"]), (folder, ["--no-browser"]), (folder, [])]
