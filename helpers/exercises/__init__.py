"""The exercises' content. Each lesson has `checks.py`, and a file in `solutions/` for each exercise."""
