"""Calls a learner's stage as a task would."""

from collections.abc import Callable

from helpers.checker import NotYet
from helpers.checker.kit.lookups import watching_lookups
from helpers.checker.kit.refusals import require_refusal
from helpers.checker.kit.warehouse import explaining_waits, watching_links

Stage = Callable[[str], object]

ONE_LINK = "A hook's methods open links of their own, so delete and insert on the same one."


def call(stage: Stage, day: str) -> list[str]:
    """Run the stage, and return the ids that it looked up. Its links are closed, as when a task's process ends."""
    with watching_lookups() as looked_up, watching_links() as links, explaining_waits(ONE_LINK):
        try:
            stage(day)
        finally:
            for link in links:
                link.close()
    return looked_up


def require_failure(stage: Stage, day: str, question: str = "") -> BaseException:
    """The error with which the stage must fail its task."""
    otherwise = f"the function did not raise, so its task would have passed. {question}".strip()
    return require_refusal(call, stage, day, otherwise=otherwise)


def require_new_hooks(looked_up: list[str], *conn_ids: str) -> None:
    """Refuse a later run that worked with no lookup. Its hook would go on leading to the check's server."""
    for conn_id in conn_ids:
        if conn_id not in looked_up:
            raise NotYet(
                f"the function did not look up `{conn_id}` again. Make each hook inside the function: "
                "one that is kept leads to the first server that it met."
            )
