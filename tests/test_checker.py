import os
import signal
import subprocess
import sys

import pytest

from helpers import check, hint, progress, solution
from helpers.checker import catalogue, is_blank
from helpers.common.errors import LabError
from helpers.common.redaction import new_credential
from helpers.workspace import location, saved_progress
from tests.support import python, wait_until


@pytest.fixture(autouse=True)
def folder(lab, tmp_path):
    os.environ[location.FOLDER_VARIABLE] = str(tmp_path)
    return tmp_path


def test_only_a_correct_answer_is_recorded_and_it_stays_recorded(folder):
    assert [check("count_planes", answer).status for answer in (..., 5)] == ["not attempted", "wrong"]
    assert saved_progress.done(folder) == set()
    assert check("count_planes", 2137)
    assert not check("count_planes", 5)
    assert progress().text().startswith("1 of ")
    assert "00_start_here                   ●○○     next: five_words" in progress().text()


def test_blank_means_a_body_with_nothing_in_it():
    def documented(x):
        """Only a docstring."""
        ...

    assert all(map(is_blank, [..., documented, lambda: ..., lambda: None]))
    assert not any(map(is_blank, [None, 0, "", lambda: 0, lambda: "text", lambda x: x, print]))


@pytest.mark.parametrize("error", [ValueError("<b>"), SystemExit("<b>"), BaseException("<b>")])
def test_an_answer_that_raises_gets_feedback(error):
    def answer(conn_id):
        raise error

    verdict = check("never_left", answer)
    assert verdict.message.endswith(
        f"your answer raised {type(error).__name__}: <b>\nThe line was `raise error`."
    )
    assert "<b>" not in verdict._repr_html_()


def test_feedback_shows_no_generated_credential():
    assert "hooklab_" not in check("never_left", lambda conn_id: new_credential()).message


def test_the_verdict_holds_the_hints_folded_and_uses_none_up():
    html = check("never_left", lambda conn_id: 0)._repr_html_()
    assert html.count("<details><summary") == 3 and "Hint 3 of 3" in html
    assert len(hint("never_left").shown) == 1
    assert "<details" not in check("count_planes", 2137)._repr_html_()


def test_progress_of_one_lesson_names_no_other():
    assert progress(0).text() == "0 of 3 exercises done\n00_start_here                   ○○○"
    with pytest.raises(LabError, match="no lesson 77"):
        progress(77)


def test_a_check_leaves_the_lesson_alone(capsys):
    before = dict(os.environ)
    check("never_left", lambda conn_id: print(os.environ.update(AIRFLOW_CONN_MINE="x")))
    assert (dict(os.environ), capsys.readouterr().out) == (before, "")


@pytest.mark.parametrize(
    "name", [name for names in list(catalogue.by_lesson().values())[:8] for name in names]
)
def test_nonsense_is_wrong_and_never_raises(name):
    assert {check(name, answer).status for answer in (None, object(), lambda *arguments: "?")} == {"wrong"}


def test_a_mistyped_name_gets_a_suggestion():
    assert "Did you mean `count_planes`?" in check("count_plane", 1).message
    assert "name, in quotes" in check([], 1).message
    with pytest.raises(LabError, match="no exercise named"):
        solution("../checks")


def test_before_the_first_cell_a_check_says_to_run_it():
    assert "Run the lesson's first cell" in python(
        "from helpers import check; print(check('count_planes', 1))"
    )


def test_hints_come_one_at_a_time_and_end_by_naming_the_solution():
    assert [len(hint("never_left").shown) for _ in range(4)] == [1, 2, 3, 3]
    assert 'solution("never_left")' in hint("never_left").text()


def test_a_correct_answer_says_so_when_it_cannot_be_saved(folder):
    (folder / location.STATE).touch()
    verdict = check("count_planes", 2137)
    assert verdict and "could not be saved" in verdict.message


def test_progress_survives_two_writers_and_a_kill(folder):
    code = "import sys; from helpers.workspace import location, saved_progress\n"
    code += "for n in range(50_000): saved_progress.record(f'{sys.argv[1]}{n}', location.for_a_notebook())"
    writers = [subprocess.Popen([sys.executable, "-c", code, name]) for name in "ab"]
    wait_until(lambda: {"a200", "b200"} <= saved_progress.done(folder))
    for writer in writers:
        writer.send_signal(signal.SIGKILL)
        writer.wait()
    done = saved_progress.done(folder)
    for name in "ab":
        own = {mark for mark in done if mark[0] == name}
        assert own == {f"{name}{number}" for number in range(len(own))}
    assert check("count_planes", 2137) and "count_planes" in saved_progress.done(folder)
