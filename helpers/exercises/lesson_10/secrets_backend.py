"""Keeps a connection, for the length of a block, in a secrets backend."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from helpers.internals.kernel import forget_backends
from helpers.sandbox.isolation import environment_kept


@contextmanager
def in_a_secrets_backend(conn_id: str, fields: dict[str, str]) -> Iterator[None]:
    with TemporaryDirectory() as folder:
        path = Path(folder, "connections.json")
        path.write_text(json.dumps({conn_id: fields}))
        try:
            with environment_kept(
                AIRFLOW__SECRETS__BACKEND="airflow.secrets.local_filesystem.LocalFilesystemBackend",
                AIRFLOW__SECRETS__BACKEND_KWARGS=json.dumps({"connections_file_path": str(path)}),
            ):
                forget_backends()
                yield
        finally:
            forget_backends()
