"""Plays each lesson in a kernel, trying at every exercise the starter, other answers and the solution.

The other answers are in answers/NN.toml. One with `says` must be refused in those words; one without must pass.
"""

import os
import re
import tomllib
from pathlib import Path

import pytest

from helpers.checker import catalogue
from helpers.common.course_files import CHECK_CALL, NOTEBOOKS, lessons
from helpers.workspace import location, saved_progress
from tests.support import Kernel
from tools.refresh import read


def other_answers(path):
    return tomllib.loads(
        (Path(__file__).parent / "answers" / f"{path.name[:2]}.toml").read_text(encoding="utf-8")
    )


def code_of(answer, solution):
    """An answer is written out in `code`, or is the solution with each pair in `swap` replaced."""
    code = answer.get("code", solution)
    swaps = answer.get("swap", [])
    for old, new in zip(swaps[::2], swaps[1::2], strict=True):
        assert old in code, f"{old!r} is not in the solution"
        code = code.replace(old, new)
    return code


def faults(kernel, name, starter, call, others):
    """Whatever the check of one exercise gets wrong."""

    def verdict(code):
        kernel.run(code)
        return kernel.run(call)

    solution = catalogue.solution_code(name)
    if not (said := verdict(starter)).startswith(("Not attempted.", "Not yet.")):
        yield f"{name}: the starter got {said!r}"
    refusals = []
    for number, answer in enumerate(others, 1):
        said = verdict(code_of(answer, solution))
        if "says" in answer:
            refusals.append(said)
        if (
            not said.startswith("Not yet." if "says" in answer else "Correct.")
            or answer.get("says", "") not in said
        ):
            yield f"{name}, answer {number}: expected {answer.get('says', 'Correct.')!r}, got {said!r}"
    if len(set(refusals)) < 2:
        yield f"{name}: needs at least two wrong answers, each with its own message"
    if not (said := verdict(solution)).startswith("Correct."):
        yield f"{name}: the solution got {said!r}"


@pytest.mark.parametrize("path", lessons(), ids=lambda path: path.stem)
def test_checks_judge_rightly(path, tmp_path):
    others, found = other_answers(path), []
    assert list(others) == catalogue.by_lesson()[path.stem]
    with Kernel(cwd=str(NOTEBOOKS), env=os.environ | {location.FOLDER_VARIABLE: str(tmp_path)}) as kernel:
        for cell in read(path).cells:
            if cell.cell_type != "code":
                continue
            if match := re.search(CHECK_CALL, cell.source):
                starter, call = cell.source[: match.start()], cell.source[match.start() :]
                found += faults(kernel, match[1], starter, call, others[match[1]])
            elif "raises-exception" in cell.metadata.get("tags", []):
                kernel.attempt(cell.source)
            else:
                kernel.run(cell.source)
    assert not found, "\n".join(found)
    assert saved_progress.done(tmp_path) == set(others)
