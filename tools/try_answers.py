"""Plays a lesson in a kernel, and at each exercise tries the starter, other answers and the solution.

Usage: python tools/try_answers.py NUMBER [EXERCISE ...]     prints each verdict, and how long it took
"""

import os
import re
import sys
import time
import tomllib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from helpers.checker import catalogue
from helpers.common.course_files import CHECK_CALL, NOTEBOOKS, ROOT, lessons
from helpers.sandbox import scratch
from helpers.workspace.location import FOLDER_VARIABLE
from tools.kernel import Kernel
from tools.refresh import read

ANSWERS = ROOT / "tests" / "answers"
# A wrong answer that is refused with one of these may have been refused for a slip that nobody meant.
ACCIDENT = re.compile(r"raised (NameError|ImportError|ModuleNotFoundError)|could not call")
REMEMBER = "_names = dict(globals())"
RESTORE = "_ = [globals().pop(n) for n in list(globals()) if n not in _names and n[0] != '_']; globals().update(_names)"


@dataclass(frozen=True)
class Answer:
    label: str
    code: str
    verdicts: tuple[str, ...]  # How a sound verdict may begin.
    says: str = ""

    def is_judged_rightly(self, said: str) -> bool:
        is_an_accident = self.label.startswith("wrong") and not self.says and ACCIDENT.search(said)
        return said.startswith(self.verdicts) and self.says in said and not is_an_accident


@dataclass(frozen=True)
class Attempt:
    exercise: str
    answer: Answer
    said: str
    seconds: float

    def __str__(self) -> str:
        mark = "ok" if self.answer.is_judged_rightly(self.said) else f"MISJUDGED {self.answer.says!r}"
        return f"{mark} {self.exercise}, {self.answer.label}, {self.seconds:.2f} s: {self.said!r}"


def stored(kind: str, lesson: Path) -> dict[str, Any]:
    """One lesson's file from a folder of tests/answers."""
    return tomllib.loads((ANSWERS / kind / f"{lesson.name[:2]}.toml").read_text(encoding="utf-8"))


def other_answers(lesson: Path, exercise: str) -> Iterator[Answer]:
    """Those written from the lesson's text, and then those that pin down the feedback's wording."""
    from_the_text = stored("from_the_text", lesson)[exercise]
    for number, entry in enumerate(from_the_text["right"], 1):
        yield Answer(f"right {number}", entry["code"], ("Correct.",))
    for number, entry in enumerate(from_the_text["wrong"], 1):
        yield Answer(
            f"wrong {number} ({entry['breaks']})", entry["code"], ("Not yet.",), entry.get("says", "")
        )
    for number, entry in enumerate(stored("feedback", lesson)[exercise], 1):
        code, swaps = entry.get("code", catalogue.solution_code(exercise)), entry.get("swap", [])
        for old, new in zip(swaps[::2], swaps[1::2], strict=True):
            assert old in code, f"{old!r} is not in the solution of {exercise}"
            code = code.replace(old, new)
        yield Answer(
            f"feedback {number}",
            code,
            ("Not yet." if "says" in entry else "Correct.",),
            entry.get("says", ""),
        )


def play(lesson: Path, only: Collection[str] = (), *, solutions_alone: bool = False) -> Iterator[Attempt]:
    """Each attempt, as it is made. The lesson's other cells run between, and must do as their tags say."""
    variables = os.environ | {FOLDER_VARIABLE: str(scratch.new_folder())}
    with Kernel(cwd=str(NOTEBOOKS), env=variables) as kernel:
        for cell in (cell for cell in read(lesson).cells if cell.cell_type == "code"):
            if not (match := CHECK_CALL.search(cell.source)):
                (kernel.attempt if "raises-exception" in cell.metadata.get("tags", []) else kernel.run)(
                    cell.source
                )
                continue
            name, starter, call = match[1], cell.source[: match.start()], cell.source[match.start() :]
            answers = [Answer("solution", catalogue.solution_code(name), ("Correct.",))]
            if not solutions_alone:
                answers[:0] = [
                    Answer("starter", "", ("Not attempted.", "Not yet.")),
                    *other_answers(lesson, name),
                ]
            kernel.run(starter)
            for answer in answers if not only or name in only else []:
                kernel.run(f"{REMEMBER}\n{answer.code}")
                start = time.perf_counter()
                said = kernel.run(call)
                yield Attempt(name, answer, said, time.perf_counter() - start)
                if answer.label != "solution":  # Which stays, as a learner's last answer would.
                    kernel.run(RESTORE)


if __name__ == "__main__":
    for attempt in play(next(path for path in lessons() if path.name.startswith(sys.argv[1])), sys.argv[2:]):
        print(attempt, flush=True)
