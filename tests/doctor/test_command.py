"""`hooklab doctor`, on files as people save them and as Airflow exports them."""

import json
import os
import subprocess
import sys

import pytest
from airflow import models
from airflow.cli.cli_parser import get_parser
from airflow.utils.session import create_session
from click.testing import CliRunner

from helpers.doctor.command import doctor
from helpers.doctor.sources import MOST_BYTES
from tests.doctor.fresh_cases import DB, JSON, URI
from tests.doctor.shown import filled

BROKEN = URI.replace("tulip", "tulip/zebra")
ENV = f"AIRFLOW_CONN_A={URI}\nAIRFLOW_CONN_B='{JSON}'\nAIRFLOW_CONN_C={BROKEN}\n"


def run(*arguments, stdin=None):
    result = CliRunner().invoke(doctor, [*map(str, arguments)], input=stdin, catch_exceptions=False)
    assert "--show-secrets" in arguments or not any(word in result.output for word in ("tulip", "zebra"))
    return result


def codes_by_name(result):
    return {c["name"]: [p["code"] for p in c["problems"]] for c in json.loads(result.stdout)["connections"]}


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("stdin", "status"),
    [
        (URI, 0),
        (f"\ufeff{JSON}\r\n", 0),
        ("mysql://db", 0),
        (BROKEN, 1),
        (f"AIRFLOW_CONN_A={URI}\n", 1),
        (" \n", 2),
    ],
)
def test_standard_input(stdin, status):
    assert run(stdin=stdin).exit_code == run("-", "--json", stdin=stdin).exit_code == status


def test_secrets_are_printed_only_on_request():
    assert json.loads(run("--json", stdin=BROKEN).stdout)["connections"][0]["fixed"] == DB | {
        "password": "***"
    }
    assert '"password": "tulip/zebra"' in run("--show-secrets", stdin=BROKEN).stdout
    assert '"password": "tulip/zebra"' in run("--show-secrets", "--json", stdin=BROKEN).stdout


def test_text_for_several_connections(saved):
    lines = run(saved(".env", ENV)).stdout.splitlines()
    assert lines[:3] == [
        "AIRFLOW_CONN_A: no problems found.",
        "AIRFLOW_CONN_B: no problems found.",
        "AIRFLOW_CONN_C:",
    ]
    assert lines[-1].startswith("3 connections, 1 error, 0 hints.")


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + ENV,
        ENV.replace("\n", "\r\n"),
        "# Connections\n\n" + ENV.replace("\n", " # note\n"),
        ENV.replace("AIRFLOW_CONN", "export AIRFLOW_CONN"),
        f"DATABASE_URL={BROKEN}\nnot a variable\n#AIRFLOW_CONN_D=x\n{ENV}AIRFLOW__CORE__X=1",
        ENV.replace(JSON, json.dumps(DB, indent=2)),
        ENV.replace(URI, f'"{URI}"'),
    ],
)
def test_an_env_file_as_people_save_it(saved, content):
    clean = run(saved("clean.env", ENV), "--json")
    assert codes_by_name(clean) == {
        "AIRFLOW_CONN_A": [],
        "AIRFLOW_CONN_B": [],
        "AIRFLOW_CONN_C": ["reserved-character"],
    }
    assert run(saved(".env.local", content), "--json").stdout == clean.stdout
    assert run("--json", stdin=content).stdout == clean.stdout


@pytest.mark.parametrize(
    ("name", "content", "found"),
    [
        (
            ".env",
            "PW=tulip\nAIRFLOW_CONN_A=" + URI.replace("tulip", "${PW}"),
            {"AIRFLOW_CONN_A": ["placeholder"]},
        ),
        (".env", f'AIRFLOW_CONN_A="{JSON}"', {"AIRFLOW_CONN_A": ["env-line"]}),
        (".env", f'OTHER="open\nAIRFLOW_CONN_A="{URI}"', {"AIRFLOW_CONN_A": ["env-line"]}),
        (".env", "AIRFLOW_CONN_A=" + json.dumps(DB, indent=1), {"AIRFLOW_CONN_A": ["json-syntax"]}),
        (".env", "AIRFLOW_CONN_A=", {"AIRFLOW_CONN_A": ["empty"]}),
        (".env", f"AIRFLOW_CONN_a={URI}", {"AIRFLOW_CONN_a": ["variable-name"]}),
        (".env", f"AIRFLOW_CONN_A={BROKEN}\nAIRFLOW_CONN_A={URI}", {"AIRFLOW_CONN_A": ["repeated-name"]}),
        (".env", "AIRFLOW_CONN_A=" + URI.replace("tulip", "tulip$zebra"), {"AIRFLOW_CONN_A": ["env-dollar"]}),
        (".env", f"shop={URI}\nDEBUG=1\nhttp_proxy=http://proxy/x", {"shop": []}),
        (".env", f'shop={URI}\nlake="aws://\n', {"shop": [], "lake": ["env-line"]}),
        (".env", f"shop={URI}\nother=my_db:/etl:tulip@db", {"shop": [], "other": ["type-missing"]}),
        ("one.txt", BROKEN, {"one.txt": ["reserved-character"]}),
        ("one.json", JSON[:-1] + ",}", {"one.json": ["json-syntax"]}),
        ("all.json", json.dumps({"db": URI, "host": DB | {"conn_id": "host"}}), {"db": [], "host": []}),
        ("all.json", f'{{"a": {JSON}, "a": {JSON.replace("6432", "1")}}}', {"a": ["repeated-name"]}),
        ("all.yml", f"a: &a {JSON}\nb: {{<<: *a, extra_dejson: {{sslmode: require}}}}", {"a": [], "b": []}),
        ("all.yaml", f"{URI}: {URI}", {"postgres://***@pg.example.org:6432/sales": []}),
    ],
)
def test_problems_in_a_file(saved, name, content, found):
    assert codes_by_name(run(saved(name, content), "--json")) == found


