"""Every private Airflow or asyncio name that the helpers use, each with its reason and a test."""
