import tomllib
from pathlib import Path
from pkgutil import resolve_name

PROJECT = tomllib.loads((Path(__file__).parents[1] / "provider" / "pyproject.toml").read_text())["project"]
INFO = resolve_name(PROJECT["entry-points"]["apache_airflow_provider"]["provider_info"])()
(CONNECTION_TYPE,) = INFO["connection-types"]
HOOK_CLASS = resolve_name(CONNECTION_TYPE["hook-class-name"])


def test_the_names_agree():
    assert INFO["package-name"] == PROJECT["name"]
    assert CONNECTION_TYPE["connection-type"] == HOOK_CLASS.conn_type


def test_the_hook_can_be_built_as_airflow_builds_it():
    assert HOOK_CLASS(**{HOOK_CLASS.conn_name_attr: "weather"}).connection.conn_id == "weather"


def test_the_hook_reads_every_field_of_the_form(connect):
    for name, field in CONNECTION_TYPE["conn-fields"].items():
        connect(extra={})
        assert getattr(HOOK_CLASS("weather"), name) == field["schema"]["default"]
        connect(extra={name: 7})
        assert getattr(HOOK_CLASS("weather"), name) == 7
