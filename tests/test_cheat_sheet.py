"""Runs each snippet of docs/cheat-sheet.md by itself, against the lab's services."""

import json
import re
import subprocess

import pytest
from airflow.sdk.exceptions import AirflowNotFoundException

from helpers import run_dag
from helpers.common.course_files import ROOT

PAGE = (ROOT / "docs" / "cheat-sheet.md").read_text(encoding="utf-8")
SNIPPETS = [
    (section.partition("\n")[0], code)
    for section in PAGE.split("\n## ")
    for code in re.findall(r"^```\w*\n(.*?)^```", section, re.MULTILINE | re.DOTALL)
]
CODE = dict(SNIPPETS)


def run(heading):
    """The names that a snippet defines."""
    names = {"__name__": "snippet"}
    exec(CODE[heading], names)
    return names


def test_each_snippet_has_a_test_here_and_needs_nothing_from_the_course():
    for heading, code in SNIPPETS:
        assert "test_" + heading.lower().replace(" ", "_") in globals()
        assert "helpers" not in code
    assert len(CODE) == len(SNIPPETS) == PAGE.count("```") // 2


def test_define_a_connection(lab):
    shell = subprocess.run(["bash", "-ec", CODE["Define a connection"]], capture_output=True, text=True)
    assert shell.returncode == 0, shell.stderr
    (stored,) = json.loads(shell.stdout.splitlines()[-1])
    assert (stored["conn_id"], stored["host"], stored["schema"]) == ("shop_stored", "db.example.com", "shop")


@pytest.mark.postgres
def test_query_and_write(lab):
    lab.postgres("warehouse")
    for _ in range(2):
        names = run("Query and write")
        assert (names["total"], names["rows"]) == (645, [("JFK", 304)])
        assert names["frame"].to_dict("list") == {"origin": ["EWR"], "flights": [341]}


def test_s3_and_http(lab):
    lab.weather_api("weather")
    with pytest.raises(AirflowNotFoundException, match="lake"):
        run("S3 and HTTP")
    lab.s3("lake").deliver("2013-02-08")
    names = run("S3 and HTTP")
    assert names["keys"] == ["weather/2013-02-08.json"]
    assert json.loads(names["text"])["total"] == 72


def test_in_a_dag(lab):
    lab.s3("lake").deliver("2013-02-08")
    assert run_dag(run("In a DAG")["count_flights"](), "2013-02-08").xcom["count"] == 930


def test_your_own_hook(lab):
    hook = run("Your own hook")["WeatherHook"]()
    lab.weather_api("weather")
    assert hook.get("weather", start="2013-02-08", end="2013-02-09")["total"] == 144


def test_test(lab, monkeypatch, tmp_path):
    names = run("Test")
    assert [name for name in names if name.startswith("test_")] == [
        "test_with_a_real_file",
        "test_with_no_server",
    ]
    names["test_with_a_real_file"](monkeypatch, tmp_path)
    names["test_with_no_server"]()
