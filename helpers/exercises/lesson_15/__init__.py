"""Exercises of lesson 15, secrets."""
