"""What HttpHook does with the fields. Its base URL is `schema://host:port`, and most extras are headers."""

import json
import re

from helpers.doctor.case import Case
from helpers.doctor.names import HTTP_OPTIONS, nearest
from helpers.doctor.rules.extras import need_boolean, need_number, need_object
from helpers.doctor.rules.hosts import machine_name
from helpers.doctor.rules.uris import is_ipv6
from helpers.doctor.uri import Uri, cut
from helpers.internals.connections import http_headers

_PROTOCOLS = ("http", "https")


def check_http(case: Case) -> None:
    if not case.host:
        case.hint("host-missing", "There is no host, so HttpHook has no base URL to put before an endpoint.")
    elif not case.has("placeholder"):
        for rule in (_brackets, _protocol_in_host, _schema, _port, _address, _plain_http):
            rule(case)
    _options(case)
    _nested_headers(case)
    for key, value in http_headers(case.extra).items():
        _header(case, key, value)
    if case.fields.get("password") and not case.fields.get("login"):
        case.hint("http-login", "There is a password and no login, so HttpHook itself sends neither.")


def _url(case: Case) -> Uri:
    return cut(case.host if "://" in case.host else f"{case.schema or 'http'}://{case.host}")


def _brackets(case: Case) -> None:
    protocol, separator, address = case.host.rpartition("://")
    if is_ipv6(address):
        message = "HttpHook needs square brackets around an IPv6 host, and a URI loses them. Use JSON."
        case.error("host-ipv6", message, host=f"{protocol}{separator}[{address}]")


def _protocol_in_host(case: Case) -> None:
    match = re.match(r"([A-Za-z]+)(://|:/|//|:\\\\|;//)", case.host)
    if not match or (match[1].lower() in _PROTOCOLS and match[2] == "://"):
        return
    message = "The host's protocol must be exactly `http://` or `https://`."
    if meant := nearest(match[1], _PROTOCOLS):
        case.error("http-protocol", message, host=f"{meant}://{case.host[match.end() :]}")
    else:
        case.unclear("http-protocol", message)


def _schema(case: Case) -> None:
    schema, has_protocol = case.schema, "://" in case.host
    first, _, rest = schema.partition("/")
    if not schema or schema.lower() in _PROTOCOLS:
        if has_protocol and schema.lower() == "https" and case.host.lower().startswith("http://"):
            case.unclear("http-protocol", "`schema` says `https`, but the host's own `http://` wins.")
    elif schema.lower() in ("ftp", "ws", "wss", "tcp", "ssl", "tls") and not has_protocol:
        case.unclear("http-protocol", "`schema` must be exactly `http` or `https`.")
    elif not rest.strip("/") and (meant := nearest(first, _PROTOCOLS)):
        if not has_protocol:
            case.error("http-protocol", "`schema` must be exactly `http` or `https`.", schema=meant)
    else:
        protocol, path = (first.lower(), rest) if first.lower() in _PROTOCOLS else ("http", schema)
        base = case.host if has_protocol else f"{protocol}://{case.host}"
        effect = "ignores it when the host has a protocol" if has_protocol else "takes it for the protocol"
        message = f"A path has landed in `schema`, and HttpHook {effect}. Put the whole base URL in `host`."
        case.error("http-path", message, host=f"{base.rstrip('/')}/{path.lstrip('/')}", schema=None)


def _port(case: Case) -> None:
    port, url = case.fields.get("port"), _url(case)
    own_port = re.search(r":(\d+)$", url.address)
    if not isinstance(port, int) or not (own_port or url.path):
        return
    if own_port:
        note = case.error if own_port[1] == str(port) else case.unclear
        note("http-port", "The host has a port already, and HttpHook adds `port` after it.")
    else:
        if not case.has("http-path"):
            case.error("http-port", "HttpHook adds the port after the host's path. Write it inside the host.")
        case.fields["host"] = case.host.replace(url.address + url.path, f"{url.address}:{port}{url.path}", 1)
    case.fields["port"] = None


def _address(case: Case) -> None:
    url = _url(case)
    name, _, port = url.address.partition(":")
    if url.credentials:
        case.secrets.add(url.credentials.partition(":")[2])
        case.hint(
            "http-login", "The host holds credentials, which logs will show. Use `login` and `password`."
        )
    if url.query:
        case.hint("http-path", "The host has a query, and HttpHook adds each endpoint after it.")
    if url.protocol:
        case.unclear("http-protocol", "The host has two protocols.")
    elif not name.startswith("[") and not case.has("http-protocol"):
        case.fields["host"] = case.host.replace(name, machine_name(case, name), 1)
        if port and not (re.fullmatch("[0-9]{1,5}", port) and int(port) < 65536):
            case.unclear("port-value", "The port inside the host is not a number from 1 to 65535.")


def _plain_http(case: Case) -> None:
    url = _url(case)
    if url.scheme.lower() != "http":
        return
    is_remote = "." in url.address and not url.address.startswith("127.")
    if case.fields.get("port") == 443:
        case.hint(
            "http-plain", "Port 443 expects HTTPS, but HttpHook speaks plain HTTP unless `schema` is `https`."
        )
    elif is_remote and case.fields.get("password"):
        case.hint(
            "http-plain",
            "The password will travel unencrypted. Set `schema` to `https` if the server has it.",
        )


def _options(case: Case) -> None:
    for key in ("verify", "verify_ssl"):
        need_boolean(case, key, text_is_path=True)
    for key in ("allow_redirects", "check_response", "stream", "trust_env"):
        need_boolean(case, key)
    for key in ("timeout", "max_redirects"):
        need_number(case, case.extra, key)
    for key in ("proxies", "proxy"):
        need_object(case, key)


def _nested_headers(case: Case) -> None:
    for key in [key for key in case.extra if key.lower() in ("headers", "header")]:
        if isinstance(case.extra[key], dict) or str(case.extra[key]).startswith("{"):
            headers = need_object(case, key)
            del case.extra[key]
            case.extra.update(headers)
            case.error(
                "http-header", "HttpHook sends the extras themselves as headers. Take them out of `headers`."
            )


def _header(case: Case, key: str, value: object) -> None:
    start = f"HttpHook sends the extra {case.quoted(key)} as a header"
    meant = nearest(key, HTTP_OPTIONS) or {"ssl_verify": "verify"}.get(key)
    if meant and value is not None and not isinstance(value, str):
        case.rename_extra(key, meant, "http-header", f"{start}. The option is `{meant}`.")
    elif meant:
        case.hint("http-header", f"{start}. If you meant the option, it is `{meant}`.")
    elif isinstance(value, dict | list):
        case.unclear("http-header", f"{start}, and a header must be text.")
    elif isinstance(value, int | float):
        case.extra[key] = getattr(value, "spelling", json.dumps(value))
        case.error("http-header", f"{start}, and a header must be text.")
    elif not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", key, re.A):
        case.unclear("http-header", f"{start}, and that is not a header's name.")
    elif isinstance(value, str) and re.search(r"^\s|[\r\n\u0100-\U0010ffff]", value):
        case.unclear(
            "http-header", f"{start}, and its value has a space first or a character that none may have."
        )
