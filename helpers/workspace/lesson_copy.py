"""The learner's copy of one lesson."""

import json
from functools import cached_property
from typing import Any

from helpers.workspace.cells import carried_over, fingerprint_of, source_of, version_of
from helpers.workspace.copy import Copy, State, Version, write_whole

Notebook = dict[str, Any]


class LessonCopy(Copy):
    """Its version is in its own metadata, so that it stays true when an open tab saves older text over it."""

    def state(self) -> State:
        if not self.path.exists():
            return State.MISSING
        try:
            theirs = json.loads(self.path.read_bytes())
            began_as = self._began_as(theirs)
            # Running the last cell adds an empty one, which is no edit.
            found = [fingerprint_of(cell) for cell in theirs["cells"] if source_of(cell).strip()]
        except (ValueError, KeyError, TypeError, AttributeError):
            return State.UNREADABLE
        if list(began_as.items()) == list(self.version.items()):
            return State.CURRENT
        is_edited = found not in (list(began_as.values()), list(self.version.values()))
        return State.OLD_AND_EDITED if is_edited else State.OLD

    def renew(self) -> None:
        new = self._without_outputs
        theirs = json.loads(self.path.read_bytes()) if self.path.exists() else new
        began_as = self.version if theirs is new else self._began_as(theirs)
        # A list, because Jupyter sorts a mapping's keys when it saves.
        record = {"hooklab": {"cells": [" ".join(pair) for pair in self.version.items()]}}
        notebook = new | {
            "cells": carried_over(theirs["cells"], began_as, new["cells"]),
            "metadata": new["metadata"] | theirs["metadata"] | record,
        }
        write_whole(self.path, json.dumps(notebook, indent=1, ensure_ascii=False).encode() + b"\n")

    @cached_property
    def version(self) -> Version:
        return version_of(self._without_outputs["cells"])

    @cached_property
    def _without_outputs(self) -> Notebook:
        notebook: Notebook = json.loads(self.original.read_bytes())
        for cell in notebook["cells"]:
            if cell["cell_type"] == "code":
                cell.update(outputs=[], execution_count=None)
        return notebook

    def _began_as(self, theirs: Notebook) -> Version:
        if record := theirs["metadata"].get("hooklab"):
            return dict(entry.split() for entry in record["cells"])
        return self.unrecorded_version()
