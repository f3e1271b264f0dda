"""Tells two slips from a wrong idea: using the lesson's own connection, and an error that nobody meant."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from airflow.sdk import Connection

from helpers.checker import NotYet

USE_THE_ID = "Make the hook inside the function, from the id that it is passed."


@contextmanager
def given(*conn_ids: str) -> Iterator[None]:
    """When the block fails because the answer ignored one of these ids, say that instead."""
    with patch.object(Connection, "get", wraps=Connection.get) as lookup:
        try:
            yield
        except Exception as error:
            used = {[*call.args, *call.kwargs.values()][0] for call in lookup.call_args_list}
            if others := sorted(used.difference(conn_ids)):
                raise NotYet(f"your code used the connection `{others[0]}`. {USE_THE_ID}") from None
            if isinstance(error, NotYet) and not used.issuperset(conn_ids):
                raise NotYet(f"{error} Your code left a connection id unused. {USE_THE_ID}") from None
            raise


def error_from(answer: Callable[..., Any], *arguments: Any) -> Exception | None:
    """The error that the answer raises on purpose, if any. One that shows a bug is left to be reported."""
    try:
        answer(*arguments)
    except (NameError, ImportError, AttributeError, TypeError):
        raise
    except Exception as error:
        return error
    return None
