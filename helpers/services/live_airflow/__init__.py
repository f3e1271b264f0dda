"""A real Airflow on loopback: api-server, scheduler, dag-processor and triggerer."""

from helpers.services.live_airflow.run import LiveRun
from helpers.services.live_airflow.service import LiveAirflow

__all__ = ["LiveAirflow", "LiveRun"]
