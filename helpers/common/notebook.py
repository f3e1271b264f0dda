"""The notebook that we are running in, if any."""

import dis
import sys
from types import FrameType
from typing import Any


def running_shell() -> Any:
    """IPython's shell, or None in a plain script. Asking does not import IPython."""
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def show(result: object) -> None:
    """Add to the running cell's output. Outside a notebook this does nothing."""
    if running_shell():
        from IPython.display import display

        display(result)


def discards_the_result(caller: FrameType) -> bool:
    """Whether the call in progress is a statement by itself. A cell's last line is not: its value is shown."""
    following = (step for step in dis.get_instructions(caller.f_code) if step.offset > caller.f_lasti)
    return next(following).opname == "POP_TOP"
