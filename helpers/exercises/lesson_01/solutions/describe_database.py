from airflow.sdk import Connection

reports = Connection(
    conn_id="reports",
    conn_type="postgres",
    host="pg.example.com",
    port=6543,
    schema="analytics",  # The database. Write staging.flights in the SQL.
    login="reporter",
    password="daisy-77",
    extra='{"sslmode": "verify-full"}',
)
