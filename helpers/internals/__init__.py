"""Every private name of Airflow, asyncio or another library that the helpers use, each with its reason and a test."""
