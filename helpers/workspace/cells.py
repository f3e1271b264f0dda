"""Carries a learner's work from their copy of a lesson into the lesson's new version, cell by cell."""

import re
from collections import defaultdict
from typing import Any
from uuid import uuid4

from helpers.common.course_files import CHECK_CALL
from helpers.workspace.copy import Version, fingerprint

Cell = dict[str, Any]  # As a notebook's JSON has it.

NOTE = "*This update changed the cell above. You had edited it to read:*"


def source_of(cell: Cell) -> str:
    return "".join(cell["source"])


def fingerprint_of(cell: Cell) -> str:
    """Of the cell's kind and text. Running a cell does not change it."""
    return fingerprint(f"{cell['cell_type']}\n{source_of(cell).strip()}".encode(errors="replace"))


def version_of(cells: list[Cell]) -> Version:
    return {cell["id"]: fingerprint_of(cell) for cell in cells}


def carried_over(theirs: list[Cell], began_as: Version, new: list[Cell]) -> list[Cell]:
    """The `new` cells, with the learner's answers and edits in their places and their own cells between."""
    new_version = version_of(new)
    matched: dict[str, Cell] = {}
    added_after: dict[str | None, list[Cell]] = defaultdict(list)
    previous = None
    for cell, cell_id in zip(theirs, _course_ids(theirs, began_as, new), strict=True):
        if cell_id in new_version:
            matched[cell_id], previous = cell, cell_id
        elif cell_id is None or fingerprint_of(cell) != began_as[cell_id]:
            added_after[previous].append(cell | {"id": _new_id()})
    result = added_after[None]
    for cell in new:
        cell_id = cell["id"]
        result += _merged(matched[cell_id], began_as.get(cell_id), cell) if cell_id in matched else [cell]
        result += added_after[cell_id]
    return result


def _course_ids(theirs: list[Cell], began_as: Version, new: list[Cell]) -> list[str | None]:
    """Which of the course's cells each of the learner's is, or None for one of their own.

    Ids come first. Pasting a cell, and some editors, change them, so text and exercise names come next.
    """
    new_version = version_of(new)
    clues = (
        (lambda cell: cell.get("id"), {cell_id: cell_id for cell_id in began_as | new_version}),
        (fingerprint_of, began_as),
        (fingerprint_of, new_version),
        (_exercise_of, {cell["id"]: name for cell in new if (name := _exercise_of(cell))}),
    )
    found: list[str | None] = [None] * len(theirs)
    for clue_of, known in clues:
        for position, cell in enumerate(theirs):
            if found[position] is None:
                clue = clue_of(cell)
                fitting = (cell_id for cell_id in known if known[cell_id] == clue and cell_id not in found)
                found[position] = next(fitting, None)
    return found


def _merged(theirs: Cell, began_as: str | None, new: Cell) -> list[Cell]:
    """What stands in the place of one of the course's cells."""
    is_edited = fingerprint_of(theirs) not in (began_as, fingerprint_of(new))
    is_corrected = fingerprint_of(new) != began_as
    if is_corrected and fingerprint_of(theirs) == began_as:
        return [new]
    if is_corrected and is_edited and not _exercise_of(new):
        return [new, _quoted(theirs)]
    return [theirs | {"id": new["id"], "metadata": new["metadata"] | theirs.get("metadata", {})}]


def _quoted(cell: Cell) -> Cell:
    """The learner's text where they can read it, and where running the lesson does not run it."""
    text = source_of(cell)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    language = "python" if cell["cell_type"] == "code" else ""
    source = f"{NOTE}\n\n{fence}{language}\n{text}\n{fence}"
    return {"cell_type": "markdown", "id": _new_id(), "metadata": {}, "source": source}


def _exercise_of(cell: Cell) -> str | None:
    match = CHECK_CALL.search(source_of(cell)) if cell["cell_type"] == "code" else None
    return match[1] if match else None


def _new_id() -> str:
    return uuid4().hex[:12]
