"""`explain` on model-labelled cases, and on generated ones."""

import json
import os
import re
import string
from pathlib import Path
from unittest.mock import patch
from urllib.parse import quote

import pytest
from airflow.sdk import Connection
from airflow.sdk.exceptions import AirflowNotFoundException
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from helpers import explain
from helpers.common.course_files import PACKAGE, ROOT
from helpers.common.errors import LabError
from helpers.doctor.reading import fields_of
from helpers.internals.logs import known_secrets
from tests.doctor import fresh_cases as fresh
from tests.doctor.shown import as_text, codes, everything_shown, filled
from tests.support import python

LABELLED = json.loads((Path(__file__).parent / "cases.json").read_text())["cases"]
FRESH = [as_text(case) for case in fresh.HEALTHY]
FRESH += [as_text(case[0]) for case in fresh.HINTED + fresh.MENDED + fresh.UNCLEAR]
labelled = pytest.mark.parametrize("case", LABELLED, ids=lambda case: case["id"])


def brief(value):
    return ascii(value)[:60]


def looked_up(text):
    """What a hook really gets, by the public route."""
    with patch.dict(os.environ, AIRFLOW_CONN_X=text):
        try:
            return fields_of(Connection.get("x"))
        except AirflowNotFoundException:
            return None


@labelled
def test_labelled_case_is_read_judged_and_fixed(case):
    report = explain(case["text"])
    assert report.fields == (None if "error" in case["airflow_reads"] else case["airflow_reads"])
    assert bool(report.errors) == (not case["healthy"] and not case.get("could_be_valid"))
    if report.errors and case["unambiguous"]:
        assert filled(looked_up(report.fixed)) == filled(case["intended"])
    else:
        assert report.fixed is None


@labelled
def test_labelled_case_shows_no_secret(case):
    shown = everything_shown(explain(case["text"])).lower()
    assert not re.search(r"tulip|42x|abcdef|def\+ghi|beef|2024|demo.token", shown)


@pytest.mark.parametrize("case", fresh.HEALTHY, ids=brief)
def test_healthy_look_alike_has_no_problem(case):
    assert explain(as_text(case)).problems == []


@pytest.mark.parametrize(("case", "code"), fresh.HINTED, ids=brief)
def test_what_may_be_right_gets_only_a_hint(case, code):
    report = explain(as_text(case))
    assert code in codes(report.problems)
    assert (report.errors, report.fixed) == ([], None)


@pytest.mark.parametrize(("case", "code", "meant"), fresh.MENDED, ids=brief)
def test_clear_mistake_is_mended(case, code, meant):
    report = explain(as_text(case))
    assert code in codes(report.errors)
    assert json.loads(report.fixed) == filled(meant)


@pytest.mark.parametrize(("case", "code"), fresh.UNCLEAR, ids=brief)
def test_unclear_mistake_gets_no_guess(case, code):
    report = explain(as_text(case))
    assert code in codes(report.errors)
    assert report.fixed is None


def test_no_secret_reaches_a_display_a_log_or_airflows_masks(lab, capfd, caplog):
    caplog.set_level("DEBUG")
    with lab.logs():
        leaks = [
            text for text in FRESH if re.search("tulip|zebra|7731", everything_shown(explain(text)), re.I)
        ]
    assert leaks == []
    assert (*capfd.readouterr(), caplog.text) == ("", "", "")
    assert not known_secrets()


def test_reading_is_what_a_hook_gets(lab):
    reports = {text: explain(text) for text in FRESH}
    assert [
        text for text, report in reports.items() if report.was_read and report.fields != looked_up(text)
    ] == []


def test_a_fault_in_a_rule_is_reported_without_its_message():
    with patch("helpers.doctor.examination.check_port", side_effect=ValueError("tulip")):
        report = explain(fresh.URI)
    assert codes(report.errors) == ["doctor-failed"]
    assert "tulip" not in everything_shown(report)


def test_a_fix_that_airflow_would_misread_is_not_offered():
    with patch("helpers.doctor.examination.check_type", lambda case: case.fields.update(conn_type="a-b")):
        report = explain(f'"{fresh.URI}"')
    assert (codes(report.errors), report.fixed) == (["quotes"], None)


@pytest.mark.parametrize("value", [fresh.URI.encode(), fresh.DB, None])
def test_what_is_not_text_is_refused_unquoted(value):
    with pytest.raises(LabError, match="needs the text") as raised:
        explain(value)
    assert "tulip" not in str(raised.value)


def test_text_display():
    assert repr(explain("postgres://etl:2024/tulip@db.example.com:5432/shop")).splitlines() == [
        "Airflow reads:",
        "  conn_type  postgres",
        "  host       etl",
        "  port       ***",
        "  schema     ***@db.example.com:5432/shop",
        "Error [reserved-character]: The password holds a raw `/`, so Airflow cuts the URI in the wrong place. "
        'Percent-encode it with `quote(text, safe="")`, or use JSON.',
        'Corrected: {"conn_type": "postgres", "host": "db.example.com", "login": "etl", "password": "***", '
        '"port": 5432, "schema": "shop"}',
    ]


