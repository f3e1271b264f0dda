"""The launcher's own logic. A stand-in for the installer records its calls, so that nothing is downloaded."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from helpers.common.course_files import ROOT
from tests.support import wait_until

# The Python that it installs hands the clean-up to the real one, and otherwise says how it was called.
INSTALLER = f"""#!/bin/sh
name=${{0##*/}}
echo "$name CI=$CI $*" >> calls
mkdir -p "$5/bin"
cat > "$5/bin/python" <<PYTHON
#!/bin/sh
case "\\$*" in
  *old_environments*) exec "{sys.executable}" "\\$@" ;;
  *"import helpers"*) echo "$PWD/helpers" ;;
  *"-m pip"*) echo "\\$*" >> "$PWD/pip-calls" ;;
  *stay*) echo staying; read -r _ ;;
  *) echo "ran \\$* as \\$HOOKLAB_COMMAND in \\$PWD" ;;
esac
PYTHON
chmod +x "$5/bin/python"
while [ -e slow ]; do sleep 0.05; done
[ ! -e fail ] && [ ! -e "fail-$name" ]
"""
RAN = "ran -P -m helpers progress my folder as "


@pytest.fixture
def clone(tmp_path):
    root = tmp_path / "a folder é"
    (root / "helpers").mkdir(parents=True)
    (tmp_path / "bin").mkdir()
    for name in ("hooklab", "requirements.lock", "environment.yml", "pyproject.toml"):
        shutil.copy(ROOT / name, root)
    for tool in ["bash", "cat", "chmod", "cksum", "ln", "mkdir", "readlink", "rm", "sleep"]:
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))
    add_installer(root, "conda")
    return root


def add_installer(clone, name):
    (clone.parent / "bin" / name).write_text(INSTALLER)
    (clone.parent / "bin" / name).chmod(0o755)


def begin(clone, *arguments, launcher=None, cwd="/", **variables):
    command = [launcher or clone / "hooklab", *(arguments or ["progress", "my folder"])]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    environment = {"PATH": str(clone.parent / "bin"), **variables}
    return subprocess.Popen(
        command,
        env=environment,
        cwd=cwd,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **pipes,
    )


def launch(clone, *arguments, **options):
    process = begin(clone, *arguments, **options)
    output = process.communicate(timeout=120)
    return subprocess.CompletedProcess(process.args, process.returncode, *output)


@contextmanager
def staying(process):
    """A program that runs in an environment until the block ends."""
    assert process.stdout.readline() == "staying\n"
    try:
        yield
    finally:
        process.communicate("\n")


def installs(clone):
    return (clone / "calls").read_text().splitlines() if (clone / "calls").exists() else []


def environments(clone):
    return {path for path in (clone / ".environments").iterdir() if path.is_dir()}


def change_the_lock(clone):
    with (clone / "requirements.lock").open("a") as lock:
        lock.write("# changed\n")


def own_venv(folder):
    (folder / ".venv" / "bin").mkdir(parents=True)
    (folder / ".venv" / "bin" / "python").write_text("mine")
    (folder / ".venv" / "bin" / "python").chmod(0o755)
    return folder / ".venv" / "bin" / "python"


def test_it_builds_once_and_again_when_the_lock_changes(clone):
    assert all(launch(clone).stdout.startswith(RAN) for _ in range(2))
    assert len(installs(clone)) == 1
    first = (clone / ".venv").resolve()
    change_the_lock(clone)
    launch(clone)
    assert len(installs(clone)) == 2
    assert environments(clone) == {(clone / ".venv").resolve()} != {first}


def test_it_builds_again_when_the_clone_moves(clone):
    launch(clone)
    moved = clone.rename(clone.with_name("moved"))
    launch(moved)
    assert len(installs(moved)) == 2
    assert environments(moved) == {(moved / ".venv").resolve()}


@pytest.mark.parametrize("relative", [False, True])
def test_through_a_link_it_leaves_a_projects_own_environment_alone(clone, tmp_path, relative):
    project = tmp_path / "project"
    python = own_venv(project)
    (tmp_path / "between").symlink_to(f"{clone.name}/hooklab" if relative else clone / "hooklab")
    (project / "hooklab").symlink_to("../between")
    assert launch(clone, launcher="./hooklab", cwd=project).stdout == f"{RAN}./hooklab in {project}\n"
    assert python.read_text() == "mine"
    assert sorted(path.name for path in project.iterdir()) == [".venv", "hooklab"]


def test_a_copy_of_the_launcher_refuses_to_build(clone, tmp_path):
    python = own_venv(tmp_path / "project")
    result = launch(clone, launcher=shutil.copy(clone / "hooklab", tmp_path / "project"))
    assert result.returncode == 1
    assert "is not a clone of Hook Lab" in result.stderr
    assert python.read_text() == "mine"


@pytest.mark.parametrize("linked", [False, True])
def test_what_it_did_not_make_in_the_clone_stays(clone, tmp_path, linked):
    python = own_venv(tmp_path if linked else clone)
    if linked:
        (clone / ".venv").symlink_to(tmp_path / ".venv")
    notes = clone / ".environments" / "mine" / "notes.txt"
    notes.parent.mkdir(parents=True)
    notes.touch()
    for _ in range(2):
        result = launch(clone)
        assert result.stdout.startswith(RAN)
        assert "stays as it is" in result.stderr
        change_the_lock(clone)
    assert python.read_text() == (clone / ".venv" / "bin" / "python").read_text() == "mine"
    assert notes.exists()


def test_a_failed_build_leaves_the_previous_environment_working(clone):
    launch(clone)
    before = environments(clone)
    change_the_lock(clone)
    (clone / "fail").touch()
    result = launch(clone)
    assert result.stdout.startswith(RAN)
    assert "previous environment is used" in result.stderr
    assert environments(clone) == before == {(clone / ".venv").resolve()}
    assert launch(clone, "test").returncode == 1


def test_an_environment_stays_for_as_long_as_it_is_in_use(clone):
    with staying(begin(clone, "stay")):
        first = (clone / ".venv").resolve()
        change_the_lock(clone)
        launch(clone)
        assert environments(clone) == {first, (clone / ".venv").resolve()} != {first}
        assert (first / "bin" / "python").exists()
    launch(clone)
    assert environments(clone) == {(clone / ".venv").resolve()} != {first}


def test_a_venv_folder_with_our_mark_gives_way_once_it_is_unused(clone):
    launch(clone)
    built = (clone / ".venv").resolve()
    (clone / ".venv").unlink()
    built.rename(clone / ".venv")
    shutil.rmtree(clone / ".environments")
    with staying(begin(clone, "stay", launcher=clone / ".venv" / "bin" / "python")):
        assert launch(clone).stdout.startswith(RAN)
        assert not (clone / ".venv").is_symlink()
        assert (clone / ".venv" / "bin" / "python").exists()
    launch(clone)
    assert environments(clone) == {(clone / ".venv").resolve()}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_it_recovers_from_an_install_that_was_cut_short(clone, number):
    add_installer(clone, "micromamba")
    (clone / "slow").touch()
    process = begin(clone)
    wait_until(lambda: list(clone.glob(".environments/*/bin/python")))
    os.killpg(process.pid, number)
    assert process.communicate()[0] == ""
    assert len(installs(clone)) == 1
    (clone / "slow").unlink()
    assert launch(clone).stdout.startswith(RAN)
    assert environments(clone) == {(clone / ".venv").resolve()}


def test_a_build_under_way_neither_holds_up_another_nor_is_removed_by_it(clone):
    (clone / "slow").touch()
    both = [begin(clone), begin(clone)]
    wait_until(lambda: len(installs(clone)) == 2)
    (clone / "slow").unlink()
    assert all(process.communicate()[0].startswith(RAN) for process in both)
    launch(clone)
    assert environments(clone) == {(clone / ".venv").resolve()}


def test_when_it_cannot_make_its_folder_it_says_so(clone):
    (clone / ".environments").touch()
    result = launch(clone)
    assert result.returncode == 1
    assert "Cannot make a folder" in result.stderr


def test_cdpath_does_not_lead_it_astray(clone, tmp_path):
    (tmp_path / "decoy" / clone.name).mkdir(parents=True)
    result = launch(clone, launcher=f"{clone.name}/hooklab", cwd=tmp_path, CDPATH=str(tmp_path / "decoy"))
    assert result.stdout.startswith(RAN)
    assert (clone / ".venv" / "bin" / "python").exists()


def test_an_installer_that_refuses_gives_way_to_the_next_and_no_terms_are_accepted(clone):
    add_installer(clone, "mamba")
    (clone / "fail-mamba").touch()
    assert launch(clone, CI="true").stdout.startswith(RAN)
    assert [call.split()[:2] for call in installs(clone)] == [["mamba", "CI=false"], ["conda", "CI=false"]]


def test_the_learners_own_packages_go_into_every_build(clone):
    launch(clone)
    (clone / "my-requirements.txt").write_text("polars\n")
    launch(clone)
    change_the_lock(clone)
    launch(clone)
    call = "-m pip install --constraint requirements.lock --requirement my-requirements.txt"
    assert (clone / "pip-calls").read_text().splitlines() == [call, call]


def test_with_no_installer_it_says_what_is_needed(clone):
    (clone.parent / "bin" / "conda").unlink()
    result = launch(clone)
    assert result.returncode == 1
    assert "Python 3.11 to 3.14" in result.stderr
