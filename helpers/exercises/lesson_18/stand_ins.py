"""Finished stages, to stand in for those that the learner has not written."""

from collections.abc import Callable
from importlib import import_module
from types import SimpleNamespace

from helpers.checker import is_blank

EXERCISE_OF_STAGE = {
    "wait_for_flights": "wait_stage",
    "load_flights": "flights_stage",
    "load_weather": "weather_stage",
    "check_quality": "quality_stage",
    "publish_summary": "summary_stage",
}


def finished(stage: str) -> Callable:
    """The stage as its exercise's solution has it."""
    return getattr(import_module(f"{__package__}.solutions.{EXERCISE_OF_STAGE[stage]}"), stage)


def with_stand_ins(*answers: Callable) -> SimpleNamespace:
    """The five stages by name: the learner's where there is one, or else the finished one. Prints which."""
    stages = {}
    for stage, answer in zip(EXERCISE_OF_STAGE, answers, strict=True):
        stages[stage] = finished(stage) if is_blank(answer) else answer
        print(f"{stage:18}{'yours' if stages[stage] is answer else 'stand-in'}")
    return SimpleNamespace(**stages)