def test_html_labels_each_part_of_a_uri():
    drawn = re.findall(r">([^<>]+)</div><small>(\w+)<", explain(fresh.URI + "?sslmode=require")._repr_html_())
    assert {name: text for text, name in drawn} == {
        k: str(v) for k, v in fresh.db(password="***", extra="sslmode=require").items()
    }


def test_markup_and_terminal_codes_stay_text():
    text = "<script>\x1b[2J"
    report = explain(
        json.dumps({"conn_type": "generic", "host": text, "extra": {text: 1}})
    ).with_secrets_shown()
    assert "&lt;script&gt;" in report._repr_html_()
    assert "<script" not in report._repr_html_()
    assert "\x1b" not in repr(report)


def test_it_needs_no_lab_no_home_and_no_socket(tmp_path):
    code = """
import sys
import helpers.doctor.command
assert "airflow" not in sys.modules
sys.addaudithook(lambda event, _: print(event) if event in ("socket.connect", "socket.getaddrinfo") else None)
for kind in ("postgres", "http", "aws", "sqlite"):
    helpers.explain(kind + "://localhost?config_kwargs={}")
print(helpers.diagnose("x").places[-1].detail)
assert not helpers.sandbox.airflow_import.imported_elsewhere()
"""
    assert python(code, HOME=tmp_path, AIRFLOW_HOME=tmp_path / "mine") == "not created yet"
    assert not {"airflow", "mine"} & set(os.listdir(tmp_path))


def test_the_manual_lists_every_code():
    source = "".join(path.read_text() for path in (PACKAGE / "doctor").rglob("*.py"))
    call = r'(?:error|unclear|hint|note|fill|refusal)\(|Problem\(\s*"\w+",|rename_extra\(key, [\w"]+,'
    used = set(re.findall(rf'(?:{call})\s*"([a-z0-9-]+)",', source))
    listed = set(
        re.findall(
            r"^\| `([a-z][a-z0-9-]+)` \|",
            (ROOT / "docs/doctor.md").read_text().split("## Problem codes")[1],
            re.M,
        )
    )
    assert used == listed
    assert {problem.code for text in FRESH for problem in explain(text).problems} <= listed


PUNCTUATION = st.sampled_from([*string.punctuation, " ", "://", " #", ":80", ".com", "?user=", "é", "／"])
PIECES = PUNCTUATION | st.sampled_from(["\n", "\0", "\udc80", "²", "null", "%", "NaN", "1e999", ""])


@st.composite
def damaged(draw):
    text = draw(st.sampled_from([text for text in FRESH if len(text) < 500]))
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(text)))
        text = text[:at] + draw(PIECES) + text[at + draw(st.integers(0, 9)) :]
    return text


@settings(max_examples=1000)
@given(st.text() | damaged())
def test_any_text_gives_a_report(text):
    report = explain(text)
    assert "doctor-failed" not in codes(report.problems)
    assert report.fields is not None or report.errors
    assert everything_shown(report).encode()
    assert report.fixed is None or explain(report.fixed).errors == []


NAMES = st.from_regex(r"[a-z][a-z0-9_]{0,10}", fullmatch=True)
PASSWORDS = st.text(st.characters(exclude_categories=["C", "Z"]), min_size=1).map("p{}w".format)
SOUND = st.one_of(
    st.fixed_dictionaries(
        {"conn_type": st.just("postgres"), "host": NAMES, "login": NAMES, "password": PASSWORDS},
        optional={"port": st.integers(1, 65535), "schema": NAMES, "extra": st.just('{"sslmode": "require"}')},
    ),
    st.fixed_dictionaries(
        {"conn_type": st.just("http"), "host": NAMES.map("{}.example.org".format)},
        optional={"schema": st.just("https"), "password": PASSWORDS, "extra": st.just('{"verify": false}')},
    ),
    st.fixed_dictionaries({"conn_type": st.just("aws"), "login": NAMES, "password": PASSWORDS}),
    st.fixed_dictionaries({"conn_type": st.just("sqlite"), "host": NAMES.map("/Data/{}.db".format)}),
)


@settings(max_examples=300)
@given(SOUND)
def test_what_airflow_writes_for_a_sound_connection_is_healthy(fields):
    connection = Connection(conn_id="x", **fields)
    assert explain(connection.as_json()).errors == []
    assert explain(connection.get_uri()).errors == []


@settings(max_examples=1000)
@given(
    st.lists(PUNCTUATION | st.sampled_from(["qzx", "Qzx9", "7731"]), min_size=1, max_size=8).map("".join),
    st.sampled_from(
        [
            "postgres://etl:{}@db.example.org:5432/sales?sslmode=require",
            "postgres://etl:{}@db",
            "aws://KEYID:{}@",
            "redis://:{}@cache:6379/0",
            "http://https://etl:{}@api.example.org",
        ]
    ),
)
def test_a_raw_password_is_read_fixed_or_flagged_and_never_shown(password, uri):
    assume(not re.search("%[0-9A-Fa-f]{2}", password))
    report = explain(uri.format(password))
    assert not re.search("qzx|7731", everything_shown(report), re.I)
    if report.fixed:
        meant = password.strip() if uri.startswith("aws") else password
        assert json.loads(report.fixed).get("password", "") == meant
    elif not report.problems:
        assert report.fields["password"] == password
    assert "reserved-character" not in codes(explain(uri.format(quote(password, safe=""))).problems)
