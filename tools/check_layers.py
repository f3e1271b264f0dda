"""Runs import-linter, which has no `python -m` form, on the layers that pyproject.toml lists."""

from importlinter.cli import lint_imports_command

lint_imports_command()
