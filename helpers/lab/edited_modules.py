"""Reloads a module in the lab's home when its file changes. Python by itself would go on with the old code."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import cache_from_source
from pathlib import Path
from types import ModuleType
from typing import Any

from helpers import airflow_import
from helpers.errors import describe

_loaded_text: dict[ModuleType, bytes] = {}
_earlier_objects: dict[Any, Any] = {}  # What IPython needs to update a name that a cell imported earlier.


def follow_edits(shell: Any) -> None:
    """From now on, each cell runs with the modules as their files have them."""
    for event, callback in (("pre_run_cell", _reload_the_edited), ("post_run_cell", _note_the_new)):
        if callback not in shell.events.callbacks[event]:
            shell.events.register(event, callback)


def forget_modules() -> None:
    """Have the next import of each of the home's modules read its file again."""
    for name, _ in _modules_in_the_home():
        del sys.modules[name]
    _loaded_text.clear()
    _earlier_objects.clear()


def _modules_in_the_home() -> Iterator[tuple[str, ModuleType]]:
    home = str(airflow_import.home())
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(home):
            yield name, module


def _note_the_new(_: object) -> None:
    importlib.invalidate_caches()  # The cell may have written a module.
    for _, module in _modules_in_the_home():
        if module not in _loaded_text:
            with suppress(OSError):
                _loaded_text[module] = Path(str(module.__file__)).read_bytes()


def _reload_the_edited(_: object) -> None:
    for module, loaded in _loaded_text.items():
        path = Path(str(module.__file__))
        if (
            sys.modules.get(module.__name__) is module
            and path.is_file()
            and (text := path.read_bytes()) != loaded
        ):
            from IPython.extensions.autoreload import superreload

            # Python takes a file of the same size, changed within the same second, to be unchanged.
            Path(cache_from_source(str(path))).unlink(missing_ok=True)
            try:
                superreload(module, importlib.reload, _earlier_objects)
            except Exception as error:
                print(
                    f"{path.name} does not load, so its old code still runs. {describe(error)}",
                    file=sys.stderr,
                )
            else:
                _loaded_text[module] = text
