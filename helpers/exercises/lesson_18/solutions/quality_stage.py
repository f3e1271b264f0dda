from airflow.providers.postgres.hooks.postgres import PostgresHook
from airflow.sdk.exceptions import AirflowFailException

RULES = {
    "flights from all three airports": "SELECT count(DISTINCT origin) = 3 FROM flights WHERE flight_date = %s",
    "weather for all three airports": "SELECT count(DISTINCT origin) = 3 FROM weather WHERE weather_date = %s",
    "a delay for every departure": """
        SELECT count(*) = 0 FROM flights WHERE dep_time IS NOT NULL AND dep_delay IS NULL AND flight_date = %s
    """,
}


def check_quality(day: str) -> None:
    warehouse = PostgresHook("warehouse")
    for rule, query in RULES.items():
        if not warehouse.get_first(query, [day])[0]:
            raise AirflowFailException(f"{day} does not have {rule}.")
