import os
import signal
import sys

import psutil
import pytest

from helpers.common.errors import LabError
from helpers.common.redaction import new_credential
from helpers.services.process import ProcessFamily


@pytest.fixture
def family():
    family = ProcessFamily()
    yield family
    family.stop()


def shell(family, script, **options):
    return family.start("The server", ["sh", "-c", script], **options)


def test_commands_share_the_folder_and_get_only_their_own_environment(family, monkeypatch):
    monkeypatch.setenv("OURS", "leaked")
    shell(family, 'echo "$GIVEN$OURS" > note', env={"GIVEN": "crème $(brûlée)"}).wait()
    reader = family.start("cat", ["cat", family.folder / "note"])
    reader.wait()
    assert reader.log_tail() == "crème $(brûlée)"
    assert reader.log.stat().st_mode & 0o077 == 0


def test_a_failed_start_shows_the_last_log_lines_without_credentials(family):
    server = shell(family, f"seq 100; printf 'caf\\351 {new_credential()}' >&2; exit 3")
    with pytest.raises(LabError) as raised:
        server.wait_until(lambda: False)
    first, *log = str(raised.value).splitlines()
    assert first == "The server stopped with exit code 3. Its last log lines:"
    assert log == [*map(str, range(87, 101)), "caf\ufffd ***"]


def test_a_missing_program_is_named(family):
    with pytest.raises(LabError, match=r"exit code 127(.|\n)*no-such-program"):
        family.start("The server", ["no-such-program"]).wait()


def test_a_server_that_never_gets_ready_is_given_up_on(family):
    with pytest.raises(LabError, match=r"not ready after 0\.1 seconds\. It logged nothing"):
        shell(family, "sleep 60").wait_until(lambda: False, timeout=0.1)


def test_a_server_gets_its_stop_signal_before_it_is_killed(family, tmp_path):
    script = "trap 'touch \"$NOTE\"; exit' USR1; echo up; sleep 60 & wait"
    env = {**os.environ, "NOTE": str(tmp_path / "note")}
    server = shell(family, script, env=env, stop_signal=signal.SIGUSR1)
    server.wait_until(server.log_tail)
    family.stop()
    assert (tmp_path / "note").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux lets the watchdog adopt orphans.")
def test_stop_ends_an_orphan_that_left_its_session_and_ignores_signals(family):
    parent = shell(family, "trap '' TERM; setsid sleep 60 & echo $!")
    parent.wait()
    orphan = psutil.Process(int(parent.log_tail()))
    family.stop()
    assert not orphan.is_running()


def test_an_interrupted_start_leaves_nothing(family):
    with pytest.raises(KeyboardInterrupt), family.stopped_on_error():
        server = shell(family, "echo $$; sleep 60")
        server.wait_until(server.log_tail)
        process = psutil.Process(int(server.log_tail()))
        raise KeyboardInterrupt
    assert not process.is_running()
    assert not family.folder.exists()


def test_a_family_stopped_at_once_leaves_no_folder_and_starts_nothing_more(family):
    family.stop()
    assert not family.folder.exists()
    with pytest.raises(LabError, match="was stopped"):
        shell(family, "true")
