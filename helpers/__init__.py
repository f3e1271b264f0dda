"""What the lessons import. Each name is loaded on first use, so importing this package is instant."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from helpers.checker import check, hint, progress, solution
    from helpers.doctor import diagnose, explain
    from helpers.lab import start_lab
    from helpers.runner import run_dag

__all__ = ["check", "diagnose", "explain", "hint", "progress", "run_dag", "solution", "start_lab"]

_PACKAGES = {
    "checker": ("check", "hint", "progress", "solution"),
    "doctor": ("diagnose", "explain"),
    "lab": ("start_lab",),
    "runner": ("run_dag",),
}


def __getattr__(name: str) -> Any:
    for package, names in _PACKAGES.items():
        if name in names:
            return getattr(import_module(f"helpers.{package}"), name)
    raise AttributeError(f"module 'helpers' has no attribute {name!r}")
