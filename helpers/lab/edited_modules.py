"""Reloads a module in the lab's home when its file changes. Python by itself would go on with the old code."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import cache_from_source
from pathlib import Path
from types import ModuleType
from typing import Any

from helpers.common.errors import describe


class EditedModules:
    """The modules that were imported from one folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = str(folder)
        self._loaded_text: dict[ModuleType, bytes] = {}
        self._earlier_objects: dict[Any, Any] = {}  # What IPython needs to update a name imported earlier.

    def follow(self, shell: Any) -> None:
        """From now on, each cell runs with the modules as their files have them."""
        for event, callback in (
            ("pre_run_cell", self._reload_the_edited),
            ("post_run_cell", self._note_the_new),
        ):
            if callback not in shell.events.callbacks[event]:
                shell.events.register(event, callback)

    def forget(self) -> None:
        """Have the next import of each module read its file again."""
        for name, _ in self._modules():
            del sys.modules[name]
        self._loaded_text.clear()
        self._earlier_objects.clear()

    def _modules(self) -> Iterator[tuple[str, ModuleType]]:
        for name, module in list(sys.modules.items()):
            if str(getattr(module, "__dict__", {}).get("__file__")).startswith(self._folder):
                yield name, module

    def _note_the_new(self, _: object) -> None:
        importlib.invalidate_caches()  # The cell may have written a module.
        for _, module in self._modules():
            if module not in self._loaded_text:
                with suppress(OSError):
                    self._loaded_text[module] = Path(str(module.__file__)).read_bytes()

    def _reload_the_edited(self, _: object) -> None:
        for module, loaded in self._loaded_text.items():
            path = Path(str(module.__file__))
            if sys.modules.get(module.__name__) is module and path.is_file() and path.read_bytes() != loaded:
                self._reload(module, path)

    def _reload(self, module: ModuleType, path: Path) -> None:
        from IPython.extensions.autoreload import superreload

        # Python takes a file of the same size, changed within the same second, to be unchanged.
        Path(cache_from_source(str(path))).unlink(missing_ok=True)
        try:
            superreload(module, importlib.reload, self._earlier_objects)
        except Exception as error:
            print(
                f"{path.name} does not load, so its old code still runs. {describe(error)}", file=sys.stderr
            )
        else:
            self._loaded_text[module] = path.read_bytes()
