"""What a run did, task by task."""

from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from itertools import groupby
from typing import Any

from markupsafe import Markup

from helpers.common import display
from helpers.common.errors import describe
from helpers.common.redaction import redact, redact_value
from helpers.internals.tables import xcoms_of
from helpers.runner.recorder import Recorder, task_key

TONES: dict[str, display.Tone] = {"success": "good", "failed": "bad", "upstream_failed": "warn"}
WORST_FIRST = ("failed", "upstream_failed", "success", "skipped")
MOST_LINES, MOST_CHARACTERS = 20, 300


@dataclass(repr=False)
class Run(display.Shown):
    """Each dict is keyed by task id. A mapped task has one state, and lists of its copies' values."""

    dag_id: str
    state: str
    layers: list[list[str]]  # Each task comes in a later layer than all that it depends on.
    edges: list[tuple[str, str]]
    states: dict[str, str] = field(default_factory=dict)
    xcom: dict[str, Any] = field(default_factory=dict)  # Return values.
    pushed: dict[str, dict[str, Any]] = field(default_factory=dict)  # Other XComs, by key.
    logs: dict[str, list[str]] = field(default_factory=dict)
    errors: dict[str, BaseException] = field(default_factory=dict)
    printed: str = ""  # By all the tasks, masked.

    def why_failed(self) -> str:
        reasons = [f"Task {name} failed with {describe(error)}" for name, error in self.errors.items()]
        return redact("\n".join(reasons)) or f"The run of {self.dag_id} failed."

    def details(self, task: str) -> list[str]:
        """The lines shown for a task: its log, cut to size, and then its XComs."""
        runs = [(line, len(list(same))) for line, same in groupby(self.logs[task])]
        lines = [line if count == 1 else f"{line} (repeated)" for line, count in runs]
        if len(lines) > MOST_LINES:
            half = MOST_LINES // 2
            lines[half:-half] = [f"... the whole log is in .logs[{task!r}]"]
        lines += [f"pushed {key} = {redact_value(value, key)}" for key, value in self.pushed[task].items()]
        if self.xcom[task] is not None:
            lines.append(f"returned {redact_value(self.xcom[task])}")
        return [line if len(line) <= MOST_CHARACTERS else line[:MOST_CHARACTERS] + "..." for line in lines]

    def text(self) -> str:
        lines = [f"DAG {self.dag_id}: {self.state}"]
        for task, state in self.states.items():
            lines += [f"  {task}: {state}", *(f"    {line}" for line in self.details(task))]
        return "\n".join(lines)

    def html(self) -> Markup:
        tone = TONES.get(self.state, "quiet")
        states = {task: self.states.get(task, "not run") for layer in self.layers for task in layer}
        boxes = {task: (state, TONES.get(state, "quiet")) for task, state in states.items()}
        rows = [
            (display.coloured(task, boxes[task][1]), display.code_block("\n".join(lines)))
            for task in self.states
            if (lines := self.details(task))
        ]
        return display.panel(
            tone,
            display.tag("div", f"DAG {self.dag_id}: ", display.coloured(self.state, tone)),
            display.graph(self.layers, self.edges, boxes),
            *(display.tag("div", *row) for row in rows),
        )


def read_run(dag: Any, dag_run: Any, recorder: Recorder) -> Run:
    edges = sorted((task.task_id, after) for task in dag.tasks for after in task.downstream_task_ids)
    run = Run(dag.dag_id, _name(dag_run.state), _layers(dag), edges)
    run.printed = redact("".join(log.printed.getvalue() for log in recorder.logs.values()))
    instances = sorted(dag_run.get_task_instances(), key=lambda ti: ti.region_index)
    xcoms = xcoms_of(instances)
    for name in (name for layer in run.layers for name in layer):
        task = dag.task_dict[name]
        copies = [ti for ti in instances if ti.task_id == name]
        if not copies:
            continue
        states = [_name(ti.state) for ti in copies]
        run.states[name] = next((state for state in WORST_FIRST if state in states), states[0])
        keys = [task_key(ti, task) for ti in copies]
        run.logs[name] = [
            line if key[1] < 0 else f"[{key[1]}] {line}"
            for key in keys
            for line in recorder.logs[key].lines()
        ]
        failed = [key for key, state in zip(keys, states, strict=True) if state == "failed"]
        if errors := [recorder.errors[key] for key in failed if key in recorder.errors]:
            run.errors[name] = errors[0]
        values = [xcoms[ti.id] for ti in copies]
        merged = _by_key(values) if task.get_needs_expansion() else values[0]
        run.xcom[name] = merged.pop("return_value", None)
        run.pushed[name] = merged
    return run


def _by_key(copies: list[dict[str, Any]]) -> dict[str, list[Any]]:
    return {key: [copy.get(key) for copy in copies] for key in sorted(set().union(*copies))}


def _name(state: Any) -> str:
    return str(getattr(state, "value", state))


def _layers(dag: Any) -> list[list[str]]:
    sorter = TopologicalSorter({task.task_id: task.upstream_task_ids for task in dag.tasks})
    sorter.prepare()
    layers = []
    while sorter.is_active():
        layers.append(sorted(sorter.get_ready()))
        sorter.done(*layers[-1])
    return layers
