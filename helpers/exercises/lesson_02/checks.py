"""Checks for lesson 02: connections written as URIs and JSON."""

from typing import Any

from sqlalchemy import make_url

from helpers.checker import NotYet, exercise, trying
from helpers.checker.kit.trials import AWKWARD_TEXTS
from helpers.checker.kit.values import brief, extras_of, require_type
from helpers.exercises.lesson_02.reading import is_json, require_fields

ADDRESS = {"conn_type": "postgres", "host": "db.example.com", "port": 5432, "schema": "nyc"}
AWKWARD_CREDENTIALS = ("1999/iris", *AWKWARD_TEXTS, "a#b?c", " Padded Iris ", "iris%2Fx", "ftp://iris")
URLS = (
    "postgresql+psycopg2://etl:iris42x@a.example.com:6543/shop",
    "postgresql://etl:7%2Firis@a.example.com/shop",
    "postgresql+asyncpg://etl@a.example.com/shop?sslmode=require",
    "postgresql+psycopg://Ana%40corp%2Fa%3Ab:a%2542%20%22%5C%23+%C3%A9@b.example.com:5432/Sales",
    "postgresql+pg8000://etl:iris42x@b.example.com/shop?connect_timeout=10&application_name=a%26b%2Bc%23d%20e",
    "postgresql://postgresql:postgresql+psycopg2@b.example.com/postgresql?options=-c%20search_path%3Dstaging",
    "postgresql://etl:iris42x@b.example.com",
    "postgresql://etl@/shop",
    # SQLAlchemy reads these marks in a password without percent codes, and Airflow does not.
    "postgresql+psycopg://etl:2024/iris@b.example.com/shop",
    "postgresql://etl:iris#4?x@b.example.com/shop",
)


@exercise(
    hints=[
        "Encode the login and the password one at a time, then put them into the URI with an f-string.",
        "`quote` was made for paths, so by default it spares one character. Its argument `safe` says which.",
    ],
    done='`quote(value, safe="")` is right for any login or password. `Connection.get_uri()` does the same.',
)
def encode_password(build_uri: Any) -> None:
    passwords = [("etl", password) for password in ("tulip42x", *AWKWARD_CREDENTIALS)]
    logins = [(login, "tulip42x") for login in AWKWARD_CREDENTIALS]
    for login, password in passwords + logins:
        with trying(f"For the login `{login}` and the password `{password}`"):
            uri = build_uri(login, password)
            require_type(uri, str, "a URI")
            if is_json(uri):
                raise NotYet("your text is JSON. Airflow reads that too, but this exercise asks for a URI.")
            if "://" not in uri:
                raise NotYet(f"your text `{brief(uri)}` does not start with `postgres://`.")
            require_fields(uri, ADDRESS | {"login": login, "password": password})


@exercise(
    hints=[
        "There is one fault in the type, one in the password and one in the extra.",
        "All three are faults only in a URI. What would `json.dumps` of a dict of the fields give?",
    ],
    done="In JSON none of the three needs a thought. In a URI they need hyphens, `%23` and `__extra__`.",
)
def mend_connection(text: Any) -> None:
    fields = {"conn_type": "azure_data_factory", "login": "etl", "password": "rose#7", "host": None}
    extras = extras_of(require_fields(text, fields))
    if extras == {"retries": "3"}:
        is_a_plain_query = not is_json(text) and "__extra__" not in text
        cause = (
            "It is text, as every value in a query is." if is_a_plain_query else "Put no quotes around the 3."
        )
        raise NotYet(f"Airflow read the extras as `{extras}`, and `retries` should be the number 3. {cause}")
    if extras != {"retries": 3}:
        raise NotYet(f"Airflow read the extras as `{extras}`, not `{{'retries': 3}}`.")


@exercise(
    hints=[
        "Make a dict with Airflow's field names, fill it from `make_url(url)`, and return it as JSON.",
        "`username` is Airflow's `login`, `database` is its `schema`, and `dict(parts.query)` is its `extra`.",
    ],
    done="Parse with the library that owns the format, and write with `json.dumps`.",
)
def convert_url(to_airflow: Any) -> None:
    for url in URLS:
        parts = make_url(url)
        fields = {
            "conn_type": "postgres",
            "login": parts.username,
            "password": parts.password,
            "host": parts.host,
            "schema": parts.database,
        }
        with trying(f"For `{url}`"):
            read = require_fields(to_airflow(url), fields)
            if read.port not in (parts.port, parts.port or 5432):  # Postgres's default may be spelled out.
                raise NotYet(f"Airflow read the port as `{read.port}`, not `{parts.port}`.")
            extras = extras_of(read)
            if {key: str(value) for key, value in extras.items()} != dict(parts.query):
                raise NotYet(
                    f"Airflow read the extras as `{extras}`, not `{dict(parts.query)}`. "
                    "The URL's query belongs in `extra`, whole and unchanged."
                )
