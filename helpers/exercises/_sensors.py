"""Tries a learner's sensor in a real run, without its real pauses."""

from collections.abc import Callable
from typing import Any

from airflow.sdk import DAG, BaseSensorOperator

from helpers.checker import NotYet
from helpers.exercises._support import require_type
from helpers.runner import Run, run_dag


def sensor_in_a_dag(
    kind: type[BaseSensorOperator], make: Callable[..., Any], conn_id: str, *arguments: str
) -> Any:
    """The sensor that `make` builds for `conn_id`, as the only task of a DAG."""
    with DAG("check_sensor"):
        sensor = make(conn_id, *arguments)
    require_type(sensor, kind, f"an `{kind.__name__}`")
    name = "aws_conn_id" if hasattr(sensor, "aws_conn_id") else "http_conn_id"
    if (used := getattr(sensor, name)) != conn_id:
        raise NotYet(f"the sensor uses the connection `{used}`. Pass it `{name}=conn_id`.")
    return sensor


def require_production_times(sensor: BaseSensorOperator) -> None:
    """The exercises' sensors look every five minutes, for six hours."""
    for name, seconds, wanted in [("timeout", 6 * 3600, "six hours"), ("poke_interval", 300, "five minutes")]:
        if (found := getattr(sensor, name)) != seconds:
            raise NotYet(f"The sensor finds its data, but `{name}` is {found:g} seconds, not {wanted}.")


def poke_once(sensor: Any, day: str) -> Run:
    """A run for `day` in which the sensor gives up after its first poke."""
    sensor.timeout, sensor.retries, sensor.mode, sensor.deferrable = 0, 0, "poke", False
    return run_dag(sensor.dag, logical_date=day, expect_failure=True)
