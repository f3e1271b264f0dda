"""The checks of lesson 16: two scripts for the REST API, and two tasks that share no disk."""

from helpers.exercises.lesson_16.rest_scripts import broken_connections, put_connection
from helpers.exercises.lesson_16.two_machines import hand_over

__all__ = ["broken_connections", "hand_over", "put_connection"]
