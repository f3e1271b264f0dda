"""An IPython extension for the kernels that `hooklab` starts: it explains errors that follow a restart."""

import sys
from typing import Any

from helpers.internals.aws import ignore_personal_models

ADVICE = (
    "The lab is not started in this kernel, which may be why. To catch up, select this cell and choose "
    "Kernel > Restart Kernel and Run up to Selected Cell."
)


def load_ipython_extension(shell: Any) -> None:
    ignore_personal_models()  # The rest of the isolation is inherited.

    def remind(result: Any) -> None:
        has_started = shell.find_line_magic("airflow")  # start_lab registers it.
        if result and result.error_in_exec and not has_started:
            print(ADVICE, file=sys.stderr)

    shell.events.register("post_run_cell", remind)
