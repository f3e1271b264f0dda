"""Exercises of lesson 18: the stages of the daily pipeline. The lesson imports `with_stand_ins` from here."""

from helpers.exercises.lesson_18.stand_ins import with_stand_ins

__all__ = ["with_stand_ins"]
