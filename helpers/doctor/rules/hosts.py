"""Ports, and hosts that must be a machine's name."""

import re
from urllib.parse import parse_qsl, unquote

from helpers.doctor.case import Case
from helpers.doctor.rules.uris import host_list, is_ipv6
from helpers.doctor.uri import cut

_DASHES = re.compile("[\u2010-\u2015\u2212]")


def check_port(case: Case) -> None:
    port = case.fields.get("port")
    if port in (None, "") or (port == 0 and case.form == "json"):
        case.fields["port"] = None
        return
    digits = re.fullmatch(r"\s*([0-9]{1,5})(\.0)?\s*", str(port))
    if digits and 0 < int(digits[1]) < 65536 and not (digits[2] and isinstance(port, str)):
        case.fields["port"] = int(digits[1])
        return
    if not case.has("placeholder") or isinstance(port, int):
        case.unclear("port-value", "The port is not a number from 1 to 65535.")
    # With its punctuation out of order, a URI can have its password where the host should be.
    case.secret_may_be_anywhere |= case.form == "uri" and not str(port).isdigit() and "." not in case.host


def bare_host(case: Case) -> None:
    """For hooks that hand the host to the resolver as it is."""
    host = case.host
    if host.startswith(("/", "@")) or is_ipv6(host) or (case.has("placeholder") and re.search("[$<{]", host)):
        return
    if host.startswith("[") and is_ipv6(host.strip("[]")):
        case.error("host-ipv6", "Outside a URI, an IPv6 host has no square brackets.", host=host.strip("[]"))
        return
    if re.search(r"[:/@]", host):
        _url_as_host(case)
    if not is_ipv6(case.host):
        case.fields["host"] = ",".join(machine_name(case, name) for name in case.host.split(","))


def _url_as_host(case: Case) -> None:
    text = case.host.removeprefix("jdbc:")
    uri = cut(text if "://" in text else f"{case.conn_type}://{text}")
    login, _, password = unquote(uri.credentials or "").partition(":")
    if re.search(r":\d+,", uri.address):
        host, port = host_list(case, uri.address)
    else:
        host, port = re.split(r":(?=[^\]]*$)|$", uri.address, maxsplit=1)
    message = (
        "The host holds more than a machine's name. The scheme, login, port and database do not go there."
    )
    if port and not re.fullmatch("[0-9]{1,5}", port):
        case.unclear("host-url", message)
        return
    case.secrets.add(password)
    case.fields["host"] = host.strip("[]")
    case.fill(
        "host-url",
        message,
        login=login,
        password=password,
        port=int(port or 0) or None,
        schema=unquote(uri.path[1:]),
    )
    case.extra.update(parse_qsl(uri.query))
    case.remember_secrets()


def machine_name(case: Case, name: str) -> str:
    """`name`, mended if an editor changed its hyphens."""
    if _DASHES.search(name):
        case.error("host-name", "The host has a typographic dash where a hyphen belongs.")
        name = _DASHES.sub("-", name)
    if name and not re.fullmatch(r"[\w-]+(?:\.[\w-]+)*\.?", name) and not case.has("host-url"):
        case.unclear(
            "host-name", "The host is not a machine's name: it has a space, a stray sign or a spare dot."
        )
    elif re.fullmatch(r"(?:[0-9]{1,4}\.){3,}[0-9]{1,5}", name):
        numbers = [int(number) for number in name.split(".")]
        if len(numbers) > 4 or max(numbers) > 255:
            case.unclear("host-name", "The host is not an IP address, which is four numbers up to 255.")
    return name
