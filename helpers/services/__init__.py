"""The things that a lesson's hooks connect to."""

from typing import Any, Protocol


class Service(Protocol):
    """Running once it is constructed."""

    def connection(self) -> dict[str, Any]:
        """The fields of an Airflow connection that reaches it."""

    def reset(self) -> None:
        """Return to the state of a fresh start, at the same address and with the same credentials."""

    def stop(self) -> None:
        """End it and remove its files. Calling this twice is harmless."""
