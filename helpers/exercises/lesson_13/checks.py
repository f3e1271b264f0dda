"""Lesson 13's checks, each in the module for the part of a hook that it tries."""

from helpers.exercises.lesson_13.caching import lazy_hook
from helpers.exercises.lesson_13.connection_test import honest_test
from helpers.exercises.lesson_13.paging import capped_pages, page_size_from_extra
from helpers.exercises.lesson_13.retries import retry_policy

__all__ = ["capped_pages", "honest_test", "lazy_hook", "page_size_from_extra", "retry_policy"]
