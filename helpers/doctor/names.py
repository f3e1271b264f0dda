"""The names that Airflow and the hooks' libraries accept, and the nearest one to a misspelling."""

import inspect
import re
import unicodedata
from collections.abc import Iterable
from functools import cache


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Other providers register these, or they are real protocols, so none is taken for a misspelling.
TYPES_ELSEWHERE = words("""
    adls amqp asana azure cassandra databricks datadog dbt_cloud discord docker drill druid duckdb
    elasticsearch exasol ftp ftps gcp gcpcloudsql gcpssh gcs git github gmail google_cloud_platform grpc hdfs
    hive_cli hiveserver2 imap impala influxdb jdbc jenkins jira kafka kubernetes ldap livy mongo mongodb mssql
    mysql neo4j odbc openai opensearch oracle pagerduty pgvector pinot postgrest presto redis salesforce samba
    sftp slack slackwebhook smb smpp snmp snowflake spark spark_sql sqoop ssh tableau telegram teradata trino
    vault vertica wasb webhdfs winrm ydb zendesk
""")
HTTP_OPTIONS = words("""
    allow_redirects cert check_response max_redirects proxies proxy stream timeout trust_env verify verify_ssl
""")
AWS_EXTRAS = words("""
    assume_role_kwargs assume_role_method assume_role_with_saml assume_role_with_web_identity_federation
    assume_role_with_web_identity_federation_audience assume_role_with_web_identity_token_file
    aws_access_key_id aws_secret_access_key aws_session_token config_kwargs endpoint_url profile_name
    region_name role_arn service_config session_kwargs verify
""")
_COMMON_EXTRAS = words("account charset database email from_email project role schema ssl username warehouse")


@cache
def libpq_options() -> frozenset[str]:
    from psycopg.pq import Conninfo

    return frozenset(option.keyword.decode() for option in Conninfo.parse(b""))


@cache
def postgres_extras() -> frozenset[str]:
    """What PostgresHook keeps for itself, what psycopg takes, and what psycopg passes to libpq."""
    from airflow.providers.postgres.hooks.postgres import PostgresHook
    from psycopg import Connection

    parameters = inspect.signature(Connection.connect).parameters.values()
    keywords = {parameter.name for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY}
    return libpq_options() | keywords | PostgresHook.ignored_extra_options


def botocore_options() -> frozenset[str]:
    from botocore.config import Config

    return frozenset(Config.OPTION_DEFAULTS)


def is_familiar_extra(key: str) -> bool:
    """Whether a key is one that people really write, and so no stray piece of a password."""
    return key in HTTP_OPTIONS or key in AWS_EXTRAS or key in _COMMON_EXTRAS or key in libpq_options()


def squeezed(name: str) -> str:
    """A name without its case and its separators."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).lower())


def nearest(name: str, candidates: Iterable[str]) -> str | None:
    """The one candidate that `name` misspells, if there is one."""
    typed = squeezed(name)
    ranked = sorted(
        (slips, candidate)
        for candidate in candidates
        if (slips := _slips(typed, squeezed(candidate))) is not None
    )
    is_tie = len(ranked) > 1 and ranked[0][0] == ranked[1][0]
    return ranked[0][1] if ranked and not is_tie else None


def _slips(typed: str, meant: str) -> int | None:
    """The number of slips between two words, or None if it is too many for a word of that length."""
    if len(meant) < 4:  # One other letter makes another short word, so only swaps and repeats count.
        return int(typed != meant) if set(typed) == set(meant) and len(typed) < 5 else None
    return next((n for n in range(3 if len(meant) > 6 else 2) if _within(typed, meant, n)), None)


def _within(one: str, other: str, slips: int) -> bool:
    """Whether so many letters added, dropped, changed or swapped can turn one word into the other."""
    if one == other or not slips or abs(len(one) - len(other)) > slips:
        return one == other
    while one[:1] == other[:1]:
        one, other = one[1:], other[1:]
    rests = [(one[1:], other), (one, other[1:]), (one[1:], other[1:])]
    if one[:2] == other[1::-1]:
        rests.append((one[2:], other[2:]))
    return any(_within(*rest, slips - 1) for rest in rests)
