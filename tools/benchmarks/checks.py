"""How long a learner waits for the verdict on a right answer: each solution's, in its lesson, in a real kernel."""

from collections.abc import Iterator
from statistics import median

from helpers.common.course_files import lessons
from tools.benchmarks import Figure
from tools.try_answers import play


def measure() -> Iterator[Figure]:
    attempts = [attempt for lesson in lessons() for attempt in play(lesson, solutions_alone=True)]
    assert all(attempt.said.startswith("Correct.") for attempt in attempts)
    yield Figure(f"The median of {len(attempts)} verdicts", median(attempt.seconds for attempt in attempts))
    for attempt in sorted(attempts, key=lambda attempt: -attempt.seconds)[:3]:
        yield Figure(f"Among the slowest: {attempt.exercise}", attempt.seconds, target="under 3 s")
