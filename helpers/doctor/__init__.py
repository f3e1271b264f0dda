"""The connection doctor. Importing it does not import Airflow."""

from helpers.doctor.diagnosis import diagnose
from helpers.doctor.examination import explain

__all__ = ["diagnose", "explain"]
