"""Exercises of lesson 16, a live Airflow."""
