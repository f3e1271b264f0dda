import json


def http_connection(base_url: str, login: str, password: str) -> str:
    return json.dumps({"conn_type": "http", "host": base_url, "login": login, "password": password})
