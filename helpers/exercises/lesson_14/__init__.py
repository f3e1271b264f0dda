"""Exercises of lesson 14: operators, sensors and triggers of your own."""
