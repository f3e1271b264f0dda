"""What a learner sees under `run_dag` must be what a real scheduler does. docs/helpers.md lists the rest."""

import json
import runpy
from pathlib import Path

import pytest

from helpers import run_dag
from helpers.lab.magic import airflow
from helpers.services.live_airflow import LiveAirflow
from helpers.services.metadata_database import copy_migrated_database
from tests.support import wait_until

HERE = Path(__file__).parent
DAY = "2013-02-08"
MEMORY = {"conn_type": "sqlite", "host": ":memory:"}
WAITS = {"arrives": "success", "times_out": "failed", "times_out_softly": "skipped", "breaks": "failed"}

# Some of the states, so that the two cannot agree by both going wrong.
EXPECTED = {
    "retry": {"flaky": "success", "final": "failed", "blocked": "upstream_failed", "too_slow": "failed"},
    "branch": {"right": "skipped", "join": "success", "after_skip": "skipped"},
    "mapping": {"total": "success"},
    "poke": WAITS | {"breaks_softly": "failed"},
    "reschedule": WAITS | {"breaks_softly": "failed"},
    "deferrable": WAITS | {"breaks_softly": "skipped"},
    "trigger": {"ends_the_task": "success", "gives_no_event": "failed", "looks_up": "success"},
    "no_date": {"required": "failed", "optional": "success", "template": "failed"},
    "templates": {"sql": "success", "script": "success", "missing": "failed"},
    "callbacks": {"good": "success", "bad": "failed", "trigger": "failed"},
    "logging": {"talk": "success"},
}


def date_of(name):
    return None if name == "no_date" else DAY


@pytest.fixture(scope="module")
def live_runs(tmp_path_factory):
    """Every DAG, started at once on a real scheduler. Each run comes with its folder of notes."""
    live = LiveAirflow(copy_migrated_database, environment={"PYTHONPATH": str(HERE)})
    live.add_connection("parity", MEMORY)
    deployed = live.deploy(HERE / "parity_dags.py", HERE / "parity.sql", HERE / "parity.sh")
    assert deployed == sorted(f"parity_{name}" for name in EXPECTED)
    notes = {name: tmp_path_factory.mktemp(name) for name in EXPECTED}
    yield {
        name: (live.trigger(f"parity_{name}", date_of(name), {"notes": str(notes[name])}), notes[name])
        for name in EXPECTED
    }
    live.stop()


def as_the_live_airflow_names_them(run, mapped=("double",)):
    """States and return values, with one entry for each copy of a mapped task."""
    found = {name: (run.states[name], run.xcom[name]) for name in run.states if name not in mapped}
    for name in run.states.keys() & mapped:
        found |= {f"{name}[{n}]": (run.states[name], value) for n, value in enumerate(run.xcom[name])}
    return found


def said(run):
    return sorted(
        line[line.index("said:") :] for lines in run.logs.values() for line in lines if "said:" in line
    )


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("name", EXPECTED)
def test_run_dag_does_what_a_scheduler_does(lab, live_runs, tmp_path, monkeypatch, name):
    monkeypatch.syspath_prepend(HERE)
    airflow(f"connections add parity --conn-json '{json.dumps(MEMORY)}'")
    dag = runpy.run_path(str(HERE / "parity_dags.py"))["DAGS"][f"parity_{name}"]
    ours = run_dag(dag, date_of(name), run_conf={"notes": str(tmp_path)}, expect_failure=True, time_limit=60)
    assert EXPECTED[name].items() <= ours.states.items()

    real, real_notes = live_runs[name]
    wait_until(lambda: real.state in ("success", "failed"), 300)
    returned = real.xcom
    assert as_the_live_airflow_names_them(ours) == {
        task: (state, returned[task]) for task, state in real.states.items()
    }
    assert ours.state == real.state
    assert said(ours) == said(real)
    assert ("said: airflow.task at 20" in said(ours)) == (name == "logging")
    if name == "callbacks":  # The dag-processor runs this one, after the run has ended.
        wait_until((real_notes / "dag failure").exists)
    assert names_in(tmp_path) == names_in(real_notes)
