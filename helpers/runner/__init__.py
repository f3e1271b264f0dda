"""`run_dag` and its result."""

from helpers.runner.result import Run
from helpers.runner.running import RunFailed, run_dag

__all__ = ["Run", "RunFailed", "run_dag"]
