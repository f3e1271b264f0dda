"""The exercise on a connection's `extra`."""

import json
from typing import Any

import psycopg
from airflow.providers.postgres.hooks.postgres import PostgresHook
from airflow.sdk.exceptions import AirflowException
from sqlalchemy.exc import SQLAlchemyError

from helpers.checker import NotYet, exercise, trying
from helpers.checker.kit.values import require_type
from helpers.checker.kit.warehouse import Warehouse
from helpers.common.errors import describe
from helpers.lab import register

WANTED = {"default_transaction_read_only": "on", "statement_timeout": "30s"}
DEFAULTS = ("off", "0")
WHERE_TO_SET = {
    "get_first": "This route reads `options` at the top level of `extra`.",
    "get_df": "This route reads `options` under `sqlalchemy_query`.",
}
# What the hook, SQLAlchemy and the driver raise for an extra that they cannot use.
REJECTIONS = (
    psycopg.Error,
    SQLAlchemyError,
    AirflowException,
    TypeError,
    ValueError,
    AttributeError,
    ImportError,
)


@exercise(
    hints=[
        "Both are server settings, so both go in `options`, each after its own `-c`.",
        "`get_df` reads driver options only from the dict under `sqlalchemy_query`.",
        'Make `session = {"options": "-c ...=on -c ...=30s"}`, and use it at the top level and under that key.',
    ],
    done="Both routes to the server now carry the same settings.",
)
def reporting_extra(answer: Any) -> None:
    with trying("For `reporting_extra`"):
        require_type(answer, dict, "a dict")
    try:
        json.dumps(answer)
    except (TypeError, ValueError) as error:
        raise NotYet(f"An `extra` is stored as JSON, and yours cannot be: {error}.") from None
    warehouse = Warehouse()
    register(warehouse.conn_id, warehouse.server.connection() | {"extra": answer})
    for method, advice in WHERE_TO_SET.items():
        for setting, wanted in WANTED.items():
            with trying(f"Through `{method}`"):
                try:
                    found = _shown(setting, method)
                except REJECTIONS as error:
                    raise NotYet(_explain(getattr(error, "orig", error), answer)) from None
                problem = f"`{setting}` was `{found}`, not `{wanted}`."
                if found in DEFAULTS:
                    raise NotYet(f"{problem} {advice}")
                if found == "30ms":
                    raise NotYet(f"{problem} A number with no unit is milliseconds.")
                if found != wanted:
                    raise NotYet(problem)


def _shown(setting: str, method: str) -> Any:
    """A setting of the link that one of the hook's methods opens."""
    hook, sql = PostgresHook(postgres_conn_id=Warehouse.conn_id), f"SHOW {setting}"
    if method == "get_df":
        return hook.get_df(sql).iloc[0, 0]
    row = hook.get_first(sql)
    return row[setting] if isinstance(row, dict) else row[0]  # The extra `cursor` can ask for dicts.


def _explain(error: BaseException, extra: dict) -> str:
    message, repeated = str(error).strip(), extra.get("sqlalchemy_query")
    if any(f'invalid connection option "{setting}"' in message for setting in WANTED):
        return f"the driver said `{message}`. A server setting goes inside `options`."
    if "FATAL:" in message:
        reason = message.rpartition("FATAL:")[2].strip().splitlines()[0]
        return (
            f"the server refused the link with `{reason}`. `options` is one string, with `-c name=value` "
            "for each setting and spaces between them. The unit for seconds is `s`."
        )
    if isinstance(error, TypeError) and isinstance(repeated, dict):
        for key, value in repeated.items():
            if not isinstance(value, str):
                return f"the hook failed on `{key}`: every value under `sqlalchemy_query` must be text."
    return f"connecting failed with {describe(error)}"
