from datetime import datetime

from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.sdk import DAG


def weekly_flights() -> DAG:
    with DAG("weekly_flights", start_date=datetime(2013, 2, 1), schedule="@daily") as dag:
        SQLExecuteQueryOperator(
            task_id="count",
            conn_id="flights",
            sql="""SELECT COUNT(*) FROM flights
                   WHERE flight_date > '{{ macros.ds_add(ds, -7) }}' AND flight_date <= '{{ ds }}'""",
        )
    return dag
