"""The throwaway Airflow home, Airflow's import into it, and what keeps the learner's own world out."""
