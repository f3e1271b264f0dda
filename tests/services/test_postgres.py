import os
import pwd
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import psycopg
import pytest

from helpers.common.errors import LabError
from helpers.services import postgres
from helpers.services.postgres import BIN_VARIABLE, INSTALL_COMMAND, Postgres, find_binaries
from helpers.services.process import as_user

pytestmark = pytest.mark.postgres
only_as_root = pytest.mark.skipif(os.geteuid() != 0, reason="Only root hands the server to another user.")


@pytest.fixture(scope="module")
def server():
    """Started from surroundings that are as awkward as a learner's can be."""
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory(" à été") as private_folder:
        patch.setattr(tempfile, "tempdir", private_folder)
        for name, value in {"TZ": "Asia/Jakarta", "LC_ALL": "tr_TR.ISO-8859-9", "PGDATA": "/nowhere"}.items():
            patch.setenv(name, value)
        server = Postgres()
        patch.undo()
        yield server
        server.stop()


@pytest.fixture
def warehouse(server):
    server.reset()
    return server


@pytest.fixture
def open_folder():
    """A folder that any user can get into."""
    with tempfile.TemporaryDirectory(" à été", dir="/tmp") as name:
        Path(name).chmod(0o755)
        yield Path(name)


def connect(server, **changes):
    fields = {"user": server.login, "password": server.password, "dbname": server.database, **changes}
    return psycopg.connect(host=server.host, port=server.port, autocommit=True, **fields)


def first_row(server, query):
    with connect(server) as session:
        return session.execute(query).fetchone()


def fake_install(prefix, script="exit 0"):
    (prefix / "bin").mkdir()
    for program in ("postgres", "initdb"):
        (prefix / "bin" / program).write_text(f"#!/bin/sh\n{script}\n")
        (prefix / "bin" / program).chmod(0o755)
    return prefix / "bin"


def search_only(monkeypatch, environment, system):
    monkeypatch.delenv(BIN_VARIABLE, raising=False)
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(sys, "prefix", str(environment))
    monkeypatch.setattr(postgres, "SYSTEM_FOLDERS", [str(system / "bin")])


@pytest.mark.parametrize("changes", [{"password": "wrong"}, {"user": "postgres"}])
def test_a_wrong_login_is_refused(warehouse, changes):
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        connect(warehouse, **changes)


def test_an_ordinary_role_logs_in_with_scram_on_loopback(warehouse):
    with connect(warehouse, require_auth="scram-sha-256") as session:
        powers = "SELECT rolsuper, rolcreatedb, rolcreaterole FROM pg_roles WHERE rolname = current_user"
        assert session.execute(powers).fetchone() == (False, False, False)
        assert session.execute("SHOW listen_addresses").fetchone() == ("127.0.0.1",)


def test_the_learners_time_zone_and_locale_change_nothing(warehouse):
    row = first_row(warehouse, "SELECT to_timestamp(0)::text, upper('i'), 'Z' < 'a', length('été')")
    assert row == ("1970-01-01 00:00:00+00", "I", True, 3)


def test_reset_undoes_everything_even_under_an_open_transaction(warehouse):
    fields = warehouse.connection()
    with connect(warehouse) as session:
        session.execute("CREATE TABLE notes (note text); ALTER ROLE etl SET timezone = 'Asia/Jakarta'")
        session.execute("ALTER ROLE etl PASSWORD 'rotated'")
        session.execute("BEGIN; LOCK notes")
        warehouse.reset()
        session.close()
    assert first_row(warehouse, "SELECT to_regclass('notes'), current_setting('timezone')") == (None, "UTC")
    assert warehouse.connection() == fields


def test_repr_shows_no_secret(warehouse):
    assert repr(warehouse) == f"<PostgreSQL at 127.0.0.1:{warehouse.port}, database warehouse, login etl>"


def test_a_port_that_was_taken_meanwhile_is_replaced(monkeypatch, open_folder):
    monkeypatch.setattr(tempfile, "tempdir", str(open_folder))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ports = [postgres.free_port(), taken.getsockname()[1]]
        monkeypatch.setattr(postgres, "free_port", ports.pop)
        server = Postgres()
    assert (ports, first_row(server, "SELECT 1")) == ([], (1,))
    assert list(open_folder.iterdir())
    server.stop()
    assert not list(open_folder.iterdir())


def test_a_failed_start_shows_the_servers_own_words_and_leaves_nothing(monkeypatch, open_folder):
    monkeypatch.setattr(tempfile, "tempdir", str(open_folder))
    monkeypatch.setitem(postgres.SETTINGS, "timezone", "Mars/Olympus")
    with pytest.raises(LabError, match='invalid value for parameter "TimeZone": "Mars/Olympus"'):
        Postgres()
    assert not list(open_folder.iterdir())


def test_the_environments_install_comes_before_the_systems(monkeypatch, open_folder):
    (open_folder / "system").mkdir()
    search_only(monkeypatch, open_folder, open_folder / "system")
    system = fake_install(open_folder / "system")
    assert find_binaries() == system
    environment = fake_install(open_folder)
    assert find_binaries() == environment
    monkeypatch.setenv(BIN_VARIABLE, str(system))
    assert find_binaries() == system


def test_with_no_usable_install_the_error_says_why_and_how_to_get_one(monkeypatch, open_folder):
    fake_install(open_folder, "echo 'libicu is missing' >&2; exit 1")
    search_only(monkeypatch, open_folder, open_folder / "none")
    with pytest.raises(LabError, match=f"does not run: libicu is missing.*`{INSTALL_COMMAND}`"):
        find_binaries()


def test_a_wrong_choice_of_install_is_not_replaced_by_another(monkeypatch, open_folder):
    monkeypatch.setenv(BIN_VARIABLE, str(open_folder))
    with pytest.raises(LabError, match=f"{BIN_VARIABLE} names no usable.*has no `postgres`"):
        find_binaries()


@only_as_root
def test_root_passes_over_an_install_in_a_private_checkout(monkeypatch, open_folder):
    checkout = open_folder / "checkout"
    checkout.mkdir(mode=0o700)
    fake_install(checkout)
    search_only(monkeypatch, checkout, open_folder)
    with pytest.raises(LabError, match="out of reach of the user `nobody`"):
        find_binaries()
    system = fake_install(open_folder)
    assert find_binaries() == system


@only_as_root
def test_an_ordinary_user_gets_a_server_too(open_folder):
    nobody = pwd.getpwnam("nobody")
    if subprocess.run(["test", "-r", __file__, "-a", "-x", sys.executable], **as_user(nobody)).returncode:
        pytest.skip("No other user can read this checkout.")
    os.chown(open_folder, nobody.pw_uid, nobody.pw_gid)
    open_folder.chmod(0o700)
    code = "from helpers.services.postgres import Postgres; print(Postgres())"
    environment = {**os.environ, "TMPDIR": str(open_folder), "HOME": str(open_folder)}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, **as_user(nobody))
    assert printed.startswith(b"<PostgreSQL at 127.0.0.1:")
    assert not list(open_folder.iterdir())
