"""`diagnose` against real variables, rows and backends."""

import json
import os

import pytest
from airflow import models
from airflow.sdk import Connection, dag, task
from airflow.secrets import BaseSecretsBackend
from airflow.utils.session import create_session
from sqlalchemy import text

from helpers import diagnose, run_dag
from helpers.common.errors import LabError
from tests.doctor.shown import codes

pytestmark = pytest.mark.usefixtures("lab")


class TextBackend(BaseSecretsBackend):
    def get_conn_value(self, conn_id, team_name=None):
        if conn_id == "raising":
            raise PermissionError("the token tulip has expired")
        return {"shop": "postgres://etl:tulip/x@vault/shop"}.get(conn_id)


def add_row(conn_id):
    with create_session() as session:
        session.add(models.Connection(conn_id=conn_id, uri="postgres://etl:tulip@row/shop"))


def use_file(path, content):
    path.write_text(json.dumps(content))
    os.environ["AIRFLOW__SECRETS__BACKEND"] = "airflow.secrets.local_filesystem.LocalFilesystemBackend"
    os.environ["AIRFLOW__SECRETS__BACKEND_KWARGS"] = json.dumps({"connections_file_path": str(path)})


def statuses(conn_id):
    diagnosis = diagnose(conn_id)
    assert "tulip" not in repr(diagnosis) + diagnosis._repr_html_() + repr(vars(diagnosis))
    return [place.status for place in diagnosis.places]


def test_the_first_place_hides_the_others(tmp_path):
    use_file(tmp_path / "secrets.json", {"shop": "postgres://etl:tulip@file/shop"})
    os.environ["AIRFLOW_CONN_SHOP"] = "postgres://etl:tulip@variable/shop"
    add_row("shop")
    assert statuses("shop") == ["answers", "hidden", "hidden"]
    assert f"host `{Connection.get('shop').host}`" in diagnose("shop").cell.detail


def test_a_task_falls_past_a_malformed_variable_and_a_cell_gets_nothing():
    os.environ["AIRFLOW_CONN_SHOP"] = "postgres://etl:tulip#x@variable/shop"
    add_row("shop")

    @dag
    def looking_up():
        task(lambda: Connection.get("shop").host, task_id="host")()

    diagnosis = diagnose("shop")
    assert statuses("shop") == ["nothing", "failed", "answers"]
    assert codes(diagnosis.places[1].problems) == ["reserved-character"]
    assert diagnosis.cell is None
    assert f"host `{run_dag(looking_up()).xcom['host']}`" in diagnosis.task.detail
    assert "A cell does not look there" in repr(diagnosis)


def test_a_server_process_sees_the_database():
    add_row("shop")
    os.environ["_AIRFLOW_PROCESS_CONTEXT"] = "server"
    assert diagnose("shop").cell.name == "metadata database"


def test_a_misread_variable_answers_with_its_errors():
    os.environ["AIRFLOW_CONN_SHOP"] = "postgres://etl:2024/tulip@variable/shop"
    assert statuses("shop") == ["nothing", "answers", "nothing"]
    assert codes(diagnose("shop").cell.problems) == ["reserved-character"]


@pytest.mark.parametrize(
    ("variable", "conn_id"),
    [
        ("AIRFLOW_CONN_MY_DB", "my-db"),
        ("AIRFLOW_CONN_my_db", "my_db"),
        ("AIRFLOW__CONN__MY_DB", "my_db"),
        ("AIRFLOW_CONN_WAREHOUSE", "wraehouse"),
        ("AIRFLOW_CONN_WAREHOUSE_PROD", "warehouse"),
    ],
)
def test_a_near_variable_is_suggested(variable, conn_id):
    os.environ |= {variable: "sqlite://a.db", "AIRFLOW_CONN_LAKE": "aws://"}
    assert diagnose(conn_id).near == [f"the variable `{variable}`"]


def test_near_names_come_from_the_file_and_the_database(tmp_path):
    use_file(tmp_path / "secrets.json", {"shops": "aws://", "lake": "aws://"})
    add_row("Shop")
    assert diagnose("shop").near == ["`shops` in the secrets backend", "`Shop` in the metadata database"]


def test_an_empty_variable_is_told_from_a_missing_one():
    os.environ["AIRFLOW_CONN_SHOP"] = ""
    assert [diagnose(name).places[1].detail for name in ("shop", "other")] == ["set, but empty", "not set"]


def test_one_bad_entry_spoils_a_backends_file(tmp_path):
    use_file(tmp_path / "secrets.json", {"shop": "aws://", "other": {"conn_type": "aws", "pasword": "tulip"}})
    assert statuses("shop") == ["failed", "nothing", "nothing"]
    assert diagnose("shop").places[0].detail == "`other` spoils the whole file"
    (tmp_path / "secrets.json").unlink()
    assert "No such file" in diagnose("shop").places[0].detail


def test_a_backend_that_raises_or_holds_bad_text():
    os.environ["AIRFLOW__SECRETS__BACKEND"] = f"{__name__}.TextBackend"
    assert [statuses(name)[0] for name in ("shop", "raising", "other")] == ["failed", "failed", "nothing"]
    assert codes(diagnose("shop").places[0].problems) == ["reserved-character"]
    assert diagnose("raising").places[0].detail == "it raised PermissionError"


def test_a_backend_that_cannot_be_loaded():
    os.environ["AIRFLOW__SECRETS__BACKEND"] = "no.such.Backend"
    with pytest.raises(LabError, match="cannot be loaded"):
        diagnose("shop")


def test_a_row_under_another_fernet_key():
    add_row("shop")
    with create_session() as session:
        session.execute(text("UPDATE connection SET password = 'gAAAAtulip'"))
    assert statuses("shop") == ["nothing", "nothing", "failed"]
    assert "Fernet" in diagnose("shop").places[2].detail


def test_a_uri_in_place_of_an_id_is_refused_unquoted():
    with pytest.raises(LabError, match="use explain") as raised:
        diagnose("postgres://etl:tulip@db")
    assert "tulip" not in str(raised.value)


def test_an_id_stays_text_in_html():
    assert "<img" not in diagnose("<img>")._repr_html_()
