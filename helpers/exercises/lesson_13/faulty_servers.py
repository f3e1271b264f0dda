"""Servers that give no answer, and whose timeouts pass at once."""

import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from helpers.checker.exercise import NotYet, stop_the_answer
from helpers.services.process import HOST


@contextmanager
def refusing_server() -> Iterator[int]:
    """A port that refuses every link. It is held meanwhile, so that no other program can answer there."""
    real_connect = socket.socket.connect

    def connect(link: socket.socket, address: Any) -> None:
        if address == listener.getsockname():
            raise ConnectionRefusedError("Connection refused")
        real_connect(link, address)

    with socket.create_server((HOST, 0)) as listener, patch.object(socket.socket, "connect", connect):
        yield listener.getsockname()[1]


@contextmanager
def silent_server() -> Iterator[int]:
    """A port that takes a request and says nothing. An answer that would wait there for ever is stopped."""

    def timing_out(receive: Callable[..., Any]) -> Callable[..., Any]:
        def wait(link: socket.socket, *arguments: Any) -> Any:
            if link.family != socket.AF_INET or link.getpeername() != listener.getsockname():
                return receive(link, *arguments)
            if link.gettimeout() is None:
                stop_the_answer(NotYet("the test would wait for ever: it had no `timeout` for the answer."))
                raise KeyboardInterrupt
            raise TimeoutError("timed out")

        return wait

    with (
        socket.create_server((HOST, 0)) as listener,
        patch.object(socket.socket, "recv", timing_out(socket.socket.recv)),
        patch.object(socket.socket, "recv_into", timing_out(socket.socket.recv_into)),
    ):
        yield listener.getsockname()[1]
