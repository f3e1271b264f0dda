"""Exercises of lesson 13: a hook of your own."""