def test_yaml_keeps_the_spelling_of_an_unquoted_password(saved):
    result = run(saved("a.yaml", "a:\n  conn_type: generic\n  password: 0123\n"), "--json", "--show-secrets")
    assert codes_by_name(result) == {"a": ["yaml-value"]}
    assert json.loads(result.stdout)["connections"][0]["fixed"]["password"] == "0123"


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("name", "content", "says"),
    [
        (".env", "", "no connection"),
        (".env", f"DEBUG=1\nDATABASE_URL={URI}\n", "no connection"),
        ("a.json", '{"name": "package", "scripts": {"test": "x"}}', "no connection"),
        ("a.json", "[1]", "no connection"),
        ("a.json", '{"a": {"password": "tulip",\n}', "line "),
        ("a.json", "[" * 100_000, "JSON|too deep"),
        ("a.yaml", "a:\n  password: *tulip\n", "line 2"),
        ("a.yaml", "a:\n  password: !tulip x\n", "line 2"),
        ("a.yaml", "a:\n  password: !!int tulip\n", "YAML"),
        ("a.yaml", "[" * 100_000, "Cannot read"),
        ("a.yaml", "[" * 60 + "]" * 60, "too deeply"),
        ("a.yaml", "a: &a [*a]", "aliases"),
        ("a.yaml", BOMB, "aliases"),
        (".env", ENV.encode("utf-16"), "UTF-8"),
        (".env", b"#" * (MOST_BYTES + 1), "at most 10 MB"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_unreadable_input_exits_2_with_its_cause(saved, name, content, says):
    result = run(saved(name, content))
    assert (result.exit_code, result.stdout) == (2, "")
    assert any(words in result.stderr for words in says.split("|"))


@pytest.mark.parametrize("arguments", [[URI], ["-", URI], ["--env", URI], ["missing.env"], ["."]])
def test_wrong_arguments_exit_2_unquoted(arguments):
    assert run(*arguments).exit_code == 2


@pytest.mark.parametrize("options", ["a.json", "a.yaml", "a.env", "a.env --serialization-format json"])
def test_what_airflow_exports(lab, options):
    rows = {
        "db": DB | {"password": "tulip #/'\"$x zebra", "extra": {"connect_timeout": 5}},
        "LAKE": {"conn_type": "aws", "login": "KEYID", "password": "0123"},
        "my-api.v2": {
            "conn_type": "http",
            "host": "https://api.example.org",
            "extra": {"Token": "tulip+ zebra"},
        },
        "API_URL": {"conn_type": "sqlite", "host": "/Data/a.db"},
        "broken": DB | {"extra": {"schema": "staging"}},
    }
    with create_session() as session:
        session.add_all(models.Connection(conn_id=conn_id, **fields) for conn_id, fields in rows.items())
    name, *others = options.split()
    arguments = get_parser().parse_args(["connections", "export", str(lab.home / name), *others])
    arguments.func(arguments)

    assert codes_by_name(run(lab.home / name, "--json")) == {key: [] for key in rows} | {
        "broken": ["postgres-option"]
    }
    piped = run("--json", "--show-secrets", "--format", name[2:], stdin=(lab.home / name).read_text())
    assert {c["name"]: filled(c["fields"]) for c in json.loads(piped.stdout)["connections"]} == rows


def test_the_real_command_reads_the_environment_and_leaves_no_home(tmp_path):
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path),
        "AIRFLOW__LOGGING__LOGGING_LEVEL": "DEBUG",
    }
    environment |= {"AIRFLOW_CONN_A": BROKEN, "AIRFLOW_CONN_B": json.dumps(DB | {"extra": "{zebra"})}
    command = [sys.executable, "-c", "from helpers.cli import main; main()", "doctor", "--env", "--json"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (result.returncode, result.stderr, os.listdir(tmp_path)) == (1, "", [])
    assert codes_by_name(result) == {
        "AIRFLOW_CONN_A": ["reserved-character"],
        "AIRFLOW_CONN_B": ["extra-syntax"],
    }
    assert "tulip" not in result.stdout
    assert "zebra" not in result.stdout
