"""Each stage is judged by what it leaves in the warehouse and the lake, on good days and bad ones."""

from helpers.exercises.lesson_18.loading import flights_stage, weather_stage
from helpers.exercises.lesson_18.quality import quality_stage
from helpers.exercises.lesson_18.summary import summary_stage
from helpers.exercises.lesson_18.waiting import wait_stage

__all__ = ["flights_stage", "quality_stage", "summary_stage", "wait_stage", "weather_stage"]
