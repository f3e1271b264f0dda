"""The `hooklab` command, the JupyterLab that it starts, and the launcher's clean-up."""

from helpers.cli.commands import main

__all__ = ["main"]
