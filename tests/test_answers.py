"""Tries every stored answer on its check, in a kernel that has played the lesson up to that exercise."""

import pytest

from helpers.checker import catalogue
from helpers.common.course_files import lessons
from tools.try_answers import play, stored

each_lesson = pytest.mark.parametrize("path", lessons(), ids=lambda path: path.stem)


@each_lesson
def test_checks_judge_rightly(path):
    attempts = list(play(path))
    assert [str(attempt) for attempt in attempts if not attempt.answer.is_judged_rightly(attempt.said)] == []
    for name in catalogue.by_lesson()[path.stem]:
        refusals = {
            each.said for each in attempts if each.exercise == name and each.said.startswith("Not yet.")
        }
        assert len(refusals) >= 2, f"{name} has one message for every wrong answer"


@each_lesson
def test_each_requirement_has_a_wrong_answer_and_each_exercise_two_right_ones(path):
    exercises = stored("from_the_text", path)
    assert exercises.keys() == stored("feedback", path).keys() == set(catalogue.by_lesson()[path.stem])
    for name, exercise in exercises.items():
        assert {answer["breaks"] for answer in exercise["wrong"]} == exercise["requires"].keys(), name
        assert (
            len({answer["code"].strip() for answer in exercise["right"]} - {catalogue.solution_code(name)})
            >= 2
        )
