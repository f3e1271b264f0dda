"""Reads a URI as it was meant, and says why Airflow reads it otherwise."""

import ipaddress
import re
from urllib.parse import unquote

from helpers.doctor.case import Case, Fields
from helpers.doctor.reading import read, same
from helpers.doctor.rules.credentials import missing_at_sign, read_credentials, reserved_characters
from helpers.doctor.rules.query import read_query
from helpers.doctor.uri import Uri, cut

_STRUCTURE = ("conn_type", "host", "login", "password", "port", "schema")


def read_uri(case: Case, text: str) -> None:
    case.form = "uri"
    text = _on_one_line(case, text)
    uri, reading, known = cut(text), read(text), len(case.problems)
    _doubtful_cut(case, uri)
    _spare_slash(case, uri)
    missing_at_sign(case, uri)
    _query_without_question_mark(case, uri)
    _fragment(case, uri)
    _read_type(case, uri)
    read_credentials(case, uri)
    _read_address(case, uri)
    case.fields["schema"] = unquote(uri.path[1:])
    read_query(case, uri)
    if _is_misread(case, reading):
        reserved_characters(case, uri)
        _second_scheme(case, uri)
        if not any(problem.severity == "error" for problem in case.problems[known:]):
            case.unclear(
                "misread", "Airflow does not cut this URI into the parts it seems to have. Use JSON."
            )
            case.secret_may_be_anywhere = True


def _is_misread(case: Case, reading: Fields | None) -> bool:
    if reading is None:
        return True
    if reading["host"].lower() == case.host.lower():
        if case.conn_type == "sqlite" and reading["host"] != case.host:
            case.error(
                "sqlite-case", "After two slashes the name counts as a host, so Airflow lower-cases it."
            )
        else:
            case.fields["host"] = reading["host"]
    return not all(same(reading[name], case.fields.get(name)) for name in _STRUCTURE)


def _on_one_line(case: Case, text: str) -> str:
    if re.search(r"[\r\n][ \t]*(?:export )?(?:[\w-]+=[\"']?)?[\w+-]+://", text):
        case.unclear("several-connections", "The text holds more than one connection. Give one at a time.")
        case.secret_may_be_anywhere = True
    elif re.search(r"[\t\r\n]", text):
        case.hint("line-break", "The URI has a line break or a tab inside it, which Airflow drops.")
    return re.sub(r"[\t\r\n]", "", text)


def _doubtful_cut(case: Case, uri: Uri) -> None:
    if uri.cut_is_doubtful:
        case.secret_may_be_anywhere = True
        case.hint(
            "late-at-sign",
            "An `@` comes after the host. If it ends a password, percent-encode that password. "
            "If it belongs where it is, writing it as `%40` removes the doubt.",
        )


def _spare_slash(case: Case, uri: Uri) -> None:
    if uri.credentials and uri.credentials.startswith("/"):
        uri.credentials = uri.credentials.lstrip("/")
        case.error("uri-separator", "The type must be followed by exactly `://`.")


def _query_without_question_mark(case: Case, uri: Uri) -> None:
    place = uri.address + uri.path
    if (match := re.search(r"[&;](?=\w+=)", place)) and not uri.protocol.startswith("jdbc"):
        rest = "&".join(filter(None, [place[match.end() :], uri.query]))
        uri.place(f"{place[: match.start()]}?{rest}#{uri.fragment}")
        case.error("query-separator", "Extras start with `?`. These have joined the part before them.")


def _fragment(case: Case, uri: Uri) -> None:
    if uri.fragment and uri.query:
        uri.query += "#" + uri.fragment
        case.error("query-character", "Airflow drops everything after a raw `#` in an extra. Write `%23`.")
    elif uri.fragment:
        case.unclear("fragment", "Airflow drops everything after a raw `#`. Remove it, or write `%23`.")


def _read_type(case: Case, uri: Uri) -> None:
    conn_type = uri.scheme.lower().replace("-", "_")
    case.fields["conn_type"] = "postgres" if conn_type == "postgresql" else conn_type
    if "_" in uri.scheme:
        case.error(
            "type-underscore",
            "A URI's type cannot hold `_`, so Airflow finds no type. Write `-`, which it turns back into `_`.",
        )
    elif not re.fullmatch(r"[A-Za-z][A-Za-z0-9+.-]*", uri.scheme):
        case.error("type-missing", "What stands before `://` is not a name that Airflow can read as a type.")


def _read_address(case: Case, uri: Uri) -> None:
    if uri.protocol.startswith("jdbc:"):
        query = f"?{uri.query}" if uri.query else ""
        case.fields["host"], uri.path, uri.query = (
            uri.protocol + unquote(uri.address + uri.path) + query,
            "",
            "",
        )
        return
    host, port = _host_and_port(case, uri.address)
    host = unquote(host)
    if "/" not in host and not case.conn_type.startswith("sqlite") and "$" not in host:
        host = host.lower()
    case.fields.update(host=uri.protocol.lower() + host if host else "", port=port)
    if port and not re.fullmatch(r"[0-9]{1,5}", port):
        case.error("port-value", "The port is not a number from 1 to 65535.")
    elif port:
        case.fields["port"] = int(port)
        if int(port) > 65535:
            case.unclear("port-value", "The port is not a number from 1 to 65535.")


def _host_and_port(case: Case, address: str) -> tuple[str, str | None]:
    if case.conn_type.startswith("sqlite") and ":" in address:
        case.error(
            "sqlite-name", "Airflow takes what follows a `:` for a port. Give the name as JSON's host."
        )
        return address, None
    if bracketed := re.fullmatch(r"\[([^\]]*)\](?::(.*))?", address):
        return bracketed[1], bracketed[2] or None
    if re.search(r":\d+,", address):
        return host_list(case, address)
    if is_ipv6(address) or is_ipv6(address.rpartition(":")[0]):
        case.unclear("host-ipv6", "An IPv6 address needs square brackets in a URI, as in `[::1]:5432`.")
        return address, None
    host, _, port = address.partition(":")
    return host, port or None


def host_list(case: Case, address: str) -> tuple[str, str | None]:
    """The hosts and the one port of `a:1,b:1`."""
    hosts, _, ports = zip(*(item.strip().partition(":") for item in address.split(",")), strict=True)
    note = case.error if len(set(ports)) == 1 else case.unclear
    note("host-list", "A connection has one port. List the hosts with commas, and give their port once.")
    return ",".join(hosts), ports[0] or None


def is_ipv6(text: str) -> bool:
    try:
        return bool(ipaddress.IPv6Address(text).version)
    except ValueError:
        return False


def _second_scheme(case: Case, uri: Uri) -> None:
    if "://" in uri.query:
        case.error(
            "query-character", "An extra holds a raw `://`, which derails the parser. Percent-encode it."
        )
    if uri.protocol_is_late:
        case.error("second-scheme", "The login must follow the second scheme: `http://https://login:…@host`.")
    elif uri.protocol.lower() == f"{uri.scheme.lower()}://":
        case.error("second-scheme", "The same scheme is written twice, and Airflow removes both.")
    elif uri.protocol.count(":") > 1:
        case.error("second-scheme", "A URI cannot hold this host, with its own prefix and scheme. Use JSON.")
