"""The launcher's own logic. A stand-in for the installer records its calls, so that nothing is downloaded."""

import shutil
import subprocess

import pytest

from helpers.course_files import ROOT

INSTALLER = """#!/bin/sh
echo "$*" >> calls
mkdir -p .venv/bin
printf '#!/bin/sh\\necho "ran $*"\\n' > .venv/bin/python
chmod +x .venv/bin/python
[ ! -e fail ]
"""


@pytest.fixture
def checkout(tmp_path):
    root = tmp_path / "a folder é"
    (root / "bin").mkdir(parents=True)
    for name in ("hooklab", "requirements.lock", "environment.yml", "pyproject.toml"):
        shutil.copy(ROOT / name, root)
    for tool in ["bash", "cat", "chmod", "cksum", "dirname", "ln", "mkdir", "readlink", "rm", "sleep"]:
        (root / "bin" / tool).symlink_to(shutil.which(tool))
    (root / "bin" / "conda").write_text(INSTALLER)
    (root / "bin" / "conda").chmod(0o755)
    return root


def launch(root):
    command = [root / "hooklab", "progress", "my folder"]
    return subprocess.run(command, env={"PATH": str(root / "bin")}, cwd="/", capture_output=True, text=True)


def installs(root):
    return len((root / "calls").read_text().splitlines())


def test_it_builds_once_and_again_when_the_lock_changes(checkout):
    assert [launch(checkout).stdout for _ in range(2)] == ["ran -P -m helpers progress my folder\n"] * 2
    assert installs(checkout) == 1
    (checkout / "requirements.lock").write_text("changed")
    launch(checkout)
    assert installs(checkout) == 2


def test_it_builds_again_when_the_checkout_moves(checkout):
    launch(checkout)
    moved = checkout.rename(checkout.with_name("moved"))
    launch(moved)
    assert installs(moved) == 2


def test_it_recovers_from_an_interrupted_install(checkout):
    (checkout / "fail").touch()
    failed = launch(checkout)
    assert (failed.returncode, failed.stdout) == (1, "")
    (checkout / "fail").unlink()
    (checkout / ".venv" / "half-written").touch()
    (checkout / ".venv.lock").symlink_to("99999999")  # As a killed launcher leaves it.
    assert launch(checkout).returncode == 0
    assert not (checkout / ".venv" / "half-written").exists()


def test_with_no_installer_it_says_what_is_needed(checkout):
    (checkout / "bin" / "conda").unlink()
    result = launch(checkout)
    assert result.returncode == 1
    assert "Python 3.11 to 3.14" in result.stderr
