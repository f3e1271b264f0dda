"""A learner's copy of a released lesson keeps working, whether or not its `pipeline` folder was updated."""

import pytest

from helpers.common.course_files import lessons
from helpers.workspace.working_folder import copy_named
from tests.support import released_folder
from tools.check_all import needs_postgres
from tools.kernel import Kernel, text_of
from tools.refresh import read

CASES = [
    pytest.param(
        path.name,
        pipeline,
        id=f"{path.stem} with the {pipeline} pipeline",
        marks=[pytest.mark.postgres] if needs_postgres(path) else [],
    )
    for path in lessons()[:19]
    for pipeline in (["released", "new"] if path.name[:2] in ("14", "18") else ["new"])
]


@pytest.mark.parametrize(("name", "pipeline"), CASES)
def test_each_cell_of_format_1_runs_or_raises_as_it_did(tmp_path, name, pipeline):
    folder = released_folder(tmp_path)
    if pipeline == "new":
        copy_named("pipeline", folder).renew()
    with Kernel(cwd=str(folder)) as kernel:
        for cell in read(folder / name).cells:
            if cell.cell_type == "code":
                outputs = kernel.outputs(kernel.send(cell.source))
                raised = any("ename" in output for output in outputs)
                assert raised == ("raises-exception" in cell.metadata.get("tags", [])), text_of(outputs)
                assert "FAILED" not in text_of(outputs)
                if "\ncheck(" in cell.source:
                    assert text_of(outputs).startswith(("Not attempted.", "Not yet."))
                    assert "no exercise" not in text_of(outputs)
