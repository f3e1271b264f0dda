"""Checks for lesson 02: connections written as URIs and JSON."""

from typing import Any

from helpers.checker import NotYet, exercise, trying
from helpers.exercises._support import as_airflow_reads, require_type

ADDRESS = {"conn_type": "postgres", "host": "db.example.com", "port": 5432, "schema": "nyc"}
# Each pair of credentials, and the likely cause if it does not come back.
CREDENTIALS = [
    ("etl", "tulip42x", "Compare your URI with the diagram at the top of the lesson."),
    ("etl", "50%beef", "A raw `%` starts a percent code, so the password must be encoded, once."),
    ("etl", "1999/iris", '`quote` leaves `/` alone unless you pass `safe=""`.'),
    (
        "etl",
        "red iris+1",
        "`quote_plus` writes a space as `+`, which stays a `+` in a password. Use `quote`.",
    ),
    ("etl", "a#b?c[d]é@e:f", "Encode every character but letters and digits."),
    ("team:a/etl", "tulip42x", "The login needs encoding too."),
]


def _require(text: str, wanted: dict[str, Any], cause: str) -> None:
    try:
        read = as_airflow_reads(text)
    except NotYet as unreadable:
        raise NotYet(f"{unreadable} {cause}") from None
    for field, value in wanted.items():
        if (found := getattr(read, field) or None) != value:
            what = (
                "a different password" if field == "password" else f"the {field} as `{found}`, not `{value}`"
            )
            raise NotYet(f"Airflow read {what}. {cause}")


@exercise(
    hints=[
        "Encode the login and the password one at a time, then put them into the URI with an f-string.",
        "`quote` was made for paths, so by default it spares one character. Its argument `safe` says which.",
    ],
    done='`quote(value, safe="")` is right for any login or password. `Connection.get_uri()` does the same.',
)
def encode_password(build_uri: Any) -> None:
    for login, password, cause in CREDENTIALS:
        with trying(f"For the login `{login}` and the password `{password}`"):
            uri = build_uri(login, password)
            require_type(uri, str, "a URI")
            if uri.lstrip().startswith("{"):
                raise NotYet("your text is JSON. Airflow reads that too, but this exercise asks for a URI.")
            if not uri.startswith("postgres") or "://" not in uri:
                raise NotYet(
                    "your text does not start with `postgres://`. Encode the two values, not the whole URI."
                )
            _require(uri, ADDRESS | {"login": login, "password": password}, cause)


@exercise(
    hints=[
        "There is one fault in the type, one in the password and one in the extra.",
        "All three are faults only in a URI. What would `json.dumps` of a dict of the fields give?",
    ],
    done="In JSON none of the three needs a thought. In a URI they need hyphens, `%23` and `__extra__`.",
)
def mend_connection(text: Any) -> None:
    require_type(text, str, "text")
    is_json = text.lstrip().startswith("{")
    syntax = "Check the quotes, the commas and the keys' names." if is_json else "A raw `#` ends a URI."
    _require(text, {}, syntax)
    _require(text, {"conn_type": "azure_data_factory"}, "" if is_json else "A URI's type cannot hold `_`.")
    _require(
        text, {"login": "etl", "password": "rose#7"}, "JSON needs no percent codes." if is_json else syntax
    )
    _require(text, {"host": None}, "This connection has no host.")
    extras = as_airflow_reads(text).extra_dejson
    if extras != {"retries": 3}:
        if is_json:
            cause = "Write it inside `extra`, with no quotes around the 3."
        elif extras == {"retries": "3"}:
            cause = "It is text, as every value in a query is."
        else:
            cause = "`__extra__` takes the JSON text of a dict."
        raise NotYet(f"Airflow read the extras as `{extras}`, and `retries` should be the number 3. {cause}")


@exercise(
    hints=[
        "Make a dict with Airflow's field names, fill it from `make_url(url)`, and return it as JSON.",
        "`username` is Airflow's `login`, `database` is its `schema`, and `dict(parts.query)` is its `extra`.",
    ],
    done="Parse with the library that owns the format, and write with `json.dumps`.",
)
def convert_url(to_airflow: Any) -> None:
    usual = {"conn_type": "postgres", "host": "a.example.com", "login": "etl", "schema": "shop"}
    cases: list[tuple[str, dict[str, Any], dict[str, str]]] = [
        (
            "postgresql+psycopg2://etl:iris42x@a.example.com:6543/shop",
            {"password": "iris42x", "port": 6543},
            {},
        ),
        ("postgresql://etl:7%2Firis@a.example.com/shop", {"password": "7/iris"}, {}),
        (
            "postgresql+asyncpg://etl@a.example.com/shop?sslmode=require",
            {"password": None},
            {"sslmode": "require"},
        ),
    ]
    for url, fields, extras in cases:
        with trying(f"For `{url}`"):
            text = to_airflow(url)
            require_type(text, str, "text")
            _require(text, {}, "JSON may use only Airflow's field names, and a URI needs its values encoded.")
            _require(text, {"conn_type": "postgres"}, "Airflow's type names no driver.")
            read = as_airflow_reads(text)
            if read.password == "***":
                raise NotYet("the password became `***`. `str` of a SQLAlchemy URL hides the real one.")
            port = 5432 if read.port == 5432 else None  # Postgres's default may be spelled out.
            _require(
                text,
                usual | {"port": port} | fields,
                "Each part of the URL should reach its field unchanged.",
            )
            if read.extra_dejson != extras:
                raise NotYet(f"the extras should be `{extras}`. The URL's query belongs in `extra`.")
