"""Tries a learner's sensor in a real run, without its real pauses."""

from collections.abc import Callable
from typing import Any

from airflow.sdk import DAG, BaseSensorOperator

from helpers.exercises._support import require_type
from helpers.runner import Run, run_dag


def sensor_in_a_dag(kind: type[BaseSensorOperator], make: Callable[..., Any], *arguments: str) -> Any:
    """The sensor that `make` builds, as the only task of a DAG."""
    with DAG("check_sensor"):
        sensor = make(*arguments)
    require_type(sensor, kind, f"an `{kind.__name__}`")
    return sensor


def poke_once(sensor: Any, day: str) -> Run:
    """A run for `day` in which the sensor gives up after its first poke."""
    sensor.timeout, sensor.retries, sensor.mode, sensor.deferrable = 0, 0, "poke", False
    return run_dag(sensor.dag, logical_date=day, expect_failure=True)
