"""Guards on the stored notebooks. nbval passes a cell that it never compares, so none may be like that."""

import re
import sys
from collections import Counter

import nbformat
import pytest

from helpers.checker import catalogue
from helpers.common.course_files import CHECK_CALL, NOTEBOOKS, PACKAGE, ROOT, lessons
from tools.kernel import text_of
from tools.refresh import read

ESCAPES = re.compile(r"nbval|PYTEST_VALIDATE|skip-execution", re.IGNORECASE)
each_lesson = pytest.mark.parametrize("path", lessons(), ids=lambda path: path.stem)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def title_of(path):
    return read(path).cells[0].source.splitlines()[0].removeprefix("# ")


def not_compared(notebook):
    """The code cells that nbval would skip, or run without comparing."""
    return [
        cell.source
        for number, cell in enumerate(code_cells(notebook), 1)
        if cell.execution_count != number or ESCAPES.search(cell.source + str(cell.metadata))
    ]


@each_lesson
def test_every_cell_is_compared(path):
    assert not_compared(read(path)) == []


@pytest.mark.parametrize(
    "cell",
    [
        {"source": "1", "execution_count": None},
        {"source": "# NBVAL_IGNORE_OUTPUT\n1", "execution_count": 1},
        {"source": "1", "execution_count": 1, "metadata": {"tags": ["nbval-skip"]}},
    ],
)
def test_the_guard_catches_a_cell_that_is_not_compared(cell):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(**cell)])
    assert not_compared(notebook) == [cell["source"]]


@each_lesson
def test_exactly_the_cells_marked_as_raising_raise(path):
    for cell in code_cells(read(path)):
        raised = any(output.output_type == "error" for output in cell.outputs)
        assert raised == ("raises-exception" in cell.metadata.get("tags", [])), cell.source


@each_lesson
def test_outputs_hold_no_accident(path):
    for cell in code_cells(read(path)):
        stored = str(cell.outputs)
        assert not [
            place for place in (str(ROOT / "data"), sys.prefix + "/", "site-packages") if place in stored
        ]
        assert len(text_of(cell.outputs).splitlines()) <= 45, cell.source


@each_lesson
def test_a_lesson_starts_the_lab_first_and_links_to_the_next(path):
    notebook = read(path)
    assert "start_lab()" in code_cells(notebook)[0].source
    assert re.search(r"[Aa]bout \d+ minutes", notebook.cells[0].source)
    for following in lessons()[lessons().index(path) + 1 :][:1]:
        assert f"[{title_of(following)}]({following.name})" in notebook.cells[-1].source


@each_lesson
def test_the_readme_and_the_map_list_the_lesson(path):
    minutes = re.search(r"[Aa]bout (\d+) minutes", read(path).cells[0].source)[1]
    row = f"| [{title_of(path)}](notebooks/{path.name}) | {minutes} |"
    assert row in (ROOT / "README.md").read_text(encoding="utf-8")
    assert path == lessons()[0] or f"]({path.name})" in lessons()[0].read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_links_in_the_docs_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https://)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@each_lesson
def test_links_lead_to_files_that_the_learner_has(path):
    prose = "\n".join(cell.source for cell in read(path).cells if cell.cell_type == "markdown")
    for target in re.findall(r"\]\((?!https://)([^)#]+)", prose):
        assert (NOTEBOOKS / target).exists() and ".." not in target, target


def test_exercise_names_are_unique():
    counts = Counter(name for names in catalogue.by_lesson().values() for name in names)
    assert [name for name, count in counts.items() if count > 1] == []


@each_lesson
def test_each_exercise_has_hints_and_a_solution_file(path):
    names = catalogue.by_lesson()[path.stem]
    solutions = PACKAGE / "exercises" / f"lesson_{path.name[:2]}" / "solutions"
    assert len(names) >= 2
    assert names == CHECK_CALL.findall("\n".join(cell.source for cell in code_cells(read(path))))
    assert {file.stem for file in solutions.glob("*.py")} == set(names)
    assert all(len(catalogue.find(name).hints) >= 2 for name in names)
