"""`./hooklab test`: every check that CI runs. It goes on after a failure, and sums up at the end.

Usage: python tools/check_all.py [LESSON]     with a number, only that lesson and its exercises
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from helpers.common.course_files import ROOT, lessons
from helpers.common.errors import LabError
from helpers.services.postgres import find_binaries

STORED_WITH = (3, 13)  # The Python of environment.yml.
IN_CI = bool(os.environ.get("CI"))
PYTEST = ["pytest", "-q", "-rs", "-n", "auto", "--maxprocesses", "4"]
PIPELINE = "notebooks/pipeline"
RELEASED = "tests/test_released_lessons.py"
OWN_STEPS = ["--ignore", "tests/test_answers.py", "--ignore", RELEASED]

Step = tuple[str, list[str], dict[str, str]]


def needs_postgres(lesson: Path) -> bool:
    return ".postgres(" in lesson.read_text(encoding="utf-8")


def lesson_steps(title: str, chosen: list[Path], mode: str, variables: dict[str, str]) -> Iterator[Step]:
    yield f"nbval{title}", [*PYTEST, mode, *map(str, chosen)], variables
    yield f"exercises{title}", [*PYTEST, "--dist", "worksteal", *answer_tests(chosen)], variables


def answer_tests(chosen: list[Path]) -> list[str]:
    return ["tests/test_answers.py", "-k", " or ".join(path.stem for path in chosen)]


def nbval_mode(shortfalls: list[str]) -> str:
    if sys.version_info[:2] == STORED_WITH:
        return "--nbval"
    shortfalls.append(
        "Every cell ran, but outputs were not compared: they are those of environment.yml's Python."
    )
    return "--nbval-lax"


def one_lessons_steps(number: str, shortfalls: list[str]) -> Iterator[Step]:
    chosen = [path for path in lessons() if path.name[:2] == number.zfill(2)]
    if not chosen:
        sys.exit(f"There is no lesson {number!r}. Give its number, such as 08.")
    side_by_side = [
        *PYTEST,
        nbval_mode(shortfalls),
        str(chosen[0]),
        "tests/test_lessons.py",
        *answer_tests(chosen),
    ]
    yield f"{chosen[0].stem} and its exercises", side_by_side, {}


def steps(shortfalls: list[str]) -> Iterator[Step]:
    """The steps that this machine can run. What it cannot is added to `shortfalls`."""
    chosen, selection, mode = lessons(), [], nbval_mode(shortfalls)
    try:
        print(f"PostgreSQL is the one in {find_binaries()}")
    except LabError as error:
        skipped = [path for path in chosen if needs_postgres(path)]
        chosen, selection = [path for path in chosen if path not in skipped], ["-m", "not postgres"]
        shortfalls.append(
            f"Skipped {', '.join(path.stem for path in skipped)} and the PostgreSQL tests. {error}"
        )
    yield "ruff check", ["ruff", "check", "."], {}
    yield "ruff format", ["ruff", "format", "--check", "."], {}
    yield "layers", ["tools.check_layers"], {}
    yield "mypy", ["mypy"], {}
    yield "mypy on the pipeline", ["mypy", f"{PIPELINE}/dags", f"{PIPELINE}/provider"], {}
    yield "pytest", [*PYTEST, "tests", *OWN_STEPS, *selection], {}
    yield "pytest on the pipeline", ["pytest", "-q", f"{PIPELINE}/tests"], {}
    yield "released lessons", [*PYTEST, "--dist", "worksteal", RELEASED, *selection], {}
    yield from lesson_steps("", chosen, mode, {})
    if other := os.environ.get("HOOKLAB_OTHER_POSTGRES_BIN"):
        with_postgres = list(filter(needs_postgres, chosen))
        yield from lesson_steps(
            f" with the PostgreSQL in {other}", with_postgres, mode, {"HOOKLAB_POSTGRES_BIN": other}
        )


def main(lesson: str | None = None) -> None:
    shortfalls: list[str] = []
    summary, failed = [], False
    for title, command, variables in one_lessons_steps(lesson, shortfalls) if lesson else steps(shortfalls):
        print(f"\n== {title}", flush=True)
        start = time.monotonic()
        status = subprocess.run(
            [sys.executable, "-m", *command], cwd=ROOT, env=os.environ | variables
        ).returncode
        failed |= status != 0
        summary.append(f"{'FAILED' if status else 'ok':7}{title} ({time.monotonic() - start:.0f} s)")
    print("", *summary, *shortfalls, sep="\n")
    if IN_CI and shortfalls:
        sys.exit("CI must run and compare everything.")
    sys.exit(failed)


if __name__ == "__main__":
    main(*sys.argv[1:])
