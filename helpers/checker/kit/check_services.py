"""How a check gets a server of its own. The modules `flights`, `warehouse`, `lake` and `weather` build on it."""

from collections.abc import Callable
from typing import TypeVar

from helpers.checker.lesson_guard import CHECK_PREFIX
from helpers.lab import register
from helpers.services import Service

S = TypeVar("S", bound=Service)


def fresh_service(start: Callable[[str], S], conn_id: str, also_as: str | None) -> S:
    """Start or empty the server behind `conn_id`.

    `also_as` is an id that the answer names by itself, such as "warehouse". It leads here until the check ends.
    """
    assert conn_id.startswith(CHECK_PREFIX), "any other id would be taken for the lesson's own"
    service = start(conn_id)
    if also_as:
        register(also_as, service.connection())
    return service
