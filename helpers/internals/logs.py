"""Private names behind the lab's short, masked logs."""

import logging
import re


def known_secrets() -> list[str]:
    """The secrets that Airflow has met. It offers them only as patterns, and masks one spelling of each."""
    from airflow.sdk._shared.secrets_masker import _secrets_masker

    return [re.sub(r"\\(.)", r"\1", pattern, flags=re.DOTALL) for pattern in _secrets_masker().patterns]


def forget_secrets() -> None:
    """Empty the masker, so that a lesson's second run masks what its first run did."""
    from airflow.sdk._shared.secrets_masker import SecretsMasker, _secrets_masker

    _secrets_masker().reset_masker()
    SecretsMasker._has_warned_short_secret = False


def let_info_through() -> None:
    """Lower structlog's level in this process only. Airflow sets it once, at import, and has no setter."""
    from airflow._shared.logging import structlog as core
    from airflow.sdk._shared.logging import structlog as sdk

    core.PER_LOGGER_LEVELS[""] = sdk.PER_LOGGER_LEVELS[""] = logging.INFO
