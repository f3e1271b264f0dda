"""A real PostgreSQL server on loopback, with an empty database that an ordinary role owns."""

import os
import pwd
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from helpers.common.errors import LabError
from helpers.common.redaction import new_credential
from helpers.sandbox import scratch
from helpers.services.process import HOST, START_AGAIN, Command, Process, ProcessFamily, as_user, free_port

BIN_VARIABLE = "HOOKLAB_POSTGRES_BIN"
ADMIN = "postgres"
PORT_ATTEMPTS = 3

# Where systems put the server's programs when they keep them off PATH: Debian, Red Hat, Homebrew.
SYSTEM_FOLDERS = (
    "/usr/lib/postgresql/*/bin",
    "/usr/pgsql-*/bin",
    "/opt/homebrew/opt/postgresql*/bin",
    "/usr/local/opt/postgresql*/bin",
)
INSTALL_COMMAND = "brew install postgresql@18" if sys.platform == "darwin" else "sudo apt install postgresql"

# The programs get nothing of the learner's environment, so no locale, time zone or PG* variable matters.
ENVIRONMENT = {"PATH": os.defpath, "LC_ALL": "C", "TZ": "UTC"}
SETTINGS = {
    "listen_addresses": HOST,
    "unix_socket_directories": "",  # A socket's path may not pass 107 bytes, and a TMPDIR's can.
    "dynamic_shared_memory_type": "mmap",  # In the data folder, so that it goes when the folder does.
    "fsync": "off",
    "lock_timeout": "10s",  # Code that waits for its own open transaction gets an error, not a hung cell.
    "timezone": "UTC",
}


class Postgres:
    """Reach it with `host`, `port`, `login`, `password` and `database`."""

    host = HOST
    login = "etl"
    database = "warehouse"

    def __init__(self) -> None:
        self.binaries = find_binaries()
        self.password = new_credential()
        self._admin_password = new_credential()
        self._user = _server_user()
        self._family = ProcessFamily(_temporary_folder_for(self._user))
        self._data = self._family.folder / "postgres" / "data"
        with self._family.stopped_on_error():
            self._create_cluster()
            self._start_server()
            self.reset()

    def __repr__(self) -> str:
        return f"<PostgreSQL at {self.host}:{self.port}, database {self.database}, login {self.login}>"

    def connection(self) -> dict[str, Any]:
        return {
            "conn_type": "postgres",
            "host": self.host,
            "port": self.port,
            "login": self.login,
            "password": self.password,
            "schema": self.database,
        }

    def reset(self) -> None:
        """Make the database and its owner anew. Sessions that were left open are ended."""
        self._as_admin(
            "DROP DATABASE IF EXISTS {database} WITH (FORCE)",
            "DROP ROLE IF EXISTS {login}",
            "CREATE ROLE {login} LOGIN PASSWORD {password}",
            "CREATE DATABASE {database} OWNER {login} TEMPLATE template0",
            # What the role made in another database would outlast a reset, and block it.
            "REVOKE CONNECT ON DATABASE postgres, template1 FROM PUBLIC",
        )

    def log_statements(self) -> None:
        """Until the next reset, have the server log each statement that it is sent, as many at work do."""
        self._as_admin("ALTER ROLE {login} SET log_statement = 'all'")

    def log(self) -> str:
        """All that the server has logged."""
        return self._server.log.read_text("utf-8", errors="replace")

    def stop(self) -> None:
        self._family.stop()

    def _as_admin(self, *statements: str) -> None:
        """Run statements in which `{database}`, `{login}` and `{password}` stand for ours."""
        import psycopg
        from psycopg import sql

        names = {"database": sql.Identifier(self.database), "login": sql.Identifier(self.login)}
        self._server.require_running(START_AGAIN)
        with psycopg.connect(
            host=self.host,
            hostaddr=self.host,
            port=self.port,
            user=ADMIN,
            password=self._admin_password,
            dbname=ADMIN,
            sslmode="disable",
            gssencmode="disable",
            autocommit=True,
        ) as admin:
            for statement in statements:
                admin.execute(sql.SQL(statement).format(**names, password=self.password))

    def _create_cluster(self) -> None:
        own_folder = self._data.parent
        own_folder.mkdir(mode=0o700)
        password_file = own_folder / "password"
        password_file.write_text(self._admin_password)
        if self._user:
            self._family.folder.chmod(0o711)
            for path in (password_file, own_folder):
                os.chown(path, self._user.pw_uid, self._user.pw_gid)
        options = ["--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--no-sync"]
        self._run("initdb", [*options, f"--username={ADMIN}", f"--pwfile={password_file}"]).wait()

    def _start_server(self) -> None:
        """Start on a free port, and on another if some other program takes that one first."""
        for attempts_left in reversed(range(PORT_ATTEMPTS)):
            self.port = free_port()
            settings = {**SETTINGS, "port": self.port}
            self._server = self._run("postgres", [f"--{name}={value}" for name, value in settings.items()])
            try:
                return self._server.wait_until(self._is_ready)
            except LabError:
                if not attempts_left or "could not bind" not in self._server.log_tail():
                    raise

    def _run(self, program: str, options: Command) -> Process:
        return self._family.start(
            f"PostgreSQL's `{program}`",
            [self.binaries / program, "-D", self._data, *options],
            env=ENVIRONMENT,
            user=self._user,
            stop_signal=signal.SIGQUIT,  # Immediate, yet it gives back its shared memory.
        )

    def _is_ready(self) -> bool:
        """Whether the server says so in its lock file, as it does for `pg_ctl`."""
        with suppress(FileNotFoundError):
            return (self._data / "postmaster.pid").read_bytes().rstrip().endswith(b"\nready")
        return False


