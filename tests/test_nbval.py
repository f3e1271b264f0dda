"""Shows that the notebook tests can fail, and that refreshing outputs touches only what changed."""

import os
import shutil
import subprocess
import sys

import pytest
from nbformat import v4

from helpers.common.course_files import ROOT
from tools.refresh import merge

LESSON = "notebooks/00_start_here.ipynb"


def nbval_after(root, name, old, new):
    """nbval's report on lesson 00, in a copy of the project with one change."""
    for folder in ("helpers", "data", "tools", "notebooks"):
        shutil.copytree(ROOT / folder, root / folder)
    shutil.copy(ROOT / "pyproject.toml", root)
    text = (root / name).read_text(encoding="utf-8")
    assert old in text
    (root / name).write_text(text.replace(old, new, 1), encoding="utf-8")
    command = [sys.executable, "-m", "pytest", "-q", "--nbval", LESSON]
    return subprocess.run(
        command, cwd=root, env=os.environ | {"PYTHONPATH": str(root)}, capture_output=True, text=True
    )


@pytest.mark.parametrize(
    ("name", "old", "new", "cell"),
    [
        ("data/flights.csv", "\n2013-02-08,", "\n2013-02-07,", "GROUP BY flight_date"),
        ("helpers/checker/results.py", "another hint", "one more hint", 'hint("count_planes")'),
        (LESSON, '"evalue": "The conn_id', '"evalue": "A conn_id', "flihgts"),
    ],
    ids=["a data value", "a helper's output", "an expected error"],
)
def test_nbval_fails_in_the_one_cell_that_changed(tmp_path, name, old, new, cell):
    result = nbval_after(tmp_path, name, old, new)
    assert result.returncode == 1
    assert "1 failed" in result.stdout.splitlines()[-1]
    assert "Cell outputs differ" in result.stdout and cell in result.stdout


def printing(*texts):
    cells = [
        v4.new_code_cell(outputs=[v4.new_output("stream", text=text)], execution_count=1) for text in texts
    ]
    return v4.new_notebook(cells=cells)


def test_refresh_keeps_a_cell_whose_sanitized_output_is_the_same():
    stored = printing("at 127.0.0.1:4000", "4000 rows")
    assert merge(stored, printing("at 127.0.0.1:5000", "5000 rows")) == 1
    assert [cell.outputs[0].text for cell in stored.cells] == ["at 127.0.0.1:4000", "5000 rows"]
