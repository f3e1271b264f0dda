import json

text = json.dumps(
    {
        "conn_type": "azure_data_factory",
        "login": "etl",
        "password": "rose#7",
        "extra": {"retries": 3},
    }
)
