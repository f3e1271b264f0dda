"""What each of the three tickets' connections must come to."""

from typing import Any

from airflow.providers.http.hooks.http import HttpHook
from airflow.sdk import Connection

from helpers.checker import NotYet
from helpers.checker.kit.values import brief

PARCELS = ("https://api.example.com/v2/parcels", "https://api.example.com:443/v2/parcels")
OTHER_CREDENTIALS = (
    "aws_access_key_id",
    "aws_secret_access_key",
    "aws_session_token",
    "profile_name",
    "role_arn",
)


def _require_fields(connection: Connection, **meant: str) -> None:
    for field, value in meant.items():
        if (read := getattr(connection, field)) != value:
            raise NotYet(f"Airflow read `{field}` as `{brief(read)}`, not `{value!r}`.")


def _orders(connection: Connection) -> None:
    _require_fields(
        connection,
        conn_type="postgres",
        host="db.example.com",
        login="etl",
        password="2013/blizzard",
        schema="shop",
    )
    if connection.port not in (None, 5432):
        raise NotYet(f"Airflow read `port` as `{connection.port}`. The ticket names none, so leave it out.")


def _tracking(connection: Connection) -> None:
    try:
        url = HttpHook(http_conn_id=connection.conn_id).url_from_endpoint("parcels")
    except (AttributeError, TypeError, ValueError) as error:
        raise NotYet(f"HttpHook could make no URL of this connection: {error}") from None
    if url not in PARCELS:
        raise NotYet(f"HttpHook would call `{url}` for the endpoint `parcels`, not `{PARCELS[0]}`.")
    _require_fields(connection, conn_type="http")


def _exports(connection: Connection) -> None:
    _require_fields(connection, conn_type="aws")
    extra = _as_dict(connection.extra_dejson)
    if connection.login or connection.password:
        raise NotYet("the connection has keys. To use the machine's own, leave out the login and password.")
    for key in OTHER_CREDENTIALS:
        if extra.get(key):
            raise NotYet(f"the extra `{key}` names other credentials than the machine's own. Leave it out.")
    region = _as_dict(extra.get("config_kwargs")).get("region_name") or extra.get("region_name")
    if not region:
        raise NotYet("the AWS hooks would not find the region. They read it from the extra `region_name`.")
    if region != "eu-west-1":
        raise NotYet(f"the region is `{brief(region)}`, not `'eu-west-1'`.")


def _as_dict(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


TICKETS = {"orders": _orders, "tracking": _tracking, "exports": _exports}
