"""What the AWS hooks do with the fields. They ignore what they do not know, and fall back on other keys."""

import re

from helpers.doctor.case import Case
from helpers.doctor.names import AWS_EXTRAS, botocore_options, nearest, squeezed
from helpers.doctor.rules.extras import need_boolean, need_number, need_object

_OTHER_NAMES = {
    "region_name": "region awsregion awsdefaultregion awsregionname",
    "endpoint_url": "endpoint host url awsendpointurl s3endpoint s3endpointurl",
    "profile_name": "profile awsprofile",
    "aws_access_key_id": "accesskey accesskeyid awsaccesskey",
    "aws_secret_access_key": "secretkey secretaccesskey awssecretkey",
    "aws_session_token": "token sessiontoken securitytoken awssecuritytoken",
    "role_arn": "role awsrolearn assumerolearn",
    "config_kwargs": "config botocoreconfig",
}
_EXTRA_OF = {other: key for key, others in _OTHER_NAMES.items() for other in others.split()}
_REGION = re.compile(r"[a-z]{2,4}(?:-[a-z]+){1,2}-\d")
_KEY_ID = re.compile(r"A[KS]IA[A-Z0-9]{12,}")


def check_aws(case: Case) -> None:
    for key in [key for key in case.extra if key not in AWS_EXTRAS]:
        _ignored_extra(case, key)
    _ignored_fields(case)
    _keys(case)
    need_boolean(case, "verify", text_is_path=True)
    for key in ("session_kwargs", "assume_role_kwargs", "service_config"):
        need_object(case, key)
    _botocore_config(case)
    if not case.has("placeholder"):
        _endpoint(case)
        _region(case)


def _ignored_extra(case: Case, key: str) -> None:
    ignored = f"The AWS hooks ignore the extra {case.quoted(key)}."
    if meant := _EXTRA_OF.get(squeezed(key)) or nearest(key, AWS_EXTRAS):
        if case.extra.get(meant) == case.extra[key]:
            case.hint("aws-extra", ignored)
        else:
            case.rename_extra(key, meant, "aws-extra", f"{ignored} They read `{meant}`.")
    elif key in botocore_options():
        config = need_object(case, "config_kwargs")
        case.extra["config_kwargs"] = {key: case.extra.pop(key)} | config
        case.error("aws-extra", f"{ignored} It belongs inside `config_kwargs`.")
    else:
        case.hint("aws-extra", f"{ignored} Check that your own code reads it.")


def _ignored_fields(case: Case) -> None:
    host, port = case.host, case.fields.get("port")
    message = "The AWS hooks ignore `host` and `port`."
    remedy = "Put the address, with its `http://` or `https://`, in the extra `endpoint_url`."
    if case.schema:
        case.hint("aws-host", "The AWS hooks ignore `schema`. Give the bucket to the hook's methods.")
    if not host and not port:
        return
    if "endpoint_url" in case.extra or host.endswith("s3.amazonaws.com"):
        case.hint("aws-host", message)
    elif _REGION.fullmatch(host) and case.extra.setdefault("region_name", host) == host:
        case.error("aws-host", f"{message} A region goes in the extra `region_name`.", host=None)
    elif re.match("https?://", host):
        case.extra["endpoint_url"] = f"{host.rstrip('/')}:{port}" if port else host
        case.error("aws-host", f"{message} {remedy}", host=None, port=None)
    else:
        case.unclear("aws-host", f"{message} {remedy}")


def _keys(case: Case) -> None:
    login, password = case.fields.get("login") or "", case.fields.get("password") or ""
    in_extra = [bool(case.extra.get(key)) for key in ("aws_access_key_id", "aws_secret_access_key")]
    if _KEY_ID.fullmatch(password) and login and not _KEY_ID.fullmatch(login):
        message = "The keys are swapped. The key id is the login, and the secret key is the password."
        case.error("aws-keys", message, login=password, password=login)
    elif not (login and password) and not all(in_extra) and (login or password or any(in_extra)):
        case.unclear(
            "aws-keys",
            "The key id and the secret key must both be given, side by side. "
            "With only one, the hooks silently use whatever credentials the machine has.",
        )
    elif login.startswith("ASIA") and not case.extra.keys() & {"aws_session_token", "session_kwargs"}:
        case.hint("aws-keys", "A temporary key also needs the extra `aws_session_token`.")


def _botocore_config(case: Case) -> None:
    config = need_object(case, "config_kwargs")
    for key in [key for key in config if key not in botocore_options()]:
        refusal = f"botocore refuses {case.quoted(key)} in `config_kwargs`."
        if meant := nearest(key, botocore_options()):
            config[meant] = config.pop(key)
            case.error("aws-extra", f"{refusal} The option is `{meant}`.")
        else:
            case.unclear("aws-extra", refusal)
    for key in ("connect_timeout", "read_timeout", "max_pool_connections"):
        need_number(case, config, key)
    if not isinstance(retries := config.get("retries") or {}, dict):
        case.unclear(
            "extra-type", '`retries` in `config_kwargs` must be an object, such as `{"max_attempts": 3}`.'
        )
    else:
        need_number(case, retries, "max_attempts")


def _endpoint(case: Case) -> None:
    endpoint = case.extra.get("endpoint_url")
    if endpoint and not re.fullmatch(r"https?://[^\s/]\S*", str(endpoint), re.I):
        case.unclear(
            "aws-endpoint", "The extra `endpoint_url` must be a URL that starts `http://` or `https://`."
        )


def _region(case: Case) -> None:
    region = str(case.extra.get("region_name") or "")
    meant = re.sub(r"(?<=[a-z])(?=\d)|[_ ]", "-", region.strip().lower()).rstrip("abcdef")
    is_label = re.fullmatch(r"[A-Za-z0-9-]*", region)
    message = "The extra `region_name` is not spelt like a region, such as `eu-west-1`."
    if meant != region and _REGION.fullmatch(meant) and not (is_label and "endpoint_url" in case.extra):
        case.extra["region_name"] = meant
        case.error("aws-region", message)
    elif not is_label:
        case.unclear("aws-region", message)
