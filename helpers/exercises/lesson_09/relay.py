"""Stands between an answer and its database, to tell the moment at which a certain value is sent."""

import selectors
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from helpers.checker.kit.warehouse import Warehouse
from helpers.lab import register

BUFFER_BYTES = 65_536  # Small, so that the relay cannot run far ahead of what the answer has read.
SECONDS_BETWEEN_LOOKS = 0.02


@contextmanager
def relayed(warehouse: Warehouse, marker: bytes, on_marker: Callable[[], None]) -> Iterator[str]:
    """The id of a connection to the warehouse. `on_marker` is called just before `marker` is passed to a client."""
    server, finished = warehouse.server, threading.Event()
    sockets: list[socket.socket] = []

    def accept(listener: socket.socket) -> None:
        with selectors.DefaultSelector() as selector:
            selector.register(listener, selectors.EVENT_READ)
            while not finished.is_set():
                if selector.select(SECONDS_BETWEEN_LOOKS):
                    join(listener.accept()[0], socket.create_connection((server.host, server.port)))

    def join(client: socket.socket, database: socket.socket) -> None:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, BUFFER_BYTES)
        for source, target in ((client, database), (database, client)):
            sockets.append(source)
            source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=forward, args=(source, target), daemon=True).start()

    def forward(source: socket.socket, target: socket.socket) -> None:
        tail = b""  # The marker may straddle two reads.
        with suppress(OSError):
            while data := source.recv(BUFFER_BYTES):
                if marker in (recent := tail + data):
                    on_marker()
                tail = recent[1 - len(marker) :]
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    with socket.create_server((server.host, 0)) as listener:
        acceptor = threading.Thread(target=accept, args=(listener,), daemon=True)
        acceptor.start()
        try:
            yield register("check_relayed", server.connection() | {"port": listener.getsockname()[1]})
        finally:
            finished.set()
            acceptor.join()
            for end in sockets:
                with end, suppress(OSError):
                    end.shutdown(socket.SHUT_RDWR)
