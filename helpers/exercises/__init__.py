"""The exercises, one package a lesson: `checks.py`, and one solution file for each exercise."""
