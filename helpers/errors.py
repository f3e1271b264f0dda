"""The error that the helpers raise when the fault is not in the learner's own line of code."""


class LabError(RuntimeError):
    """Something the learner can act on. The message says what happened and what to do."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback through the helpers."""
        return [f"{type(self).__name__}: {self}"]
