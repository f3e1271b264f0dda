"""`start_lab`, the services that it owns, and `%airflow`."""

from helpers.lab.lab import Lab, current_lab, register, start_lab

__all__ = ["Lab", "current_lab", "register", "start_lab"]
