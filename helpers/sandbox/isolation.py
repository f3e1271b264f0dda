"""Puts the learner's real Airflow, AWS account, databases and proxy out of this process's reach."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingTCPServer

from helpers.internals.aws import ignore_personal_models
from helpers.sandbox import airflow_import
from helpers.sandbox.foreign_variables import is_foreign

REFUSAL = (
    b"<Error><Code>InvalidAccessKeyId</Code><Message>This call did not use a connection to the lab's S3. "
    b"It fell back to the ambient AWS keys, which in the lab are dummies.</Message></Error>"
)


def isolate() -> None:
    """Replace the learner's settings with the lab's, here and in every process started from here."""
    for name in list(os.environ):
        if is_foreign(name):
            del os.environ[name]
    home = airflow_import.home()
    nowhere = str(home / "nothing-here")
    commands = str(Path(sys.executable).parent)
    elsewhere = [folder for folder in os.get_exec_path() if folder != commands]
    os.environ.update(
        airflow_import.settings(home),
        PATH=os.pathsep.join([commands, *elsewhere]),
        AWS_ACCESS_KEY_ID="dummy-key",
        AWS_SECRET_ACCESS_KEY="dummy-secret",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_ENDPOINT_URL=refusing_endpoint(),
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=nowhere,
        AWS_SHARED_CREDENTIALS_FILE=nowhere,
        BOTO_CONFIG=nowhere,
        MOTO_S3_CUSTOM_ENDPOINTS=refusing_endpoint(),  # Otherwise mock_aws lets calls to it through.
        PGHOST="/no-host-given",  # Otherwise a connection with no host reaches the machine's own server.
        PGPASSFILE=nowhere,
        PGSERVICEFILE=nowhere,
        NETRC=nowhere,
        PYTHONUTF8="1",  # Airflow cannot be imported in an ASCII locale without it.
        NO_COLOR="1",  # The kernel asks for colour codes, which clutter what a command prints.
        NO_PROXY="*",  # Also overrides the proxy in macOS's system settings.
        no_proxy="*",
    )
    ignore_personal_models()


@contextmanager
def environment_kept(**temporary: str) -> Iterator[None]:
    """Set these variables for a while, and afterwards undo every change to the environment."""
    before = dict(os.environ)
    os.environ.update(temporary)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update({name: value for name, value in before.items() if os.environ.get(name) != value})


class _Refuse(StreamRequestHandler):
    timeout = 5

    def handle(self) -> None:
        with suppress(OSError):
            body = b"" if self.rfile.readline().startswith(b"HEAD") else REFUSAL
            head = f"HTTP/1.1 403 Forbidden\r\nConnection: close\r\nContent-Length: {len(body)}\r\n\r\n"
            self.wfile.write(head.encode() + body)
            while self.rfile.read(65536):  # Closing on unread data would reset the client's connection.
                pass


@cache
def refusing_endpoint() -> str:
    """A loopback address that refuses every AWS call at once. On a closed port, boto retries for seconds."""
    server = ThreadingTCPServer(("127.0.0.1", 0), _Refuse)
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, args=(3600,), daemon=True).start()
    return f"http://127.0.0.1:{server.server_address[1]}"
