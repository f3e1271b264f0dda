from contextlib import closing

from airflow.providers.postgres.hooks.postgres import PostgresHook
from weather_provider.hooks import WeatherHook

INSERT_READING = """
    INSERT INTO weather VALUES (%(weather_date)s, %(hour)s, %(origin)s, %(temp)s, %(wind_speed)s,
                                %(wind_gust)s, %(precip)s, %(visib)s, %(time_hour)s)
"""


def load_weather(day: str) -> None:
    with WeatherHook("weather") as hook:
        readings = list(hook.get_readings(day, day))
    if not readings:
        raise ValueError(f"The API has no readings for {day}.")
    with closing(PostgresHook("warehouse").get_conn()) as connection, connection.cursor() as cursor:
        cursor.execute("DELETE FROM weather WHERE weather_date = %s", [day])
        cursor.executemany(INSERT_READING, readings)
        connection.commit()