def find_binaries() -> Path:
    """The folder of the first usable PostgreSQL: the environment's, or else the system's."""
    chosen = os.environ.get(BIN_VARIABLE)
    folders = [Path(chosen).absolute()] if chosen else dict.fromkeys(_installs())
    faults = []
    for folder in folders:
        if not (fault := _fault(folder)):
            return folder
        faults.append(f"The one in {folder} {fault}.")
    if chosen:
        raise LabError(f"{BIN_VARIABLE} names no usable PostgreSQL. {faults[0]} Correct it or unset it.")
    advice = f"Install one with `{INSTALL_COMMAND}`, then run this again."
    raise LabError(" ".join(["This needs PostgreSQL, and no usable install was found.", *faults, advice]))


def _installs() -> Iterator[Path]:
    """Each folder that holds the server, best first."""
    folders = [Path(sys.prefix, "bin")]
    if on_path := shutil.which("postgres"):
        folders.append(Path(on_path).resolve().parent)
    for pattern in SYSTEM_FOLDERS:
        folders += sorted(Path("/").glob(pattern.lstrip("/")), reverse=True)
    return (folder for folder in folders if (folder / "postgres").is_file())


def _fault(folder: Path) -> str | None:
    """Why the install in `folder` cannot serve, if it cannot."""
    for program in ("postgres", "initdb"):
        if not (folder / program).is_file():
            return f"has no `{program}`"
    user = _server_user()
    try:
        answer = _run_as(user, [folder / "postgres", "--version"])
    except OSError as error:
        if user and isinstance(error, PermissionError):
            return f"is out of reach of the user `{user.pw_name}`, who runs it because it refuses root"
        return f"does not run: {error.strerror}"
    return None if answer.returncode == 0 else f"does not run: {answer.stderr.strip()}"


def _server_user() -> pwd.struct_passwd | None:
    """Who runs the server in place of root, whom PostgreSQL refuses. None for anyone else."""
    return pwd.getpwnam("nobody") if os.geteuid() == 0 else None


def _temporary_folder_for(user: pwd.struct_passwd | None) -> Path:
    """The usual temporary folder, or /tmp when the server's user cannot get into that."""
    usual = scratch.temporary_folder()
    return Path("/tmp") if user and _run_as(user, ["test", "-x", usual]).returncode else usual


def _run_as(user: pwd.struct_passwd | None, command: Command) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, env=ENVIRONMENT, cwd="/", capture_output=True, text=True, errors="replace", **as_user(user)
    )
