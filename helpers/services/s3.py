"""An S3 server on loopback that checks keys. It is moto, in a process of its own: see `s3_server`."""

import json
import os
import signal
import sys
from contextlib import closing
from dataclasses import dataclass, field
from datetime import date
from http.client import HTTPConnection
from typing import Any

from helpers.common.course_files import DATA, PACKAGE
from helpers.common.dates import course_day
from helpers.common.errors import LabError
from helpers.common.redaction import new_credential
from helpers.sandbox.foreign_variables import AWS
from helpers.services.process import HOST, START_AGAIN, ProcessFamily

BUCKET = "nyc-flights"
REGION = "us-east-1"
LONGEST_DELAY = 24 * 60 * 60

# What this module and the server agree on. No bucket's name can begin with an underscore.
CONTROL_PATH = "/_lab/"
SECRETS_VARIABLE = "HOOKLAB_S3_SECRETS"
PORT_FILE = "port"


@dataclass(frozen=True)
class Keys:
    access_key: str = field(default_factory=new_credential, repr=False)
    secret_key: str = field(default_factory=new_credential, repr=False)


class S3:
    """Reach it with `endpoint_url`, `access_key` and `secret_key`. `read_only` holds a weaker pair."""

    def __init__(self) -> None:
        self.access_key, self.secret_key = new_credential(), new_credential()
        self.read_only = Keys()
        self._token = new_credential()
        self._family = ProcessFamily()
        port_file = self._family.folder / PORT_FILE
        with self._family.stopped_on_error():
            command = [sys.executable, "-m", "helpers.services.s3_server"]
            self._server = self._family.start(
                "The S3 server", command, env=self._environment(), stop_signal=signal.SIGKILL
            )
            self._server.wait_until(port_file.exists)
            self.port = int(port_file.read_text())
        self.endpoint_url = f"http://{HOST}:{self.port}"

    def __repr__(self) -> str:
        return f"<S3 at {self.endpoint_url}>"

    def connection(self) -> dict[str, Any]:
        return {
            "conn_type": "aws",
            "login": self.access_key,
            "password": self.secret_key,
            "extra": {"endpoint_url": self.endpoint_url, "region_name": REGION},
        }

    def deliver(self, day: str | date, after: float = 0) -> None:
        """Put a day's flights at s3://nyc-flights/flights/DAY.csv: now, or later without blocking."""
        day = course_day(day)
        if not 0 <= after <= LONGEST_DELAY:
            raise LabError(f"`after` is a number of seconds from 0 to {LONGEST_DELAY}, and {after} is not.")
        header, *rows = (DATA / "flights.csv").read_text("utf-8").splitlines(keepends=True)
        text = header + "".join(row for row in rows if row.startswith(day))
        self._tell("deliver", key=f"flights/{day}.csv", text=text, after=float(after))

    def reset(self) -> None:
        """Remove every bucket, and call off the deliveries that are still to come."""
        self._tell("reset")

    def stop(self) -> None:
        self._family.stop()

    def _environment(self) -> dict[str, str]:
        """Ours, without the learner's AWS files or any variable that changes how moto behaves."""
        theirs = (*AWS, "S3_", "TEST_")  # Moto reads the last two as well.
        kept = {name: value for name, value in os.environ.items() if not name.startswith(theirs)}
        users = {
            "writer": [self.access_key, self.secret_key],
            "reader": [self.read_only.access_key, self.read_only.secret_key],
        }
        return {
            **kept,
            **dict.fromkeys(("HOME", "TMPDIR"), str(self._family.folder)),
            "AWS_EC2_METADATA_DISABLED": "true",
            "INITIAL_NO_AUTH_ACTION_COUNT": "0",  # Moto checks keys from the first request on.
            "PYTHONPATH": str(PACKAGE.parent),
            SECRETS_VARIABLE: json.dumps({"token": self._token, "users": users}),
        }

    def _tell(self, order: str, **arguments: object) -> None:
        self._server.require_running(START_AGAIN)
        with closing(HTTPConnection(HOST, self.port, timeout=60)) as server:
            server.request("POST", CONTROL_PATH + order, json.dumps(arguments), {"X-Token": self._token})
            if server.getresponse().status != 204:
                raise self._server.failure(f"could not {order}")
