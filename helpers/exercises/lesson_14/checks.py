"""Lesson 14's checks, each in the module for the kind of thing that the learner writes."""

from helpers.exercises.lesson_14.operators import lowest_temperature, mend_operator
from helpers.exercises.lesson_14.sensor import enough_readings
from helpers.exercises.lesson_14.testing import sensor_test
from helpers.exercises.lesson_14.trigger import all_days_trigger

__all__ = ["all_days_trigger", "enough_readings", "lowest_temperature", "mend_operator", "sensor_test"]
