"""How the live Airflow is configured, and why it differs from Airflow's defaults."""

import secrets
from pathlib import Path

from helpers.sandbox.airflow_import import settings
from helpers.sandbox.foreign_variables import without_airflow_settings
from helpers.services.process import HOST

LOGIN = "admin"
A_MONTH = 30 * 24 * 60 * 60
SQLITE_ARGUMENTS = {"timeout": 60}  # Four components share one file, and wait this long for their turn.

OPTIONS: dict[str, dict[str, object]] = {
    "api": {"host": HOST},
    "api_auth": {"jwt_expiration_time": A_MONTH},
    "core": {
        "simple_auth_manager_users": f"{LOGIN}:admin",
        "test_connection": "Enabled",
        "parallelism": 4,
        "dags_are_paused_at_creation": False,
        "min_serialized_dag_update_interval": 0,
        "hostname_callable": f"{__name__}.hostname",
    },
    "database": {
        "sql_alchemy_connect_args": f"{__name__}.SQLITE_ARGUMENTS",
        "sql_alchemy_connect_args_async": f"{__name__}.SQLITE_ARGUMENTS",
    },
    # Look for new and changed files at every turn, and leave unchanged ones alone.
    "dag_processor": {
        "refresh_interval": 0,
        "bundle_refresh_check_interval": 0,
        "min_file_process_interval": A_MONTH,
        "print_stats_interval": 2,
    },
    # We run no log servers. At the usual ports, the api-server could reach another Airflow's.
    "logging": {"logging_level": "INFO", "worker_log_server_port": 0, "trigger_log_server_port": 0},
    # The course's data is from 2013, so a run scheduled for today would wait for a file that never comes.
    "scheduler": {"use_job_schedule": False, "scheduler_idle_sleep_time": 0.25},
    "workers": {
        "execution_api_timeout": 60,  # A busy laptop answers slowly, and a repeated request can fail a task.
        "min_heartbeat_interval": 1,  # A worker often notices that its task has ended only at the next beat.
    },
}


def hostname() -> str:
    """What the components call this machine. Airflow's default asks DNS."""
    return HOST


def base_url(port: int) -> str:
    return f"http://{HOST}:{port}"


def passwords_file(home: Path) -> Path:
    return home / "simple_auth_manager_passwords.json.generated"


def packages_folder(home: Path) -> Path:
    """Where a provider is installed, for this Airflow alone."""
    return home / "packages"


def variables(home: Path, port: int) -> dict[str, str]:
    """The components' environment: the kernel's connections and other variables, and our own options."""
    options = {
        f"AIRFLOW__{section}__{key}".upper(): str(value)
        for section, values in OPTIONS.items()
        for key, value in values.items()
    }
    own = {
        "AIRFLOW__API__PORT": str(port),
        "AIRFLOW__API__BASE_URL": base_url(port),
        "AIRFLOW__API__SECRET_KEY": secrets.token_hex(32),
        "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_hex(64),
        "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"{base_url(port)}/execution/",
        "HOME": str(home),  # Libraries read files there, such as ~/.aws/models.
        "PYTHONPATH": str(packages_folder(home)),
        "PYTHONUNBUFFERED": "1",
    }
    return without_airflow_settings() | settings(home) | options | own
