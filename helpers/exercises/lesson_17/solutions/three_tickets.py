variables = {
    "AIRFLOW_CONN_ORDERS": "postgres://etl:2013%2Fblizzard@db.example.com/shop",
    "AIRFLOW_CONN_TRACKING": '{"conn_type": "http", "host": "https://api.example.com/v2"}',
    "AIRFLOW_CONN_EXPORTS": "aws://?region_name=eu-west-1",
}
