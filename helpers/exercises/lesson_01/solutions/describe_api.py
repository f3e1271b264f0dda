import json

from airflow.sdk import Connection

tides = Connection(
    conn_id="tides",
    conn_type="http",
    schema="https",
    host="tides.example.com",
    port=8443,
    extra=json.dumps({"X-Api-Key": "poppy-12"}),
)
