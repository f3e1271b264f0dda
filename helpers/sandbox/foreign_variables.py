"""The one list of the environment variables through which the learner's own world could reach the lab."""

import os

AIRFLOW = ("AIRFLOW_", "_AIRFLOW")
AWS = ("AWS_", "BOTO_", "MOTO_")
OTHERS = ("PG", "FORCE_COLOR", "CLICOLOR")
CONNECTIONS = "AIRFLOW_CONN_"


def is_foreign(name: str) -> bool:
    return name.startswith(AIRFLOW + AWS + OTHERS) or name.lower().endswith("_proxy")


def is_airflow_setting(name: str) -> bool:
    """Whether the variable configures Airflow. One that holds a connection does not."""
    return name.startswith(AIRFLOW) and not name.startswith(CONNECTIONS)


def without_airflow_settings() -> dict[str, str]:
    """Our environment, for a program that is to have an Airflow of its own."""
    return {name: value for name, value in os.environ.items() if not is_airflow_setting(name)}
