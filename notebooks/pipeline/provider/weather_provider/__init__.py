"""A hook, an operator, a sensor and a trigger for an API of hourly airport weather."""
